//go:build unix

package local

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

func TestARepeatedGPUIsShared(t *testing.T) {
	const half = model.One / 2
	for _, c := range []struct {
		list           string
		each, parallel int
		want           []seat
	}{
		{"0,1", 1, 9, []seat{{[]string{"0"}, 0}, {[]string{"1"}, 0}}},
		{"0,0,1,1", 1, 3, []seat{{[]string{"0"}, half}, {[]string{"1"}, 0}, {[]string{"0"}, half}}},
		{"0,0,1,2", 2, 9, []seat{{[]string{"0", "1"}, 3 * half}, {[]string{"0", "2"}, 3 * half}}},
	} {
		d, err := newDevices(strings.Split(c.list, ","), c.each, c.parallel)
		if err != nil || !reflect.DeepEqual(d.free, c.want) {
			t.Errorf("%s gave %v, %v", c.list, d.free, err)
		}
	}
	if _, err := newDevices([]string{"0", "0"}, 2, 1); !input.IsBad(err) {
		t.Errorf("one GPU was taken for two: %v", err)
	}

	t.Chdir(testkit.Scratch(t))
	spec := script(2, `touch <x>; until [ -f 1 -a -f 2 ]; do sleep 0.01; done; echo score=$CUDA_VISIBLE_DEVICES`)
	spec.Parallel = 2
	res, _ := run(t, spec, Options{GPUs: []string{"7", "7"}})
	if story(res) != "1:7 2:7" || res.GPUHours.Total*3600 > res.Makespan {
		t.Errorf("got %s, with %v GPU-hours in %v s", story(res), res.GPUHours.Total, res.Makespan)
	}
}

func TestAFailedStartCostsNoBudget(t *testing.T) {
	for _, wrong := range []string{`echo no such flag; exit 2`, `echo score=nan`, `echo scoer=1`} {
		o := Options{Dir: testkit.Scratch(t)}
		res, _ := run(t, script(40, "touch $REHEARSE_CHECKPOINT_DIR/w; "+wrong), o)
		if res.Ending != experiment.TooManyFailures || res.Trials.Total != leastProbation {
			t.Errorf("%s ended %s with %+v", wrong, res.Ending, res.Trials)
		}
		res, said := run(t, script(3, `echo score=<x>`), o) // even the space may be corrected
		if story(res) != "1:1 2:2 3:3" {
			t.Errorf("after %s got %s\n%s", wrong, story(res), said)
		}
		if _, err := os.Stat(filepath.Join(o.Dir, "trials", "e-0", "checkpoint", "w")); err != nil {
			t.Errorf("the first attempt's files are gone: %v", err)
		}
	}
}

func TestAnInterruptionSparesTheCheckpointsOfAFailedStart(t *testing.T) {
	o := Options{Dir: testkit.Scratch(t)}
	const save = "touch $REHEARSE_CHECKPOINT_DIR/w; "
	run(t, script(1, save+"echo scoer=1"), o)
	cut := script(1, save+"sleep 100")
	cut.MaxTime = model.Second / 5
	run(t, cut, o)
	run(t, script(1, save+"echo score=1"), o)
	saved, _ := fs.Glob(os.DirFS(o.Dir), "trials/*/checkpoint/w")
	if want := []string{"trials/e-0/checkpoint/w", "trials/e-0.3/checkpoint/w"}; !slices.Equal(saved, want) {
		t.Errorf("got %q, want %q", saved, want)
	}
}

func TestAnExperimentWithNoFinishedTrialMayBeCorrected(t *testing.T) {
	o := Options{Dir: testkit.Scratch(t)}
	cut := script(9, "sleep 100")
	cut.MaxTime = model.Second / 10
	run(t, cut, o)
	res, said := run(t, script(2, "echo score=<x>"), o)
	if story(res) != "1:1 2:2" || !strings.Contains(said, "Starting again with another search space") {
		t.Errorf("got %s\n%s", story(res), said)
	}
}

func TestQuickFailuresDoNotStopASlowSuccess(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	spec := script(9, `touch <x>; [ <x> = 1 ] || exit 1; until [ -f 9 ]; do sleep 0.01; done; echo score=1`)
	spec.Parallel = 2
	if res, _ := run(t, spec, Options{}); res.Trials != (experiment.Counts{Total: 9, Succeeded: 1, Failed: 8}) {
		t.Errorf("got %s", story(res))
	}
	spec = script(7, `[ <x> = 7 ] && echo score=1`)
	spec.Patient = true
	if res, _ := run(t, spec, Options{}); res.Best == nil {
		t.Errorf("with a limit of the user's own got %s", story(res))
	}
}

