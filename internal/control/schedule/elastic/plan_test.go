package elastic

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// The paper's example: with 1 GPU free for a second and then 4, two GPUs complete
// only 2.5 of 3 iterations by the deadline, so the share is 1 and then 4.
func TestMinimumSatisfactoryShareOfThePaper(t *testing.T) {
	sizes := []size{{gpus: model.One, rate: 1}, {gpus: 2 * model.One, rate: 1.5}, {gpus: 4 * model.One, rate: 2}}
	var free unpromised
	free.reset(0, model.One, []*task{{end: model.Second, target: &size{gpus: 3 * model.One}}})
	p := free.share(&task{sizes: sizes, work: float64(3 * model.Second), deadline: 2 * model.Second}, 0)
	for at, want := range map[model.Time]*size{0: &sizes[0], model.Second: &sizes[2], 2 * model.Second: nil} {
		if got, _ := p.at(at); got != want {
			t.Errorf("at %v the share is %v, want %v", at, got, want)
		}
	}
	free.claim(p)
	free.extend()
	left := free.steps
	if len(left) != 3 || left[0].value != 0 || left[1].value != 0 || left[2].value != 4*model.One {
		t.Errorf("what is left is %v, want nothing until 2s and then 4 GPUs", left)
	}
	long := &task{sizes: sizes, work: float64(10 * model.Second), deadline: 2 * model.Second}
	if late := free.share(long, 0); late != nil {
		t.Errorf("a job that cannot finish was given %v", late)
	}
}

// randomTask has rates and work that often make it end on a whole microsecond, where rounding tells.
func randomTask(rng *rand.Rand, serial int) *task {
	work := model.Time(rng.IntN(200)) * model.Second / 4
	t := &task{serial: serial, admitted: true, work: float64(work), deadline: work * model.Time(2+rng.IntN(20)) / 2}
	t.sizes = []size{{gpus: model.Amount(rng.IntN(5)) * model.One, rate: 1}}
	if rng.IntN(3) == 0 {
		t.sizes = []size{{nil, model.One, 0.1}, {nil, 2 * model.One, 0.7}, {nil, 4 * model.One, 1.1}}
		t.work *= t.sizes[rng.IntN(3)].rate
	}
	return t
}

func TestPlansAreThoseOfAFutureWrittenOutInFull(t *testing.T) {
	rng := random.Seed(1).Stream("plans")
	for trial := range 5000 {
		s := &Scheduler{Settings: Settings{Slot: []model.Time{0, 0, 0, 3 * model.Second}[rng.IntN(4)]}}
		capacity := model.Amount(4+rng.IntN(30)) * model.One
		var r roster
		for serial := range 1 + rng.IntN(20) {
			r.activate(randomTask(rng, serial))
		}
		tasks := slices.Clone(r.active)
		want, feasible := naivePlans(tasks, capacity, 0, s.Slot)

		var all outlook
		for _, task := range tasks {
			own := task.alone(0)
			all = all.with(own)
			task.wants, task.target, task.running = own.wants, &task.sizes[0], true
		}
		if feasible && all.prospect == doomed || !feasible && all.prospect == sure && all.wants <= capacity {
			t.Fatalf("trial %d: the outlook is %v, but feasible is %v", trial, all, feasible)
		}
		r.settle(model.Unlimited, func(task *task) (model.Time, bool) {
			end := model.Time(task.work)
			steady := len(task.sizes) == 1 && s.Slot == 0 && end >= shortestPlan && rng.IntN(3) > 0
			if steady {
				task.plan = plan{{0, task.target}, {end, nil}}
			}
			return end, steady
		})
		if got := s.replan(&r, capacity, 0); got != feasible {
			t.Fatalf("trial %d: feasible is %v, want %v", trial, got, feasible)
		}
		for i := range want {
			if !slices.Equal(tasks[i].plan, want[i]) {
				t.Fatalf("trial %d: plan %d is %v, want %v", trial, i, tasks[i].plan, want[i])
			}
		}
	}
}
