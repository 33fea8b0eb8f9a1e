package scenario

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// office is a generator whose truth is known: sittings arrive at random,
// more by day and on weekdays if it has a rhythm.
type office struct {
	days, users int
	perDay      float64 // sittings
	mostJobs    int     // of one sitting
	rhythm      bool
}

func (o office) scenario(seed uint64, rate float64) *Scenario {
	rng := rand.New(rand.NewPCG(seed, 1))
	var requests model.Requests
	owners := []*model.Owner{model.Nobody}
	for i := range o.users {
		owners = append(owners[:i], &model.Owner{User: "u" + strconv.Itoa(i)})
	}
	var jobs []model.Job
	for day := 0.0; day < float64(o.days); day += rng.ExpFloat64() / (o.perDay * rate) {
		hour, weekend := math.Mod(day, 1)*24, int(day)%7 >= 5
		if o.rhythm && (hour < 8 || hour > 19 || weekend) && rng.Float64() > 0.3 {
			continue
		}
		gpus := model.Resources{GPU: model.One << rng.IntN(3)}
		job := model.Job{
			Submit: model.Day.Scale(day), Owner: owners[rng.IntN(len(owners))],
			Request: requests.Intern(model.Request{Bundles: []model.Bundle{{Resources: gpus, Count: 1}}}),
		}
		length := model.Hour.Scale(math.Exp(0.8 * rng.NormFloat64()))
		for range 1 + rng.IntN(o.mostJobs) {
			job.ID, job.Duration = strconv.Itoa(len(jobs)), length.Scale(0.5+rng.Float64())
			jobs = append(jobs, job)
			job.Submit += model.Minute.Scale(rng.ExpFloat64())
		}
	}
	nodes := model.NodeType{Name: "n", Count: 4, Resources: model.Resources{GPU: 8 * model.One}}
	return New(nil).WithDocument(&model.Document{
		Cluster: &model.Cluster{Types: []model.NodeType{nodes}}, Workload: &model.Workload{Jobs: jobs},
	})
}

func TestDemandGivesTheWaitOfAGeneratorAtThatRate(t *testing.T) {
	const daysInAll = 1500 // fewer leave the generator's own mean in doubt by a tenth
	for name, o := range map[string]office{
		"steady":            {days: 60, perDay: 120, mostJobs: 1},
		"users with bursts": {days: 84, users: 30, perDay: 36, mostJobs: 8, rhythm: true},
		"one week":          {days: 7, users: 30, perDay: 40, mostJobs: 8, rhythm: true},
	} {
		var truth, grown float64
		seeds := float64(daysInAll / o.days)
		for seed := range uint64(seeds) {
			truth += simulate(t, o.scenario(100+seed, 1.5)).Wait.Mean / seeds
			grown += simulate(t, o.scenario(seed, 1), "workload.demand", "1.5").Wait.Mean / seeds
		}
		t.Logf("%s: the mean wait is %.0f s, and demand gives %+.1f%%", name, truth, percentOff(grown, truth))
		if math.Abs(percentOff(grown, truth)) > 15 || truth < 60 {
			t.Errorf("%s: got %.0f s, want %.0f s", name, grown, truth)
		}
	}
}

func jobsOf(t *testing.T, s *Scenario, pairs ...string) []model.Job {
	t.Helper()
	setup, err := with(s, pairs...).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return setup.Jobs
}

func TestCopiesKeepTheirPlaceInTheWeekAndInTheirBurst(t *testing.T) {
	s := office{days: 28, users: 10, perDay: 20, mostJobs: 8, rhythm: true}.scenario(1, 1)
	given, grown := jobsOf(t, s), jobsOf(t, s, "workload.demand", "2.4")
	byID, work := map[string]model.Job{}, func(jobs []model.Job) (sum float64) {
		for _, j := range jobs {
			sum += j.Request.GPU().Float() * j.Duration.Hours()
		}
		return sum
	}
	for _, j := range given {
		byID[j.ID] = j
	}
	if off := percentOff(work(grown), 2.4*work(given)); math.Abs(off) > 1 {
		t.Errorf("the work is %+.1f%% off", off)
	}
	if grown[0].Submit != given[0].Submit || grown[len(grown)-1].Submit != given[len(given)-1].Submit {
		t.Error("the days have changed")
	}
	for _, j := range grown {
		id, _, isCopy := strings.Cut(j.ID, "+")
		shift := j.Submit - byID[id].Submit
		if shift%(7*model.Day) != 0 || isCopy == (shift == 0) || j.Owner != byID[id].Owner {
			t.Fatalf("%s of %s has moved by %v", j.ID, j.Owner.User, shift)
		}
	}
}

const oneNode = "nodes: [{name: a, count: 1, gpu: 10, price: 10}]"

