package katib

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/grpc/codes"
	healthapi "google.golang.org/grpc/health/grpc_health_v1"
	reflectionapi "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Katib's own service reaches a mean of 0.79 here.
func TestSimplePBTIsSolved(t *testing.T) {
	testkit.SkipUnderRace(t)
	const seeds, population, trials = 20, 40, 400
	space, err := tune.NewSpace([]tune.ParameterSpec{{Name: "lr", Kind: tune.Double, Min: "0.0001", Max: "0.02"}})
	check(t, err)
	problem, err := training.SimplePBT(space, tune.Maximize)
	check(t, err)
	var bests [seeds]float64
	t.Run("seed", func(t *testing.T) {
		for seed := range seeds {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				c := start(t, over(pbt(population, "truncation_threshold=0.2", fmt.Sprint("random_state=", seed)),
					number("lr", api.ParameterType_DOUBLE, "0.0001", "0.02", "0.0001")))
				c.exp.Spec.ParallelTrialCount = 2
				noise := random.Seed(seed).Stream("trials")
				c.ask(2)
				for i := range trials {
					trial := c.trials[i]
					from, _ := strconv.ParseFloat(c.weights(trial), 64)
					asked := training.Request{Point: tune.Point{trial.x()}, From: training.Checkpoint(from), Length: 1}
					leg := problem.Train(asked, noise)
					check(t, os.WriteFile(c.path(trial, "weights"), fmt.Append(nil, leg.Saved), 0o644))
					trial.report(fmt.Sprint(leg.Scores[0]))
					bests[seed] = max(bests[seed], leg.Scores[0])
					if len(c.trials) < trials {
						c.ask(1)
					}
				}
			})
		}
	})
	mean := 0.0
	for _, best := range bests {
		mean += best / seeds
	}
	t.Logf("mean best %.4f of %v", mean, bests)
	if mean < 0.99 {
		t.Error("want at least 0.99")
	}
}

func TestHealthAndReflection(t *testing.T) {
	c := start(t, pbt(5))
	reply, err := healthapi.NewHealthClient(c.conn).Check(t.Context(),
		&healthapi.HealthCheckRequest{Service: "manager.v1beta1.Suggestion"})
	if err != nil || reply.Status != healthapi.HealthCheckResponse_SERVING {
		t.Errorf("the probe got %v, %v", reply, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream, err := reflectionapi.NewServerReflectionClient(c.conn).ServerReflectionInfo(ctx)
	check(t, err)
	check(t, stream.Send(&reflectionapi.ServerReflectionRequest{
		MessageRequest: &reflectionapi.ServerReflectionRequest_FileContainingSymbol{
			FileContainingSymbol: "api.v1.beta1.Suggestion.GetSuggestions",
		},
	}))
	if found, err := stream.Recv(); err != nil || found.GetFileDescriptorResponse() == nil {
		t.Errorf("reflection gave %v, %v", found, err)
	}
}

func TestRequestsAreLimitedTo64MiB(t *testing.T) {
	c := start(t, pbt(5))
	for size, want := range map[int]codes.Code{5 << 20: codes.OK, 64 << 20: codes.ResourceExhausted} {
		req := c.request(1)
		req.Trials = []*api.Trial{{Name: strings.Repeat("x", size)}}
		if _, err := c.send(req); status.Code(err) != want {
			t.Errorf("%d bytes gave %v, want %v", size, err, want)
		}
	}
}

func TestValidation(t *testing.T) {
	grid := using("grid", over(pbt(5), number("x", api.ParameterType_INT, "1", "3", "")))
	grid.Spec.MaxTrialCount = 4
	for mention, e := range map[string]*api.Experiment{
		strings.Join(tune.Algorithms(), ", "): using("enas", pbt(5)),
		"maxTrialCount":                       grid,
		"suggestion_trial_dir":                using("pbt", pbt(5)),
		"parameters.x: min 9":                 over(pbt(5), number("x", api.ParameterType_INT, "9", "1", "")),
		"parameterType":                       over(pbt(5), number("x", 17, "1", "9", "")),
		"name":                                nil,
		"objectiveMetricName":                 {Name: "empty"},
	} {
		wantRefusal(t, start(t, e).validate(), mention)
	}
	c := start(t, pbt(5))
	for _, n := range []int{-1, maxBatch + 1} {
		_, err := c.send(c.request(n))
		wantRefusal(t, err, "current_request_number")
	}
}

func TestNamesAndLinksStayInsideTheDataDirectory(t *testing.T) {
	outside := t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "weights"), []byte("private"), 0o644))
	c := start(t, pbt(5))
	for _, name := range []string{"../" + filepath.Base(outside), outside, "..", "a/b", "UPPER",
		strings.Repeat("n", 64)} {
		c.exp.Name = name
		_, err := c.send(c.request(1))
		wantRefusal(t, err, "name")
	}
	c.exp.Name = "linked"
	check(t, os.Symlink(outside, filepath.Join(c.dir, "linked")))
	if _, err := c.send(c.request(1)); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("a linked experiment directory gave %v", err)
	}

	c.exp.Name, c.prune = "exp", true
	c.restart()
	parents := c.generation(5)
	check(t, os.RemoveAll(c.path(parents[4])))
	check(t, os.Symlink(outside, c.path(parents[4])))
	check(t, os.Symlink(outside, c.path(parents[3], "link")))
	for range 4 {
		for _, child := range c.ask(5) {
			info, err := os.Lstat(c.path(child, "link"))
			if c.weights(child) == "private" || err == nil && info.IsDir() {
				t.Fatalf("%s got a copy of files from outside", child.Name)
			}
			c.finish(child, "9")
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("the directory outside now holds %v", entries)
	}
}

