//go:build unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const typedSpace = "tune --param lr=log:1e-4..1 --param depth=int:2..8 --param opt=adam,sgd "

var typedTrainer = []string{"--", "echo", "depth={depth}", "opt={opt}", "loss={lr}"}

func exits(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if code := Execute(t.Context(), args, nil, &out, &errs); code != wantCode {
		t.Fatalf("%q: exit code %d, want %d\n%s", args, code, wantCode, &errs)
	}
	return out.String(), errs.String()
}

func tuned(t *testing.T, flags string, rest ...string) report.Tuning {
	t.Helper()
	out, _ := exits(t, 0, with(flags+" --json", rest...)...)
	return decoded[report.Tuning](t, []byte(out))
}

// valuesIn lists the values of each trial in a directory.
func valuesIn(t *testing.T, dir string) (all []string) {
	for _, trial := range tuned(t, "tune --status "+dir).Status.Trials {
		all = append(all, trial.Parameters["lr"]+" "+trial.Parameters["depth"]+" "+trial.Parameters["opt"])
	}
	return all
}

func TestATypedExperimentResumesAndIsItsYAML(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	tuned(t, typedSpace+"--minimise loss --seed 5 --trials 6", typedTrainer...)
	r := tuned(t, typedSpace+"--minimize loss --seed 5 --trials 16", typedTrainer...)
	if r.Name != "echo" || r.Algorithm != tune.Default || r.Trials.Succeeded != 16 ||
		r.Best.Value != tune.ParseScore(r.Best.Parameters["lr"]) {
		t.Errorf("got %+v", r.Result)
	}
	text, _ := exits(t, 0, with(typedSpace+"--minimise loss --seed 5 --trials 16 --yaml", typedTrainer...)...)
	file := inputFile(t, "e.yaml", text)
	if _, notes := exits(t, 0, "tune", file, "--dir", "file"); strings.Contains(notes, "note") {
		t.Errorf("the printed file gave\n%s", notes)
	}
	if got, want := valuesIn(t, "file"), valuesIn(t, ""); len(got) != 16 || !slices.Equal(got, want) {
		t.Errorf("the file ran %q\nand the flags %q", got, want)
	}
	fromFile := tuned(t, "tune --simulate --seed 5", file)
	fromFlags := tuned(t, typedSpace+"--minimise loss --seed 5 --trials 16 --simulate")
	if fromFile.Best.Value != fromFlags.Best.Value || fromFile.GPUHours != fromFlags.GPUHours {
		t.Errorf("simulated, the file gave %+v and the flags %+v", fromFile.Result, fromFlags.Result)
	}
}

func TestATypedExperimentKeepsItsNameAndAlgorithm(t *testing.T) {
	flags := "tune --param x=0..1 --maximize val/acc --dir " + testkit.Scratch(t)
	tuned(t, flags+" --trials 2 --set tune.algorithm=sobol", "--", "echo", "val/acc={x}", "train/val/acc=9")
	r := tuned(t, flags+" --trials 3", "--", "printf val/acc={x}")
	if r.Name != "echo" || r.Algorithm != "sobol" || r.Trials.Succeeded != 3 || r.Best.Value > 1 {
		t.Errorf("got %+v", r.Result)
	}
}

// The printed command is run here, and then as Katib would wrap it.
func TestValuesStayTextHereAndOnACluster(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	const value = "[64, 64]; it's $(touch made) *"
	const want = "<" + value + ">\nloss=1\n"
	for _, command := range [][]string{
		{"printf", `<%s>\nloss=1\n`, "{h}"},
		{"/bin/sh", "-ec", `echo "<{h}>" && echo loss=1 # $$`},
		{"cat <<'E'\n<{h}>\nE\necho loss=1\n"},
	} {
		flags := slices.Concat(with("tune --minimise loss --set tune.algorithm=grid --trials 1 --param"),
			[]string{`h="` + value + `",b`})
		text, _ := exits(t, 0, slices.Concat(flags, []string{"--yaml", "--"}, command)...)
		typed, filed := t.TempDir(), t.TempDir()
		exits(t, 0, slices.Concat(flags, []string{"--dir", typed, "--"}, command)...)
		_, notes := exits(t, 0, "tune", inputFile(t, "e.yaml", text), "--dir", filed)
		got := []string{firstLog(t, typed), firstLog(t, filed), underKatib(t, text, value)}
		if !slices.Equal(got, []string{want, want, want}) || strings.Contains(notes, "note") {
			t.Errorf("%q gave %q\n%s%s", command, got, notes, text)
		}
	}
}

func firstLog(t *testing.T, dir string) string {
	return string(contentOf(t, "", tuned(t, "tune --status "+dir).Status.Trials[0].Log))
}