func TestTheTimeLimitHoldsAcrossRuns(t *testing.T) {
	o := Options{Dir: testkit.Scratch(t)}
	spec := script(1, `sleep 100`)
	spec.MaxTime = model.Second / 5
	first, _ := run(t, spec, o)
	again, said := run(t, spec, o)
	if first.Ending != experiment.OutOfTime || story(first) != "1:abandoned" || again.Ending != first.Ending ||
		again.Makespan != first.Makespan || !strings.Contains(said, "already ended") {
		t.Errorf("got %+v and then %+v\n%s", first, again, said)
	}
	spec = script(1, `echo score=<x>`)
	spec.MaxTime = model.Hour
	if res, _ := run(t, spec, o); story(res) != "1:1" || res.Ending != experiment.GridUsedUp {
		t.Errorf("with more time got %s, %s", story(res), res.Ending)
	}
}

func TestATrialFailsAtItsDeadline(t *testing.T) {
	spec := script(1, `trap 'exit 0' TERM; echo score=1; sleep 100 & wait`)
	spec.Template.Deadline = model.Second / 10
	res, said := run(t, spec, Options{})
	if story(res) != "1:failed" || !strings.Contains(said, "activeDeadlineSeconds of 0.1") {
		t.Errorf("got %s\n%s", story(res), said)
	}
}

func TestReportsAreReadWhole(t *testing.T) {
	for _, c := range []struct{ output, want, said string }{
		{"train/score=9 score=0.5", "1:0.5", "Katib would misread"},
		{`val.score=9\nscore=0.5`, "1:0.5", "Katib would misread"},
		{"score=5.e-03", "1:0.005", "Katib would misread"},
		{"score=1,234.5", "1:1234.5", "Katib would misread"},
		{"Done...score=2,step=100.", "1:2", ""},
		{"score=2,5000", "1:2", ""},
		{`val/score=3\nval/score=2`, "1:3", `"val/score" is taken for "score"`},
		{"val/score=3 train/score=4", "1:failed", "only train/score and val/score"},
	} {
		res, said := run(t, script(1, `: <x>; printf '`+c.output+`'`), Options{})
		warned := strings.Contains(said, "warning")
		if story(res) != c.want || !strings.Contains(said, c.said) || warned && c.said == "" {
			t.Errorf("%s gave %s, want %s\n%s", c.output, story(res), c.want, said)
		}
	}
}

func TestAFileThatIsWrittenOverCountsAsItEnds(t *testing.T) {
	for values, want := range map[string]string{
		"0.51 0.72 0.93": "1:0.93",
		"0.93 0.72 0.51": "1:0.51",
		"0.9 0.12345":    "1:0.12345",
	} {
		for _, write := range []string{`echo score=$v >"$f"`, `echo score=$v >"$f.new"; mv "$f.new" "$f"`} {
			spec := script(1, "f=$REHEARSE_METRICS_FILE; for v in "+values+"; do "+write+"; sleep 0.03; done")
			spec.Collector.Path = "/m"
			if res, _ := run(t, spec, Options{}); story(res) != want {
				t.Errorf("%s with %s gave %s", write, values, story(res))
			}
		}
	}
}

func TestTheCheckpointsScoreIsToldFromTheBest(t *testing.T) {
	o := Options{Dir: testkit.Scratch(t)}
	for range 2 {
		res, _ := run(t, script(1, `touch $REHEARSE_CHECKPOINT_DIR/w; echo score=9; echo score=4`), o)
		if res.Best.Value != 9 || res.Best.Last == nil || *res.Best.Last != 4 {
			t.Errorf("got %+v", res.Best)
		}
	}
}

func TestWhatKatibWouldRunOtherwiseIsNoted(t *testing.T) {
	const x = "${trialParameters.x}"
	for _, c := range []struct {
		command []string
		want    string
	}{
		{[]string{"train", "--x=" + x, "--y 1"}, ""},
		{[]string{"bash", "-c", "cd src && train " + x + " | tee log"}, ""},
		{[]string{"sh", "-c", "(train " + x + "; echo done)"}, ""},
		{[]string{"sh", "-c", "train " + x + " && echo done"}, `last command, "echo done"`},
		{[]string{"train", x, "&&", "echo", "done"}, `last command, "echo done"`},
		{[]string{"sh", "-c", "train " + x + "\n"}, "no output"},
		{[]string{"/bin/sh", "-c", "train " + x}, `begins "/bin/sh -c"`},
		{[]string{"bash", "-ec", "train " + x}, `begins "bash -ec"`},
		{[]string{"sh", "-c", `train "$1"`, "sh", x}, "no arguments"},
		{[]string{"python", "-c", "print(" + x + ")"}, `would not take "print(`},
	} {
		spec := script(1, "")
		spec.Template.Command = c.command
		if got := wrappingNote(&spec); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%q gave %q, want %q", c.command, got, c.want)
		}
	}
}