func TestATrialThatNeverComesBackIsRetried(t *testing.T) {
	c := start(t, pbt(5))
	c.exp.Spec.ParallelTrialCount = 2
	first := c.ask(2)
	first[0].hidden = true
	if next := c.ask(1)[0]; next.text() != first[0].text() {
		t.Errorf("got x=%s, want the lost trial's %s", next.text(), first[0].text())
	}
}

func TestAStoppedTrialKeepsItsPlaceUntilItReports(t *testing.T) {
	c := start(t, pbt(5))
	c.exp.Spec.ParallelTrialCount = 5
	first := c.generation(5)
	first[0].hidden = true // stopped early, and holding its slot
	if children := c.ask(4); slices.ContainsFunc(children, func(t *fakeTrial) bool { return c.parent(t) == nil }) {
		t.Error("the stopped trial was taken for lost")
	}
	first[0].hidden = false
	first[0].report("1000")
	first[0].Status.Condition = api.TrialStatus_EARLYSTOPPED
	if next := c.ask(1)[0]; c.parent(next) == nil || c.parent(next) == first[0] {
		t.Errorf("got labels %v, want a donor that ran to its end", next.labels)
	}
}

func TestPositionsAreUsedAgainAfterTrialsAreDeleted(t *testing.T) {
	c := start(t, pbt(5))
	first := c.ask(4)
	c.trials = c.trials[:3]
	if again := c.ask(1)[0]; again.Name != first[3].Name {
		t.Errorf("got %s, want %s again", again.Name, first[3].Name)
	}
	c.trials = slices.Delete(c.trials, 2, 3)
	if next := c.ask(1)[0]; next.Name == first[3].Name {
		t.Errorf("got %s, which the controller already has", next.Name)
	}
}

func TestAStaleRepeatLeavesARunningTrialAlone(t *testing.T) {
	c := start(t, pbt(5))
	stale := c.request(1)
	trial := c.ask(1)[0]
	check(t, os.WriteFile(c.path(trial, "weights"), []byte("half way"), 0o644))
	stale.Trials = []*api.Trial{trial.Trial}
	reply, err := c.send(stale)
	if err != nil || reply.ParameterAssignments[0].TrialName != trial.Name || c.weights(trial) != "half way" {
		t.Errorf("got %v, %v and weights %q", reply, err, c.weights(trial))
	}
}

func TestWithoutAVolumeARestartAdoptsTheTrials(t *testing.T) {
	c := start(t, using("grid", over(pbt(5), number("x", api.ParameterType_INT, "1", "9", ""))))
	c.ask(4)
	c.dir = t.TempDir()
	c.restart()
	if next := c.ask(1)[0]; next.text() != "5" {
		t.Errorf("the grid went on at %s, want 5", next.text())
	}
}

