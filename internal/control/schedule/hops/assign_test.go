package hops

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// problem is jobs of one-GPU instances on two fast and two slow servers of four.
type problem struct {
	gpus                []int
	weight, sensitivity []float64
}

const (
	serverGPUs = 4
	slowSpeed  = 0.5
)

// optimum tries every way to give each job nothing, one server, or a split over
// the two servers of a type.
func (p *problem) optimum(job int, free [4]int) float64 {
	if job == len(p.gpus) {
		return 0
	}
	gpus, best := p.gpus[job], p.optimum(job+1, free)
	maySpread := gpus > 1 && (p.sensitivity[job] <= highSensitivity || gpus > serverGPUs)
	slowest := slowSpeed
	if maySpread {
		slowest /= p.sensitivity[job]
	}
	for first, factor := range map[int]float64{0: 1, 2: slowSpeed} {
		for onFirst := max(0, gpus-free[first+1]); onFirst <= min(gpus, free[first]); onFirst++ {
			rate, spread := factor, onFirst > 0 && onFirst < gpus
			if spread && !maySpread {
				continue
			}
			if spread && gpus <= serverGPUs {
				rate /= p.sensitivity[job]
			}
			left := free
			left[first], left[first+1] = left[first]-onFirst, left[first+1]-(gpus-onFirst)
			best = max(best, p.weight[job]*rate/slowest+p.optimum(job+1, left))
		}
	}
	return best
}

// idle is a scheduler that starts nothing, so that jobs wait for the test.
type idle struct{ jobs []*engine.Job }

func (s *idle) Enqueue(_ engine.View, j *engine.Job) { s.jobs = append(s.jobs, j) }
func (*idle) Schedule(engine.Pass)                   {}

func solveRandom(t *testing.T, rng *rand.Rand, jobs int) (found, optimum float64) {
	gpu := model.Resources{GPU: serverGPUs * model.One}
	ledger := cluster.New([]model.NodeType{
		{Name: "fast", GPUModel: "f", Count: 2, Resources: gpu, Speed: 1},
		{Name: "slow", GPUModel: "s", Count: 2, Resources: gpu, Speed: slowSpeed},
	})
	c := ledger.Cluster()
	speeds := speed.New(random.Range{Low: 1, High: 2}, &c.Inventory, random.Seed(rng.Uint64()))
	var p problem
	var specs []model.Job
	var requests model.Requests
	for i := range jobs {
		p.gpus = append(p.gpus, []int{1, 2, 2, 3, 4, 4, 6}[rng.IntN(7)])
		instances := model.Bundle{Resources: model.Resources{GPU: model.One}, Count: p.gpus[i]}
		r := requests.Intern(model.Request{Bundles: []model.Bundle{instances}})
		specs = append(specs, model.Job{ID: fmt.Sprint(i), Duration: model.Hour, Request: r, Owner: model.Nobody})
	}
	waiting := &idle{}
	e, err := engine.New(ledger, specs, nil)
	if err != nil {
		t.Fatal(err)
	}
	e.Stages.Scheduler = waiting
	e.Step()
	placer := cluster.NewPlacer(c, cluster.NewIndex(c, place.TightestRule{}))
	a := newScheduler(Settings{}, c, speeds, placer, nil).assignment
	var entries []*entry
	weight := 3.0
	for _, j := range waiting.jobs {
		weight *= 0.6 + 0.4*rng.Float64()
		p.weight, p.sensitivity = append(p.weight, weight), append(p.sensitivity, speeds.Sensitivity(j))
		en := a.layouts.entryOf(j)
		en.weight = weight
		entries = append(entries, &en)
	}
	d := schedule.NewDraft(e.World().Pass())
	a.begin(true)
	a.solve(d, entries)
	d.Commit(nil)
	for _, en := range entries {
		if j := en.job; j.State() == engine.Running {
			found += en.at(j.Slots(), speeds.Of(j, j.Shape(), j.Slots())).worth
		}
	}
	if err := e.World().Err(); err != nil {
		t.Fatal(err)
	}
	return found, p.optimum(0, [4]int{serverGPUs, serverGPUs, serverGPUs, serverGPUs})
}

func TestAssignmentIsCloseToExhaustiveSearch(t *testing.T) {
	const problems = 160
	rng := random.Seed(1).Stream("assignment")
	exact, sum, worst := 0, 0.0, 0.0
	for i := range problems {
		found, optimum := solveRandom(t, rng, 3+i%8)
		gap := 1 - found/optimum
		if gap < -1e-9 {
			t.Fatalf("problem %d: found %v, above the optimum %v", i, found, optimum)
		}
		sum, worst = sum+gap, max(worst, gap)
		if gap < 1e-9 {
			exact++
		}
	}
	t.Logf("optimal in %d of %d; mean gap %.2f%%, largest %.1f%%", exact, problems, 100*sum/problems, 100*worst)
	if sum/problems > 0.002 || worst > 0.05 {
		t.Error("the gap to the optimum has grown")
	}
}
