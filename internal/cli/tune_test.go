package cli

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/testkit"
)

const exampleExperiment = "../../examples/pbt/experiment.yaml"

func tuneExample(t testing.TB, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code := Execute(t.Context(), append([]string{"tune", exampleExperiment}, args...), nil, &out, &errs)
	if code != wantCode {
		t.Fatalf("%v: exit code %d, want %d\n%s", args, code, wantCode, &errs)
	}
	return out.String(), errs.String()
}

// tuneResult has the keys that scripts rely on.
type tuneResult struct {
	Schema int
	Trials struct{ Total, Succeeded, Failed, Stopped int }
	Best   struct {
		Value      float64
		Parameters map[string]string
	}
	Makespan float64  `json:"makespan_s"`
	Cost     *float64 `json:"cost_usd"`
}

func tuneJSON(t testing.TB, args ...string) (r tuneResult) {
	t.Helper()
	out, _ := tuneExample(t, 0, append([]string{"--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// trainer builds the example, and returns the arguments that make it the trial.
func trainer(t testing.TB, epochs string) []string {
	program := filepath.Join(t.TempDir(), "train.exe")
	if out, err := exec.Command("go", "build", "-o", program, "../../examples/pbt").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return []string{"--", program, "--epochs=" + epochs, "--checkpoint=/checkpoint",
		"--lr=${trialParameters.lr}", "--weight-decay=${trialParameters.weightDecay}"}
}

func TestTheExampleLearnsMoreUnderPBT(t *testing.T) {
	command, dir := trainer(t, "2"), testkit.Scratch(t)
	const settings = "--set tune.parallel=1 --set tune.max_trials=40"
	args := with(settings+" --set tune.algorithm=random --dir", filepath.Join(dir, "random"))
	random := tuneJSON(t, append(args, command...)...)
	args = append(with(settings+" --dir", filepath.Join(dir, "pbt")), command...)
	pbt := tuneJSON(t, args...)
	whole := pbt.Schema == 1 && pbt.Trials.Succeeded == 40 && pbt.Best.Parameters["lr"] != ""
	if !whole || pbt.Best.Value > random.Best.Value/2 {
		t.Errorf("PBT gave %+v and random search %+v", pbt, random)
	}
	text, _ := tuneExample(t, 0, args...)
	checkpoints := filepath.Join(dir, "pbt", "trials")
	if !strings.Contains(text, "The schedule that was learned") || !strings.Contains(text, checkpoints) {
		t.Errorf("the finished run printed\n%s", text)
	}
}

func TestSimulatedTuning(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	r := tuneJSON(t, "--simulate", "--set", "nodes.slot.price=3", "--out", out)
	if r.Trials.Total != 64 || r.Makespan != 32*600 || math.Abs(*r.Cost-32) > 1e-9 {
		t.Errorf("got %+v", r)
	}
	if table := contentOf(t, out, "trials.csv"); strings.Count(string(table), "\n") != 65 {
		t.Errorf("trials.csv is %q", table)
	}
	if text, _ := tuneExample(t, 0, "--simulate"); !strings.Contains(text, "on synthetic scores") {
		t.Errorf("the scores are not labelled:\n%s", text)
	}
}

// Stored sweeps hold this result too, so every key must come back as it went.
func TestTheResultOfSchema1IsReadAndWrittenUnchanged(t *testing.T) {
	stored, err := os.ReadFile("testdata/tune_v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var result report.Tuning
	var written strings.Builder
	err = errors.Join(json.Unmarshal(stored, &result), report.JSON(&written, result))
	if err != nil || written.String() != string(stored) {
		t.Errorf("got %v and\n%s", err, &written)
	}
}

func TestTheFailureLimitMeansWhatItDoesInTheFile(t *testing.T) {
	for limit, want := range map[string]int{"0": 1, "5": 5, "none": 64} {
		r := tuneJSON(t, "--simulate", "--set", "trial.failure_rate=1", "--set", "tune.max_failed="+limit)
		if r.Trials.Failed != want {
			t.Errorf("with %s, %d trials failed, want %d", limit, r.Trials.Failed, want)
		}
	}
}

func TestTuneExitCodes(t *testing.T) {
	tuneExample(t, exitBadInput, "--policy", "easy")
	tuneExample(t, exitBadInput, "--simulate", "--set", "nodes.n.count=1", "--set", "nodes.n.cpu=0.5")
	if runtime.GOOS != "windows" {
		_, errs := tuneExample(t, exitFailure, "--dir", t.TempDir(), "--", "false")
		if !strings.Contains(errs, "failed: exit status 1") {
			t.Errorf("failing trials gave\n%s", errs)
		}
	}
}

func TestCompareTakesAnExperiment(t *testing.T) {
	args := with("compare --vary tune.parallel=2,8 --seeds 1-20 --set tune.goal=0.2", exampleExperiment)
	out := execute(t, "", args...)
	// Eight at a time are far sooner, but miss the goal with one seed, which two at a time may owe to luck.
	if !strings.HasPrefix(out, "It is a tie, within the luck of the seeds") || !strings.Contains(out, "(19 of 20)") {
		t.Errorf("the comparison is\n%s", out)
	}
}

// BenchmarkCalibration records the example one trial at a time, and from that
// predicts a run of two at a time with another seed. It needs two idle cores.
func BenchmarkCalibration(b *testing.B) {
	command, predictedSum, realSum := trainer(b, "30"), 0.0, 0.0
	for b.Loop() {
		recorded := b.TempDir()
		tuneJSON(b, append([]string{"--dir", recorded, "--set", "tune.parallel=1"}, command...)...)
		predicted := tuneJSON(b, "--simulate", "--seed", "7", "--set", "trial.model="+recorded).Makespan
		real := tuneJSON(b, append([]string{"--dir", b.TempDir(), "--seed", "7"}, command...)...).Makespan
		b.Logf("predicted %.2f s, real %.2f s: %+.1f%%", predicted, real, 100*(predicted/real-1))
		predictedSum, realSum = predictedSum+predicted, realSum+real
	}
	b.ReportMetric(100*(predictedSum/realSum-1), "error-%")
}