func TestFortyPercentMoreIsFourteenJobsADayInPlaceOfTen(t *testing.T) {
	text := "submit,duration,gpus\n"
	for day := range 30 {
		text += strings.Repeat(fmt.Sprintf("%dh,4h,1\n", 24*day+9), 10)
	}
	for seed := range 5 {
		res := simulate(t, fromTexts(t, oneNode, text), "workload.demand", "1.4", "seed", strconv.Itoa(seed))
		if res.Jobs.Total != 420 || !near(res.Wait.Mean, 4*3600*4.0/14) || !near(*res.CostUSD, 7040) {
			t.Errorf("got %d jobs, a wait of %v s and $%v", res.Jobs.Total, res.Wait.Mean, *res.CostUSD)
		}
	}
	res := simulate(t, fromTexts(t, oneNode, text), "workload.load", "1.4")
	checkNote(t, res, "a day of submissions lasts 17.1 hours")
}

func checkNote(t *testing.T, res *result.Result, want string) {
	t.Helper()
	if !slices.ContainsFunc(res.Notes, func(note string) bool { return strings.Contains(note, want) }) {
		t.Errorf("no note has %q: %q", want, res.Notes)
	}
}

func TestCopiesOfArraysAndChainsAreWhole(t *testing.T) {
	var rows []string
	for day := range 10 {
		at, id := day*86400, 10*(day+1)
		rows = append(rows,
			fmt.Sprintf("%d_0 ann normal %d %[2]d %d 50 1 1 n1 --array=0-1%%1", id, at, at+600),
			fmt.Sprintf("%d_1 ann normal %d %d %d 50 1 1 n1 --array=0-1%%1", id, at, at+600, at+1200),
			fmt.Sprintf("%d bob normal %d %d %d 50 1 1 n1 -d afterok:%d", id+1, at+60, at+1200, at+1300, id))
	}
	res := played(t, fromTexts(t, oneGPUNode, export(rows...), "workload.demand", "1.5"))
	starts := map[string]model.Time{}
	for i, rec := range res.Detail.Records {
		starts[res.Detail.Spec(i).ID] = rec.Start
	}
	copies := 0
	for id := 10; id <= 100; id += 10 {
		first, copied := starts[fmt.Sprintf("%d_0+1", id)]
		second, child := starts[fmt.Sprintf("%d_1+1", id)], starts[fmt.Sprintf("%d+1", id+1)]
		if !copied {
			continue
		}
		copies++
		if (second-first)/model.Minute != 10 || (child-first)/model.Minute != 20 {
			t.Errorf("the copies of %d start at %v, %v and %v", id, first, second, child)
		}
	}
	if copies != 5 || res.Jobs.Completed != 45 {
		t.Errorf("got %d copies and %+v", copies, res.Jobs)
	}
}

func TestOneOwnerGrowsIsDroppedOrMoves(t *testing.T) {
	const cluster = "nodes: [{name: a, gpu: 8, gpu_model: a100, queues: [p]}, " +
		"{name: h, gpu: 8, gpu_model: h100, queues: [q]}]"
	text := "submit,duration,gpus,user,account,queue,gpu_model\n"
	for day := range 10 {
		text += fmt.Sprintf("%[1]dd,1h,1,ann,x,p,a100\n%[1]dd,1h,1,bob,x,p,a100\n%[1]dd,1h,1,cy,y,p,a100\n", day)
	}
	s := fromTexts(t, cluster, text)
	for _, c := range [][2]string{
		{"workload.account.y.demand 0", "map[ann x p a100:10 bob x p a100:10]"},
		{"workload.demand 2 workload.user.ann.demand 0.5 workload.user.bob.demand 1",
			"map[ann x p a100:5 bob x p a100:10 cy y p a100:20]"},
		{"workload.account.x.demand 0 workload.user.bob.demand 1.2", "map[bob x p a100:12 cy y p a100:10]"},
		{"workload.account.x.queue q workload.account.x.account y workload.user.*.gpu_model any",
			"map[ann y q any:10 bob y q any:10 cy y p any:10]"},
	} {
		settings, want := c[0], c[1]
		counts := map[string]int{}
		for _, j := range jobsOf(t, s, strings.Fields(settings)...) {
			o, gpuModel := j.Owner, cmp.Or(strings.Join(j.Request.Models, ""), "any")
			counts[strings.Join([]string{o.User, o.Account, o.Queue, gpuModel}, " ")]++
		}
		if got := fmt.Sprint(counts); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
	for settings, want := range map[string]string{
		"workload.account.z.demand 2":            `account "z"`,
		"workload.user.ann.queue r":              `queue "r"`,
		"workload.user.ann.gpu_model t4":         `GPU model "t4"`,
		"workload.demand 0":                      "no job is left",
		"measure.from 20d":                       "no job is submitted",
		"measure.to 2026-01-01":                  "this is a date",
		"measure.to 120%":                        "not a share",
		"nodes.a.life 5y":                        "a life but no cost",
		"nodes.a.life 36m":                       "not a life",
		"nodes.a.purchase_price 1 nodes.a.max 2": "is bought",
	} {
		_, err := with(s, strings.Fields(settings)...).Resolve()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestDemandSaysWhatItCannotCopy(t *testing.T) {
	jobs := export("1 ann normal 0 0 7200 500 1 1 n1", "2 bob normal 3600 3600 3700 50 1 1 n1")
	res := played(t, fromTexts(t, oneGPUNode, jobs, "workload.from", "30m", "workload.demand", "2"))
	checkNote(t, res, "1 of the 2 jobs are not copied")
}
