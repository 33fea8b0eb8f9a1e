//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const childVariable = "REHEARSE_TEST_RUN"

// TestMain lets the test binary stand in for the runner, so that it can be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(childVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	_, err := Run(context.Background(), climb(0),
		Options{Dir: dir, Command: os.Args[1:], Prune: true, Say: func(line string) { fmt.Println(line) }})
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// script returns a grid over x = 1 to n, one at a time, that maximises "score".
func script(n int, text string) experiment.Spec {
	return experiment.Spec{
		Name: "e", Objective: experiment.Metric{Name: "score", Strategy: experiment.Max}, Parallel: 1,
		Search: tune.Config{
			Direction: tune.Maximize, Algorithm: tune.Algorithm{Name: "grid"},
			Parameters: []tune.ParameterSpec{{Name: "x", Kind: tune.Int, Min: "1", Max: fmt.Sprint(n)}},
		},
		Template: experiment.Template{
			Command:      []string{"sh", "-c", strings.ReplaceAll(text, "<x>", "${trialParameters.x}")},
			Placeholders: map[string]experiment.Placeholder{"x": {Parameter: "x"}, "name": {TrialName: true}},
		},
	}
}

// climb adds x to its checkpoint in two steps, so that a checkpoint from an
// interrupted trial is wrong.
func climb(trials int) experiment.Spec {
	s := script(50, `(h=0; [ -f /ckpt/h ] && read h </ckpt/h; echo $((h+1000)) >/ckpt/h; sleep 0.003
		read h </ckpt/h; echo $((h-1000+<x>)) >/ckpt/h; echo score=$((h-1000+<x>))) 2>/dev/null; true`)
	s.Search.Algorithm = tune.Algorithm{Name: "pbt",
		Settings: map[string]string{"n_population": "5", tune.SettingTrialDir: "/ckpt/"}}
	s.MaxTrials = trials
	return s
}

func run(t *testing.T, spec experiment.Spec, o Options) (*experiment.Result, string) {
	t.Helper()
	var said strings.Builder
	o.Say = func(line string) { said.WriteString(line + "\n") }
	if o.Dir == "" {
		o.Dir = testkit.Scratch(t)
	}
	res, err := Run(t.Context(), spec, o)
	check(t, err)
	return res, said.String()
}