func underKatib(t *testing.T, text, value string) string {
	f, err := katib.Parse("e.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("${trialParameters.h}", value, "$$", "$").Replace
	words := f.Spec.Template.Command
	if words[0] == "sh" && words[1] == "-c" {
		words = words[2:]
	}
	cmd := exec.Command("sh", "-c", fill(strings.Join(words, " "))+" 1>metrics.log 2>&1 && echo completed")
	cmd.Env = os.Environ()
	for _, v := range f.Spec.Template.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+fill(v.Value))
	}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "completed\n" {
		t.Errorf("the wrapped command gave %q, %v", out, err)
	}
	return string(contentOf(t, ".", "metrics.log"))
}

func TestTypedMistakesAreRefusedBeforeAnythingRuns(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	const x = "tune --param x=0..1 "
	for command, want := range map[string]string{
		"tune":            "nothing to search",
		x + "-- echo {x}": "no objective",
		x + "--minimise a --maximize b -- echo {x}":      "only one of",
		x + "--minimise a":                               "no command",
		x + "--minimise a --yaml":                        "no command",
		x + "--minimise a echo {x}":                      "put -- before the command",
		x + "--minimise a e.yaml":                        "either --param or",
		x + "--minimise a --param x=1..2 -- echo {x}":    "given twice",
		x + "--minimise a --trials 0 -- echo {x}":        "at least 1",
		x + "--minimise a --policy easy -- echo {x}":     "only to a simulated run",
		x + "--minimise a --yaml --json -- echo {x}":     "no result",
		x + "--minimise a --yaml --simulate -- echo {x}": "only one of",
		"tune --status":                                  "no experiment",
	} {
		_, errs := exits(t, exitBadInput, with(command)...)
		wantText(t, errs, want)
	}
	if _, err := os.Stat(runsDir); err == nil {
		t.Error("a directory was made")
	}
}

func TestAFailedStartShowsItsErrorAndCanBeCorrected(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	const flags = "tune --param x=0..1 --minimise loss --trials 8"
	_, errs := exits(t, exitFailure, with(flags, "--", "echo unknown flag {x} >&2; exit 2")...)
	wantText(t, errs, "exit status 2")
	wantText(t, errs, "  | unknown flag 0.")
	text, _ := exits(t, 0, "tune", "--status")
	wantText(t, text, "5: 0 succeeded, 5 failed")
	_, errs = exits(t, exitFailure, with(flags+" --trials 2", "--", "echo {x} loss=nan")...)
	wantText(t, errs, "was not a number")
	if r := tuned(t, flags, "--", "echo loss={x}"); r.Trials != (experiment.Counts{Total: 8, Succeeded: 8}) {
		t.Errorf("the corrected command gave %+v", r.Trials)
	}
}

func TestACheckpointThatMayNotHaveTheBestScoreIsMarked(t *testing.T) {
	args := with("tune --param x=1,2 --minimise loss --trials 1 --dir "+t.TempDir(),
		"--", `touch "$REHEARSE_CHECKPOINT_DIR/{x}"; echo loss=0.25; echo loss=0.75`)
	text, _ := exits(t, 0, args...)
	wantText(t, text, "does not score 0.25 unless the trial keeps its best weights: its last report was 0.75")

	args = with("tune --param x=1,2 --minimise loss --set tune.algorithm=grid --set tune.early_stopping=asha --dir",
		t.TempDir(), "--", `touch "$REHEARSE_CHECKPOINT_DIR/w"; echo loss=-{x} loss=0 loss=0 loss={x}`)
	text, _ = exits(t, 0, args...)
	wantText(t, text, "may not score -2: the trial was stopped early")
}

func TestASimulationWithNoLimitIsCutOffSoon(t *testing.T) {
	const noModel = "--set tune.bayesianoptimization.n_initial_points=200"
	r := tuned(t, "tune --param x=0..1 --minimise loss --simulate "+noModel)
	if r.Trials.Total != 200 {
		t.Errorf("got %+v", r.Trials)
	}
}

func TestSimulatedLimitsOnTime(t *testing.T) {
	r := tuned(t, typedSpace+"--minimise loss --simulate --trials 3 --set tune.max_time=25m")
	if r.Ending != experiment.OutOfTime || r.Makespan != 1500 ||
		r.Trials != (experiment.Counts{Total: 3, Succeeded: 2, Stopped: 1}) {
		t.Errorf("got %+v", r.Result)
	}
	text, _ := exits(t, 0, with(typedSpace+"--minimise loss --trials 2 --yaml", typedTrainer...)...)
	text = strings.Replace(text, "backoffLimit: 0", "activeDeadlineSeconds: 60", 1)
	if r := tuned(t, "tune --simulate", inputFile(t, "e.yaml", text)); r.Trials.Failed != 2 || r.Makespan != 120 {
		t.Errorf("with a deadline got %+v", r.Result)
	}
}

func TestKatibsSamplesSimulate(t *testing.T) {
	files, _ := filepath.Glob(testkit.Data(t, "samples", "katib", "hp-tuning", "*.yaml"))
	if len(files) != 11 {
		t.Fatalf("found %v", files)
	}
	for _, file := range files {
		if r := tuned(t, "tune --simulate", file); r.Best == nil || r.Ending == experiment.NotEnded {
			t.Errorf("%s gave %+v", file, r.Result)
		}
	}
}