func TestAdoptionCountsTheTrialsThatAreNotListed(t *testing.T) {
	for _, algorithm := range tune.Algorithms() {
		if algorithm == "pbt" {
			continue
		}
		t.Run(algorithm, func(t *testing.T) {
			e := using(algorithm, over(pbt(5), number("x", api.ParameterType_INT, "1", "100000", ""),
				number("epochs", api.ParameterType_INT, "1", "1", "")))
			if algorithm == "hyperband" {
				e.Spec.Algorithm.AlgorithmSettings = []*api.AlgorithmSetting{
					{Name: "resource_name", Value: "epochs"}, {Name: "r_l", Value: "9"},
				}
			}
			want := start(t, e).ask(5)[4]
			c := start(t, e)
			c.ask(4)[1].hidden = true
			c.dir = t.TempDir()
			c.restart()
			if got := c.ask(1)[0]; got.text() != want.text() {
				t.Errorf("the search went on at %s, want %s", got.text(), want.text())
			}
		})
	}
}

func TestTheLogNamesSettingsThatAreNotFollowed(t *testing.T) {
	c := start(t, using("bayesianoptimization", pbt(5)))
	c.exp.Spec.Algorithm.AlgorithmSettings = []*api.AlgorithmSetting{{Name: "base_estimator", Value: "RF"}}
	c.ask(1)
	if !strings.Contains(c.log.String(), "base_estimator") {
		t.Errorf("the log says only:\n%s", &c.log)
	}
}

func TestAChangedExperimentIsRefusedUnlessItIsNew(t *testing.T) {
	c := start(t, pbt(5))
	old := c.generation(5)
	c.exp = pbt(6)
	_, err := c.send(c.request(1))
	wantRefusal(t, err, "another algorithm or setting")
	c.trials = nil
	if first := c.ask(1)[0]; first.Name == old[0].Name || c.weights(first) != "" {
		t.Errorf("the new experiment began with %s and weights %q", first.Name, c.weights(first))
	}
	kept, err := os.ReadFile(filepath.Join(c.dir, "exp", strings.TrimSuffix(old[0].Name, "0")+"rehearse.jsonl"))
	if err != nil || !strings.Contains(string(kept), old[4].Name) {
		t.Errorf("the old journal is now %q, %v", kept, err)
	}
}

func TestVersion1StateIsServedAndALaterOneRefused(t *testing.T) {
	journal, err := os.ReadFile("testdata/v1.jsonl")
	check(t, err)
	holding := func(journal string) *controller {
		c := start(t, pbt(5))
		check(t, os.Mkdir(filepath.Join(c.dir, "exp"), 0o755))
		check(t, os.WriteFile(filepath.Join(c.dir, "exp", "rehearse.jsonl"), []byte(journal), 0o644))
		return c
	}
	if got := holding(string(journal)).ask(2)[1]; got.Name != "exp-abcdef-1" || got.text() != "250" {
		t.Errorf("the second trial is %s with x=%s", got.Name, got.text())
	}
	c := holding(strings.Replace(string(journal), `"version":1`, `"version":2`, 1))
	_, err = c.send(c.request(1))
	if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later version gave %v", err)
	}
}

func TestWithNoCheckpointsValuesStillSpreadAndTheLogSaysSo(t *testing.T) {
	c := start(t, pbt(5))
	parents := c.ask(5)
	for i, p := range parents {
		p.report(strconv.Itoa(i))
	}
	wantTrials(t, "the replaced", c.childless(parents, c.ask(5)), parents[:1])
	if n := strings.Count(c.log.String(), "has a checkpoint"); n != 1 {
		t.Errorf("the log warns %d times:\n%s", n, &c.log)
	}
}

func TestASecondServiceWaitsForTheFirst(t *testing.T) {
	first, second := start(t, pbt(5)), start(t, pbt(5))
	trial := first.ask(1)[0]
	second.dir = first.dir
	second.restart()
	if _, err := second.send(second.request(1)); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v, want UNAVAILABLE", err)
	}
	first.stop()
	if got := second.ask(1)[0]; got.Name != trial.Name {
		t.Errorf("got %s, want %s", got.Name, trial.Name)
	}
}

func wantRefusal(t *testing.T, err error, mention string) {
	t.Helper()
	if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want INVALID_ARGUMENT naming %s", err, mention)
	}
}
