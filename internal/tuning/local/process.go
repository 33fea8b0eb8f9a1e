package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/process"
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
	seat    seat
	began   time.Time
	stop    context.CancelFunc
	reports []journal.Report
	latest  float64
	stopped bool // by the stopping rule

	// These are set by the attempt's goroutine before its last event.
	took    time.Duration
	err     error
	metrics *collector
	// rereading is nil unless the file's final reports may differ from those that were followed.
	rereading *collector
}

// keep records a report. A trial's entry in the journal is bounded, but always has the last.
func (a *attempt) keep(report journal.Report) {
	const maxStoredReports = 10_000
	if len(a.reports) == maxStoredReports {
		a.reports = a.reports[:maxStoredReports-1]
	}
	a.reports = append(a.reports, report)
}

// event is a value of the objective, or the end of the attempt.
type event struct {
	*attempt
	report journal.Report
	ended  bool
}

// newAttemptDir makes trials/NAME, or NAME.2 and so on if that is taken. After an interruption
// it removes the last attempt's half-written checkpoint, and no other: those before
// it may be of finished trials, in a journal that was set aside.
func (r *runner) newAttemptDir(name string, interrupted bool) (string, error) {
	last, dir := "", path.Join(trialsDir, name)
	for n := 2; r.exists(dir); n++ {
		last = dir
		dir = path.Join(trialsDir, fmt.Sprint(name, ".", n))
	}
	if interrupted && last != "" {
		if err := r.store.Remove(path.Join(last, checkpointDir)); err != nil {
			return "", err
		}
	}
	return dir, r.store.Root().Mkdir(dir, 0o777)
}

func (r *runner) exists(name string) bool {
	_, err := r.store.Root().Lstat(name)
	return err == nil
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
	a := &attempt{id: id, dir: dir, seat: r.devices.take(), began: time.Now()}
	if len(a.seat.gpus) > 0 {
		env = append(env, "CUDA_VISIBLE_DEVICES="+strings.Join(a.seat.gpus, ","))
	}
	a.metrics = newCollector(r.run.Spec, f.metrics)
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
	process.Isolate(cmd)
	a.err = cmd.Start()
	if a.err == nil {
		r.warden.add(cmd)
	}
	r.attempts[id] = a
	r.news = true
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
	template := &a.metrics.spec.Template
	var deadline <-chan time.Time
	if template.Deadline > 0 {
		deadline = time.After(duration(template.Deadline))
	}
	var overdue error
	for {
		select {
		case <-ticker.C:
			a.metrics.poll()
		case <-deadline:
			overdue = errors.New(template.Overdue())
			a.stop()
		case err := <-exited:
			a.err = cmp.Or(overdue, err)
			a.rereading = a.metrics.finish()
			a.took = time.Since(a.began)
			return
		}
	}
}

// whyFailed explains an attempt that was judged to have failed.
func (a *attempt) whyFailed() string {
	return cmp.Or(a.err, a.metrics.fault, a.neverReported()).Error()
}

func (a *attempt) neverReported() error {
	switch name := a.metrics.spec.Objective.Name; {
	case a.metrics.unquoted:
		return fmt.Errorf("it wrote %q as a JSON number, and Katib reads only strings", name)
	case len(a.metrics.namesakes) > 0:
		namesakes := slices.Sorted(maps.Keys(a.metrics.namesakes))
		return fmt.Errorf("it never reported %q, only %s", name, strings.Join(namesakes, " and "))
	case a.metrics.spec.Template.Verbatim:
		return fmt.Errorf("it never printed %s=NUMBER", name)
	default:
		return fmt.Errorf("it never reported %q", name)
	}
}

// duration stops at a century, well short of where it would overflow.
func duration(t model.Time) time.Duration {
	const century = 100 * 365 * 24 * model.Hour
	return time.Duration(min(t, century)) * time.Microsecond
}

func span(d time.Duration) model.Time { return model.Time(d.Microseconds()) }