func TestACommandMayNameAParameterItself(t *testing.T) {
	spec := script(2, "")
	spec.Template = experiment.Template{}
	res, _ := run(t, spec, Options{Command: []string{"echo", "score=${trialParameters.x}"}})
	if story(res) != "1:1 2:2" {
		t.Errorf("got %s", story(res))
	}
	if _, said := run(t, spec, Options{Command: []string{"echo", "score=1"}}); !strings.Contains(said, "never gets") {
		t.Errorf("an unused parameter gave\n%s", said)
	}
}

func states(s *experiment.Status) (all []tune.State) {
	for _, trial := range s.Trials {
		all = append(all, trial.State)
	}
	return all
}

func modifications(t *testing.T, dir string) map[string]time.Time {
	times := map[string]time.Time{}
	check(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		info, statErr := os.Stat(name)
		if statErr == nil {
			times[name] = info.ModTime()
		}
		return errors.Join(err, statErr)
	}))
	return times
}

func TestStatusFollowsARun(t *testing.T) {
	dir := testkit.Scratch(t)
	spec := script(4, `[ <x> = 2 ] && echo oops && exit 3; echo score=<x>; [ <x> = 1 ] || sleep 100`)
	spec.MaxTrials = 4
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := Run(ctx, spec, Options{Dir: dir, Say: func(string) {}})
		done <- err
	}()
	res, status, err := Status(dir)
	for err != nil || len(status.Trials) < 3 || status.Trials[2].Value == nil {
		if len(done) > 0 {
			t.Fatalf("the runner ended: %v", <-done)
		}
		time.Sleep(10 * time.Millisecond)
		res, status, err = Status(dir)
	}
	failed := status.Trials[1]
	if !status.Active || *status.MaxTrials != 4 || res.Best.Value != 1 || *status.Trials[2].Value != 3 ||
		!slices.Equal(states(status), []tune.State{tune.Succeeded, tune.Failed, tune.Running}) ||
		failed.Reason != "exit status 3" || !slices.Equal(failed.LastLines, []string{"oops"}) {
		t.Errorf("got %+v", status)
	}
	cancel()
	<-done

	before := modifications(t, dir)
	_, status, err = Status(dir)
	check(t, err)
	changed := !reflect.DeepEqual(modifications(t, dir), before)
	if status.Active || states(status)[2] != experiment.Interrupted || changed {
		t.Errorf("once stopped got %+v, or a file changed", status)
	}
	spec = script(4, `[ <x> = 4 ] || sleep 100; echo score=<x>`)
	spec.Goal, spec.Parallel = new(4.0), 2
	want, _ := run(t, spec, Options{Dir: dir})
	res, _, err = Status(dir)
	check(t, err)
	if res.Ending != experiment.GoalReached || story(res) != story(want) || res.Makespan != want.Makespan {
		t.Errorf("once ended got %+v, want %+v", res, want)
	}
}

func TestStatusOfVersion1StateAndOfNone(t *testing.T) {
	res, status, err := Status("testdata/v1")
	check(t, err)
	if res.Algorithm != "pbt" || res.Best.Value != 32 || status.Active || states(status)[5] != experiment.Interrupted {
		t.Errorf("got %+v and %+v", res, status)
	}
	if _, _, err := Status("testdata"); !input.IsBad(err) {
		t.Errorf("a directory with no journal gave %v", err)
	}
}

func TestLastLinesAreWhatATerminalShowed(t *testing.T) {
	dir := t.TempDir()
	log := strings.Repeat("old\n", math.MaxUint16) + "10%\r100%\r\n\n\x1b[31m\tred\x1b[0m\n" + strings.Repeat("é", 999)
	check(t, os.WriteFile(filepath.Join(dir, logFile), []byte(log), 0o600))
	root, err := os.OpenRoot(dir)
	check(t, err)
	want := append(slices.Repeat([]string{"old"}, 9), "100%", "    red", strings.Repeat("é", 300)+"…")
	if got := lastLines(root, logFile); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	check(t, root.Close())
}