// story lists each trial as "x:score" or "x:state".
func story(res *experiment.Result) string {
	var parts []string
	for trial := range res.History {
		part := trial.Parameters["x"] + ":"
		if trial.State != tune.Succeeded {
			part += string(trial.State)
		}
		if trial.Value != nil {
			part += fmt.Sprint(*trial.Value)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestMetricsAndEndings(t *testing.T) {
	toFile := func(s *experiment.Spec) { s.Collector.Path = "/katib/m.log" }
	toJSON := func(s *experiment.Spec) { s.Collector = experiment.Collector{Path: "/katib/m.log", JSON: true} }
	for _, c := range []struct {
		script string
		change func(*experiment.Spec)
		want   string
	}{
		{`echo "a=1 score = .5, score=<x>E0" >&2; printf 'my_score=9\rscore=-1'`, nil, "1:1 2:2 3:3"},
		{`echo score=7; echo score=<x>`, func(s *experiment.Spec) { s.Objective.Strategy = experiment.Latest },
			"1:1 2:2 3:3"},
		{`echo score=2; echo score=<x>`, func(s *experiment.Spec) { s.Objective.Strategy = experiment.Min },
			"1:1 2:2 3:2"},
		{`case <x> in 1) echo score=nan;; 2) echo score=5; exit 1;; esac`, nil, "1: 2:failed 3:failed"},
		{`exit 1`, func(s *experiment.Spec) { s.MaxFailed = 2 }, "1:failed 2:failed"},
		{`echo score=<x>`, func(s *experiment.Spec) { s.Goal = new(2.0) }, "1:1 2:2"},
		{`echo score=<x>`, func(s *experiment.Spec) { s.MaxTrials = 1 }, "1:1"},
		{`[ <x> = 2 ] || sleep 100; echo score=<x>`, func(s *experiment.Spec) { s.Goal, s.Parallel = new(2.0), 2 },
			"1:abandoned 2:2"},
		{`echo score=9; echo score=<x> >/katib/m.log`, toFile, "1:1 2:2 3:3"},
		{`case <x> in 1) echo '{"score":"0.5"}';; 2) echo '{"score":2}';;` +
			` 3) echo '{"score":"3"}'; echo oops;; esac >/katib/m.log`, toJSON, "1:0.5 2:failed 3:failed"},
		{`echo '{score: <x>} score=9'`, func(s *experiment.Spec) {
			s.Collector.Patterns = []*regexp.Regexp{regexp.MustCompile(`{(\w+): (\d+)}`)}
		}, "1:1 2:2 3:3"},
		{`echo score=$((5-<x>)); [ <x> = 1 ] || sleep 100`, func(s *experiment.Spec) { s.Stopping.Name = "asha" },
			"1:4 2:stopped3 3:stopped2"},
		{`echo score=$((5-<x>)); [ <x> != 3 ] || sleep 100`, func(s *experiment.Spec) {
			s.Stopping = tune.Algorithm{Name: "medianstop",
				Settings: map[string]string{"min_trials_required": "2", "start_step": "1"}}
		}, "1:4 2:3 3:stopped2"},
	} {
		spec := script(3, c.script)
		if c.change != nil {
			c.change(&spec)
		}
		if res, said := run(t, spec, Options{}); story(res) != c.want {
			t.Errorf("%s\ngot %s, want %s\n%s", c.script, story(res), c.want, said)
		}
	}
}

func TestValuesNeverBecomeShellSyntax(t *testing.T) {
	dir := testkit.Scratch(t)
	t.Chdir(dir)
	values := []string{"a b", "$(touch made)", "`touch made`", "'; touch made; '", `"; touch made; "`, "*", "", "x\ny",
		"${trialParameters.name}", "/ckpt"}
	const hole, out = "${trialParameters.x}", `"$REHEARSE_CHECKPOINT_DIR"/out`
	for i, command := range [][]string{
		{"sh", "-c", "# it's a comment\nprintf %s " + hole + " >" + out},
		{"env", "sh", "-ec", `printf %s "` + hole + `" >/ckpt/out`},
		{"sh", "-c", "printf %s", "'" + hole + "'", ">/ckpt/out"},
		{"sh", "-c", `printf %s "$1" >` + out, "sh", hole},
		{"printf", "%s", hole, ">", "/ckpt/out"},
		{"printf %s " + hole + " >/ckpt/out"},
	} {
		spec := script(1, "")
		spec.Template.Command = command
		spec.Patient = true
		spec.Search.Parameters = []tune.ParameterSpec{{Name: "x", Kind: tune.Categorical, List: values}}
		spec.Search.Algorithm.Settings = map[string]string{tune.SettingTrialDir: "/ckpt"}
		state := filepath.Join(dir, fmt.Sprint("it's run $", i))
		run(t, spec, Options{Dir: state})
		for k, want := range values {
			got, err := os.ReadFile(filepath.Join(state, "trials", fmt.Sprint("e-", k), "checkpoint", "out"))
			if err != nil || string(got) != want {
				t.Errorf("%q: got %q, %v, want %q", command, got, err, want)
			}
		}
	}
	if _, err := os.Stat("made"); err == nil {
		t.Error("a value was run as a command")
	}
}

func TestOnlyWholePathsAreReplaced(t *testing.T) {
	spec := climb(1)
	spec.Collector.Path = "/ckpt/m.log"
	spec.Template.Command = []string{"train", "--a=/ckpt/", "/ckpt2", "/data/ckpt", "/ckpt/m.log",
		"--lr ${trialParameters.x}"}
	spec.Template.Env = []experiment.Variable{{Name: "OUT", Value: "/ckpt/${trialParameters.name}"}}
	c, err := newCommand(&spec, nil)
	check(t, err)
	args, env := c.fill(filling{name: "e-1", checkpoint: "/C", metrics: "/M", values: map[string]string{"x": "7"}})
	want := []string{"train", "--a=/C/", "/ckpt2", "/data/ckpt", "/M", "--lr", "7"}
	if !slices.Equal(args, want) || env[0] != "OUT=/C/e-1" || env[1] != "KATIB_TRIAL_NAME=e-1" {
		t.Errorf("got %q with %q", args, env)
	}
}

func TestNoTwoTrialsShareAGPU(t *testing.T) {
	t.Chdir(testkit.Scratch(t))
	spec := script(12, `IFS=,; set -e; mkdir $CUDA_VISIBLE_DEVICES; sleep 0.01; rmdir $CUDA_VISIBLE_DEVICES; `+
		`set -- $CUDA_VISIBLE_DEVICES; echo score=$#`)
	spec.Parallel, spec.Template.GPUs = 4, 2
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,8")
	res, said := run(t, spec, Options{})
	if res.Trials.Succeeded != 12 || res.Best.Value != 2 || res.GPUHours.Total == 0 ||
		!strings.Contains(said, "only 2 trials at a time") {
		t.Errorf("got %s\n%s", story(res), said)
	}
}

func TestTheScheduleIsTheBestTrialsAncestry(t *testing.T) {
	res, _ := run(t, climb(30), Options{Prune: true})
	sum := 0.0
	for i, leg := range res.Best.Schedule {
		sum += tune.ParseScore(leg.Parameters["x"])
		if *leg.Value != sum || leg.Generation != i {
			t.Errorf("leg %d is %+v, after strides of %v", i, leg, sum)
		}
	}
	saved, err := os.ReadFile(filepath.Join(res.Best.Checkpoint, "h"))
	if err != nil || tune.ParseScore(string(saved)) != sum || len(res.Best.Schedule) != 6 {
		t.Errorf("the checkpoint holds %q, %v after %d legs", saved, err, len(res.Best.Schedule))
	}
}

func TestAnInterruptStopsChildrenAndTheSameCommandResumes(t *testing.T) {
	dir := testkit.Scratch(t)
	t.Chdir(dir)
	check(t, syscall.Mkfifo("alive", 0o600))
	spec := script(3, `if [ <x> = 2 ] && mkdir once; then sleep 100 >alive & wait; fi; echo score=<x>`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := Run(ctx, spec, Options{Dir: dir, Say: func(string) {}})
		done <- err
	}()
	alive, err := os.Open("alive") // returns once the grandchild has the other end
	check(t, err)
	_, err = Run(t.Context(), spec, Options{Dir: dir, Say: func(string) {}})
	if !input.IsBad(err) || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second runner got %v", err)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, _ = alive.Read(make([]byte, 1)) // returns once the grandchild is dead
	check(t, alive.Close())

	res, said := run(t, spec, Options{Dir: dir})
	if story(res) != "1:1 2:2 3:3" || !strings.Contains(said, "1 trials have finished and 1 were interrupted") ||
		strings.Contains(said, "e-0") {
		t.Errorf("got %s\n%s", story(res), said)
	}
	again, _ := run(t, spec, Options{Dir: dir})
	if !reflect.DeepEqual(again.Best, res.Best) || again.Makespan != res.Makespan {
		t.Errorf("a finished experiment gave %+v, then %+v", res, again)
	}
	_, err = Run(t.Context(), script(4, "true"), Options{Dir: dir, Say: func(string) {}})
	if !input.IsBad(err) || !strings.Contains(err.Error(), "another search space") {
		t.Errorf("a changed experiment got %v", err)
	}
}

func TestKillsLoseNothingAndLeaveNoHalfCopy(t *testing.T) {
	dir, rng := testkit.Scratch(t), rand.New(rand.NewPCG(1, 1))
	announced := map[string]bool{}
	for range 100 {
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+dir), os.Stderr
		out := &firstWrite{seen: make(chan struct{})}
		cmd.Stdout = out
		check(t, cmd.Start())
		<-out.seen // the first note comes just before the state is loaded
		time.Sleep(time.Duration(rng.IntN(30_000)) * time.Microsecond)
		check(t, cmd.Process.Kill())
		if err := cmd.Wait(); !strings.Contains(err.Error(), "killed") {
			t.Fatalf("the runner ended by itself: %v", err)
		}
		for _, m := range regexp.MustCompile(`\] (e-\d+) `).FindAllStringSubmatch(out.text.String(), -1) {
			if announced[m[1]] {
				t.Fatalf("%s finished twice", m[1])
			}
			announced[m[1]] = true
		}
	}
	trials := len(announced) + 110 // each kill may have come between a trial's end and its announcement
	got, _ := run(t, climb(trials), Options{Dir: dir})
	want, _ := run(t, climb(trials), Options{})
	t.Logf("%d trials finished between the kills", len(announced))
	if story(got) != story(want) || got.Trials.Succeeded != trials {
		t.Errorf("got  %s\nwant %s", story(got), story(want))
	}
}

func TestAKilledRunnerLeavesNoGrandchild(t *testing.T) {
	dir := testkit.Scratch(t)
	fifo := filepath.Join(dir, "alive")
	check(t, syscall.Mkfifo(fifo, 0o600))
	cmd := exec.Command(os.Args[0], "sh", "-c", `trap '' TERM; sleep 0.3; sleep 60 >"$0" & wait`, fifo)
	cmd.Env = append(os.Environ(), childVariable+"="+dir)
	check(t, cmd.Start())
	alive, err := os.Open(fifo) // returns once the grandchild has the other end
	check(t, err)
	check(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	gone := make(chan error, 1)
	go func() {
		_, err := io.Copy(io.Discard, alive)
		gone <- errors.Join(err, alive.Close())
	}()
	select {
	case err := <-gone:
		check(t, err)
	case <-time.After(30 * time.Second):
		t.Error("the grandchild is still running")
	}
}

// A limit on the size of files stands in for a disk that is full from the start,
// and a directory in the probe's way for one that fills during a trial.
func TestAFullDiskFailsNoTrial(t *testing.T) {
	dir := testkit.Scratch(t)
	cmd := exec.Command("sh", "-c", `ulimit -f 8; exec "$0"`, os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+dir)
	out, _ := cmd.CombinedOutput()
	_, err := os.Stat(filepath.Join(dir, "trials", "e-0", logFile))
	if err == nil || !strings.Contains(string(out), "file too large") {
		t.Fatalf("the log gave %v, and the runner said\n%s", err, out)
	}
	fills := []string{"sh", "-c", `mkdir "$0"; echo score=-1`, filepath.Join(dir, "rehearse.incoming")}
	_, err = Run(t.Context(), climb(3), Options{Dir: dir, Command: fills, Say: func(string) {}})
	if err == nil || !strings.Contains(err.Error(), "e-0 cannot be trusted") {
		t.Fatalf("got %v", err)
	}
	got, _ := run(t, climb(3), Options{Dir: dir})
	if want, _ := run(t, climb(3), Options{}); story(got) != story(want) {
		t.Errorf("got %s, want %s", story(got), story(want))
	}
}

func TestTrialsCutShortByTheEndRunWhenTheExperimentGoesOn(t *testing.T) {
	o := Options{Dir: testkit.Scratch(t)}
	spec := script(3, `[ <x> = 2 ] || sleep 100; echo score=<x>`)
	spec.Goal, spec.Parallel = new(2.0), 2
	first, _ := run(t, spec, o)
	again, said := run(t, spec, o)
	if story(again) != "1:abandoned 2:2" || again.Makespan != first.Makespan ||
		!strings.Contains(said, "already ended") {
		t.Errorf("the same command gave %s after %v s, not %v\n%s", story(again), again.Makespan, first.Makespan, said)
	}
	for range 2 {
		if res, said := run(t, script(3, `echo score=<x>`), o); story(res) != "1:1 2:2 3:3" {
			t.Errorf("with no goal got %s\n%s", story(res), said)
		}
	}
}

func TestVersion1StateIsResumed(t *testing.T) {
	dir := testkit.Scratch(t)
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	res, said := run(t, climb(6), Options{Dir: dir})
	// The sixth trial was interrupted. It must start again from its parent's 32.
	if want := "7:7 29:29 28:28 32:32 25:25 38:70"; story(res) != want {
		t.Errorf("got %s, want %s\n%s", story(res), want, said)
	}
}

func TestTrialsWithNoJournalAreLeftAlone(t *testing.T) {
	dir := testkit.Scratch(t)
	res, _ := run(t, climb(1), Options{Dir: dir})
	check(t, os.Remove(filepath.Join(dir, "rehearse.jsonl")))
	_, err := Run(t.Context(), climb(1), Options{Dir: dir, Say: func(string) {}})
	if _, gone := os.Stat(filepath.Join(res.Best.Checkpoint, "h")); !input.IsBad(err) || gone != nil {
		t.Errorf("got %v, and for the checkpoint %v", err, gone)
	}
}

type firstWrite struct {
	seen chan struct{}
	text strings.Builder
}

func (w *firstWrite) Write(p []byte) (int, error) {
	if w.text.Len() == 0 {
		close(w.seen)
	}
	return w.text.Write(p)
}

func TestAMissingProgramIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	for want, command := range map[string][]string{
		"cannot be run here":      {"./no-such-program"},
		"unknown trial parameter": {"echo", "${trialParameters.y}"},
	} {
		_, err := Run(t.Context(), script(1, ""), Options{Dir: dir, Command: command})
		if _, absent := os.Stat(dir); !input.IsBad(err) || !strings.Contains(err.Error(), want) || absent == nil {
			t.Errorf("%v gave %v", command, err)
		}
	}
}
