package scenario

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit"
)

// tidyCase is a workload of `rehearse generate` that fills two types of node.
func tidyCase() *Scenario {
	w := &model.Workload{Jobs: slices.Collect(synth.Jobs(synth.Spec{Jobs: 1000, GPUs: 128, Load: 1, Seed: 1}))}
	return with(New(nil).WithDocument(&model.Document{Workload: w}), "policy", "fgd",
		"nodes.large.count", "12", "nodes.large.gpu", "8", "nodes.large.cpu", "96",
		"nodes.small.count", "16", "nodes.small.gpu", "2", "nodes.small.cpu", "32")
}

// generatedEpisode is one that no training with a seed above 0 has played.
func generatedEpisode(t *testing.T, seed random.Seed) *Setup {
	t.Helper()
	setup, err := New(nil).WithCustom(Custom{Policy: drr.TrainingPolicy}).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	setup.generateEpisode(seed)
	return setup
}

func playWith(t *testing.T, episode *Setup, placement *control.Placement) *result.Result {
	t.Helper()
	episode.Placement = placement
	res, err := episode.play(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func fragmentedHours(res *result.Result) float64 {
	idle := res.IdleByCause
	return idle[result.IdleSlivers].Amount + idle[result.IdleStranded].Amount + idle[result.IdleScattered].Amount
}

// checkAgent compares the agent with its teacher by geometric means, since one case may be luck. Under overload
// a case's completion time moves by several percent either way, so that mean is allowed 1%.
func checkAgent(t *testing.T, agent, teacher []*result.Result) {
	t.Helper()
	var idle, completion []float64
	for i := range agent {
		idle = append(idle, fragmentedHours(agent[i])/fragmentedHours(teacher[i]))
		completion = append(completion, agent[i].JCT.Mean/teacher[i].JCT.Mean)
	}
	if ratio := stat.GeometricMean(idle, nil); !(ratio <= 0.9) {
		t.Errorf("the agent leaves %.3f of its teacher's GPU-hours idle; by case, %.2f", ratio, idle)
	}
	if ratio := stat.GeometricMean(completion, nil); !(ratio <= 1.01) {
		t.Errorf("jobs take %.3f times as long as under the teacher; by case, %.3f", ratio, completion)
	}
}

func TestTheBuiltInAgentBeatsItsTeacherOnUnseenEpisodes(t *testing.T) {
	var agent, teacher []*result.Result
	for seed := range random.Seed(30) {
		episode := generatedEpisode(t, seed)
		agent = append(agent, playWith(t, episode, drr.Placement))
		teacher = append(teacher, playWith(t, episode, place.Tightest))
	}
	checkAgent(t, agent, teacher)
}

func TestTheBuiltInAgentBeatsItsTeacherOnOpenb(t *testing.T) {
	s := with(New(nil), "workload", testkit.Data(t, "traces", "alibaba-openb-2023", "openb_pod_list_default.csv"),
		"policy", "fgd", "measure.from", "10%", "measure.to", "100%",
		"nodes.large.count", "16", "nodes.large.gpu", "8", "nodes.large.cpu", "96",
		"nodes.small.count", "12", "nodes.small.gpu", "2", "nodes.small.cpu", "104")
	var agent, teacher []*result.Result
	for _, gap := range []string{"15s", "20s", "30s", "45s", "60s", "90s"} {
		for _, seed := range []string{"1", "2", "3"} {
			timed := with(s, "workload.interarrival", gap, "seed", seed)
			agent = append(agent, simulate(t, timed, "placement", "drr"))
			teacher = append(teacher, simulate(t, timed, "placement", "tightest"))
		}
	}
	checkAgent(t, agent, teacher)
}

// The digests are of when each job ended, which under load turns on every choice of node.
func TestStoredWeightsDecideAsTheyDid(t *testing.T) {
	for version, want := range map[int]uint64{1: 0x8364a9a11065b265, 2: 0xa6cf6b44c3ce2b4f} {
		file := fmt.Sprintf("../../control/place/drr/testdata/weights_v%d.json", version)
		res := simulate(t, tidyCase(), "placement", "drr", "drr.weights", file)
		digest := fnv.New64a()
		for _, r := range res.Detail.Records {
			fmt.Fprintln(digest, int64(r.End))
		}
		if got := digest.Sum64(); got != want {
			t.Errorf("version %d: the digest is %#x, want %#x", version, got, want)
		}
	}
}

func TestTrainingIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var stored [2]bytes.Buffer
	var weights *drr.Weights
	for i, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		var err error
		s := with(tidyCase(), "drr.imitation", "3000", "drr.rounds", "2")
		weights, err = s.Train(t.Context(), func(int, int) {})
		if err != nil {
			t.Fatal(err)
		}
		if err := weights.Write(&stored[i]); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(stored[0].Bytes(), stored[1].Bytes()) {
		t.Error("the weights differ")
	}
	if weights.Training.Agreement < 0.6 {
		t.Errorf("after imitation the agent agrees with its teacher on only %.0f%%", 100*weights.Training.Agreement)
	}
}

func TestGeneratedEpisodesRepeatAndAllTheirJobsRun(t *testing.T) {
	for seed := range random.Seed(20) {
		res := playWith(t, generatedEpisode(t, seed), drr.Placement)
		if res.Jobs.Completed != res.Jobs.Total || res.Migrations > 0 {
			t.Errorf("seed %d: %+v, with %d moves", seed, res.Jobs, res.Migrations)
		}
		if again := playWith(t, generatedEpisode(t, seed), drr.Placement); again.JCT != res.JCT {
			t.Errorf("seed %d: the JCT is %v, and then %v", seed, res.JCT, again.JCT)
		}
	}
}
