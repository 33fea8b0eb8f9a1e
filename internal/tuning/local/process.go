package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// What the directory of an attempt holds.
const (
	trialsDir     = "trials"
	checkpointDir = "checkpoint"
	logFile       = "log.txt"
	metricsFile   = "metrics.log"
)

const (
	pollEvery = 10 * time.Millisecond
	// killAfter is how long a trial has between being asked to stop and being killed.
	killAfter = 2 * time.Second
)

// attempt is one run of one trial. Each has a directory that no other attempt
// was ever told of, so a process that outlived a killed runner can spoil nothing.
type attempt struct {
	id      tune.ID
	dir     string
	devices []string
	began   time.Time
	stop    context.CancelFunc
	reports []journal.Report
	latest  float64
	stopped bool // by the stopping rule

	// These are set by the attempt's goroutine before its last event.
	took    time.Duration
	err     error
	metrics *collector
}

// event is a value of the objective, or the end of the attempt.
type event struct {
	*attempt
	report journal.Report
	ended  bool
}

// newAttemptDir makes trials/NAME, or NAME.2 and so on after an interruption. It
// keeps the logs of earlier attempts, but not their half-written checkpoints.
func (r *runner) newAttemptDir(name string) (string, error) {
	for n := 1; ; n++ {
		dir := path.Join(trialsDir, name)
		if n > 1 {
			dir += fmt.Sprint(".", n)
		}
		if err := r.store.Root().Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		if err := r.store.Remove(path.Join(dir, checkpointDir)); err != nil {
			return "", err
		}
	}
}

// launch starts a trial whose checkpoint is in place. A process that cannot be
// started is a failed trial, like one that exits badly.
func (r *runner) launch(id tune.ID, dir string) error {
	log, err := r.store.Root().Create(path.Join(dir, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // only the child writes to it

	f := filling{
		name: r.run.Name(id), values: r.run.Search.Space.FormatByName(r.run.Search.Trial(id).Point),
		checkpoint: r.store.Path(path.Join(dir, checkpointDir)), metrics: r.store.Path(path.Join(dir, metricsFile)),
	}
	args, env := r.command.fill(f)
	a := &attempt{id: id, dir: dir, devices: r.devices.take(), began: time.Now()}
	if len(a.devices) > 0 {
		env = append(env, "CUDA_VISIBLE_DEVICES="+strings.Join(a.devices, ","))
	}
	a.metrics = &collector{spec: r.run.Spec, path: f.metrics, others: map[string]journal.Score{}}
	if r.run.Spec.Collector.Path == "" {
		a.metrics.path = r.store.Path(path.Join(dir, logFile))
	}
	a.metrics.report = func(value float64) {
		report := journal.Report{After: span(time.Since(a.began)), Score: journal.Score(value)}
		r.events <- event{attempt: a, report: report}
	}

	var ctx context.Context
	ctx, a.stop = context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// Output goes straight to the file: a pipe would be held open by any process
	// that the trial leaves behind. Python must not sit on its metrics meanwhile.
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(append([]string{"PYTHONUNBUFFERED=1"}, os.Environ()...), env...)
	cmd.WaitDelay = killAfter
	isolate(cmd)
	a.err = cmd.Start()
	if a.err == nil {
		r.warden.add(cmd)
	}
	r.attempts[id] = a
	go func() {
		if a.err == nil {
			a.follow(cmd, r.warden)
		}
		r.events <- event{attempt: a, ended: true}
	}()
	return nil
}

func (a *attempt) follow(cmd *exec.Cmd, w *warden) {
	exited := make(chan error)
	go func() {
		err := cmd.Wait()
		w.finish(cmd)
		exited <- err
	}()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			a.metrics.poll()
		case a.err = <-exited:
			a.metrics.poll()
			a.metrics.flush()
			a.took = time.Since(a.began)
			return
		}
	}
}

// whyFailed explains an attempt that was judged to have failed.
func (a *attempt) whyFailed() string {
	switch name := a.metrics.spec.Objective.Name; {
	case a.err != nil:
		return a.err.Error()
	case a.metrics.fault != nil:
		return a.metrics.fault.Error()
	case a.metrics.unquoted:
		return fmt.Sprintf("it wrote %q as a JSON number, and Katib reads only strings", name)
	default:
		return fmt.Sprintf("it never reported %q", name)
	}
}

func span(d time.Duration) model.Time { return model.Time(d.Microseconds()) }
