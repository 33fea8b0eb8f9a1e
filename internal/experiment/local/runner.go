// Package local runs an experiment's trials as processes on this machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/experiment"
	"github.com/rehearse/rehearse/internal/experiment/store"
	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/parse"
	"github.com/rehearse/rehearse/internal/tune"
)

// Options say where and how to run.
type Options struct {
	// Dir holds the state. A run that finds state there carries on from it.
	Dir string
	// Command replaces the template's, if it is not empty.
	Command []string
	// GPUs lists the devices to deal out. Empty means the machine's.
	GPUs []string
	// Prune removes the checkpoints that no trial can need any more.
	Prune bool
	// Say receives progress and warnings, a line at a time.
	Say func(line string)
}

// mostStoredReports bounds a trial's entry in the journal.
const mostStoredReports = 10_000

// runner belongs to one goroutine. Attempts reach it through events.
type runner struct {
	Options
	run      *experiment.Run
	store    *store.Store
	command  *command
	patterns []*regexp.Regexp
	devices  devices

	attempts    map[tune.ID]*attempt
	events      chan event
	interrupted []tune.ID // by an earlier run, and not yet started again
	finished    []finished

	// The experiment's clock stands still between runs.
	began    time.Time
	before   model.Time
	lastEnd  model.Time
	gpuHours float64
}

// finished is what is kept of a trial's last attempt.
type finished struct {
	dir     string
	metrics map[string]store.Score
	pruned  bool
}

// Run runs the experiment to its end. If ctx ends first, it stops the trials and
// returns ctx's error; they are run again when the experiment is resumed.
func Run(ctx context.Context, spec experiment.Spec, o Options) (*experiment.Result, error) {
	r := &runner{Options: o, patterns: patternsOf(&spec), attempts: map[tune.ID]*attempt{}, events: make(chan event)}
	if err := r.prepare(&spec); err != nil {
		return nil, err
	}
	if err := r.open(); err != nil {
		return nil, err
	}
	defer r.store.Close()
	if err := r.load(); err != nil {
		return nil, err
	}
	err := r.loop(ctx)
	stopped := r.stopAll()
	if err != nil {
		r.Say("The finished trials are saved. The same command resumes.")
		return nil, err
	}
	for id := range tune.ID(r.run.Search.Len()) {
		if r.run.Search.Trial(id).State != tune.Running {
			continue
		}
		e := &store.Ended{ID: id, State: tune.Abandoned, Score: store.Score(math.NaN()), At: r.now(), Reason: string(r.run.Ending())}
		if a := stopped[id]; a != nil {
			e.Dir, e.Took, e.GPUs = a.dir, span(a.took), len(a.devices)
		}
		r.record(e)
	}
	return r.result(), r.store.Commit()
}

// prepare finds what can be known to be wrong before anything is written.
func (r *runner) prepare(spec *experiment.Spec) (err error) {
	if spec.Collector.Fault != nil {
		return spec.Collector.Fault
	}
	if r.run, err = experiment.New(spec); err != nil {
		return err
	}
	if r.command, err = newCommand(spec, r.Command); err != nil {
		return err
	}
	if program := r.command.words[0]; !strings.Contains(program, experiment.PlaceholderPrefix) {
		if _, err := exec.LookPath(program); err != nil {
			return input.Errorf("the trials' program %s cannot be run here", parse.Quote(program)).At(spec.File, 0).
				Fix("install it, give another command after --, or add --simulate")
		}
	}
	if r.devices, err = newDevices(r.GPUs, spec.Template.GPUs); err != nil {
		return err
	}
	r.advise(spec)
	if d := r.devices; d.each > 0 && len(d.free)/d.each < spec.Parallel {
		spec.Parallel = len(d.free) / d.each
		r.sayf("note: There are GPUs for only %d trials at a time.", spec.Parallel)
	}
	return nil
}

func (r *runner) advise(spec *experiment.Spec) {
	for _, note := range slices.Concat(spec.Notes, spec.Template.Notes) {
		r.Say("note: " + note)
	}
	if spec.Template.GPUs > 0 && r.devices.each == 0 {
		r.Say("note: Trials ask for GPUs, but none was found, so none is dealt out. List them with --gpus.")
	}
	if p := spec.Collector.Path; p != "" && !r.command.mentions(p) {
		r.sayf("note: The command does not mention %s. Trials must write their metrics to $REHEARSE_METRICS_FILE.", parse.Quote(p))
	}
	if dir := r.command.trialDir; r.run.Search.Inherits() && (dir == "" || !r.command.mentions(dir)) {
		r.Say("note: The command does not mention suggestion_trial_dir. Trials must keep their checkpoints in $REHEARSE_CHECKPOINT_DIR.")
	}
	if r.run.Search.Inherits() && spec.Objective.Strategy != experiment.Latest {
		r.sayf("note: Trials are ranked by their %s report. For PBT, the strategy latest is the score of the saved weights.", spec.Objective.Strategy)
	}
	if spec.MaxTrials == 0 && r.run.Search.Size() == math.MaxInt {
		r.Say("note: There is no maxTrialCount, so the experiment may run until it is interrupted.")
	}
}

func (r *runner) open() error {
	dir, err := filepath.Abs(r.Dir)
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, trialsDir), 0o777)
	}
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return input.Errorf("cannot use the directory: %v", err).Fix("give another with --dir")
	}
	if r.store, err = store.Open(root); errors.Is(err, store.ErrBusy) {
		return input.Errorf("another run is using this directory").At(r.Dir, 0).Fix("wait for it, or give another with --dir")
	} else if err != nil {
		return err
	}
	r.store.Warn = func(text string) { r.Say("warning: " + text) }
	return nil
}

func (r *runner) load() error {
	spec := r.run.Spec
	header := store.Header{Name: spec.Name, Metric: spec.Objective.Name, Strategy: string(spec.Objective.Strategy), Search: spec.Search, Prefix: spec.Name + "-"}
	found, err := r.store.Load(func(old *store.Header) error {
		if what := old.Differs(&header); what != "" {
			return input.Errorf("this directory holds an experiment with another %s", what).At(r.Dir, 0).
				Fix("restore that to resume it, or give another --dir")
		}
		return nil
	}, r.replay)
	r.began = time.Now()
	if err != nil {
		return err
	}
	if !found {
		return r.store.Begin(header)
	}
	for id := range tune.ID(r.run.Search.Len()) {
		if r.run.Search.Trial(id).State == tune.Running {
			r.interrupted = append(r.interrupted, id)
		}
	}
	r.sayf("Resuming: %d trials have finished and %d were interrupted.", r.run.Search.Len()-len(r.interrupted), len(r.interrupted))
	return nil
}

func (r *runner) replay(e store.Entry) {
	switch {
	case e.Added != nil:
		r.add(e.Added)
		r.before = max(r.before, e.Added.At)
	case e.LostCheckpoint != nil:
		r.run.Search.LoseCheckpoint(*e.LostCheckpoint)
	case r.run.Search.Trial(e.Ended.ID).State == tune.Running:
		for _, report := range e.Ended.Reports {
			r.run.Report(e.Ended.ID, float64(report.Score))
		}
		r.finish(e.Ended)
		r.before = max(r.before, e.Ended.At)
	}
}

func (r *runner) add(a *store.Added) {
	r.finished = append(r.finished, finished{})
	r.run.Add(a.Proposal(), a.At)
}

func (r *runner) finish(e *store.Ended) {
	hours := e.Took.Hours() * float64(e.GPUs)
	r.gpuHours, r.lastEnd = r.gpuHours+hours, e.At
	r.finished[e.ID] = finished{dir: e.Dir, metrics: e.Metrics}
	r.run.Finish(e.ID, e.Outcome(), hours, experiment.Spent{Time: e.At, GPUHours: r.gpuHours})
}

func (r *runner) record(e *store.Ended) {
	r.store.Append(store.Entry{Ended: e})
	r.finish(e)
}

func (r *runner) now() model.Time { return r.before + span(time.Since(r.began)) }

func (r *runner) checkpoint(id tune.ID) string { return path.Join(r.finished[id].dir, checkpointDir) }

func (r *runner) loop(ctx context.Context) error {
	const heartbeat = 30 * time.Second
	quiet := time.NewTicker(heartbeat)
	defer quiet.Stop()
	for r.run.Ending() == experiment.NotEnded {
		if err := r.fillSlots(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-quiet.C:
			r.sayRunning()
		case e := <-r.events:
			if !e.ended {
				r.takeReport(e)
				continue
			}
			quiet.Reset(heartbeat)
			if err := r.takeEnd(ctx, e.attempt); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) fillSlots(ctx context.Context) error {
	for ctx.Err() == nil && len(r.attempts) < r.run.Spec.Parallel && (len(r.interrupted) > 0 || r.run.Wants()) {
		id, again := tune.ID(r.run.Search.Len()), len(r.interrupted) > 0
		if again {
			id, r.interrupted = r.interrupted[0], r.interrupted[1:]
		}
		dir, err := r.newAttemptDir(r.run.Name(id))
		if err != nil {
			return err
		}
		if again {
			err = r.store.Refill(r.run.Search, id, r.checkpoint, path.Join(dir, checkpointDir))
		} else {
			err = r.breed(id, dir)
		}
		if err == nil {
			err = r.launch(id, dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) breed(id tune.ID, dir string) error {
	p, err := r.store.Breed(r.run.Search, r.checkpoint, path.Join(dir, checkpointDir))
	if err != nil {
		return err
	}
	added := store.NewAdded(r.run.Name(id), r.run.Search.Space, p)
	added.At = r.now()
	r.store.Append(store.Entry{Added: added})
	r.add(added)
	return r.store.Commit()
}

func (r *runner) takeReport(e event) {
	if e.stopped {
		return
	}
	if len(e.reports) < mostStoredReports {
		e.reports = append(e.reports, e.report)
	}
	e.latest = float64(e.report.Score)
	if e.stopped = r.run.Report(e.id, e.latest); e.stopped {
		e.stop()
	}
}

func (r *runner) takeEnd(ctx context.Context, a *attempt) error {
	r.release(a)
	if a.err != nil && ctx.Err() != nil {
		return ctx.Err() // a shutdown that signals every process is not the trial's failure
	}
	saved := r.store.HasCheckpoint(path.Join(a.dir, checkpointDir))
	o := r.run.Judge(a.id, a.err == nil && a.metrics.fault == nil, saved)
	e := &store.Ended{
		ID: a.id, State: o.State, Score: store.Score(o.Score), Checkpoint: o.Checkpoint,
		Dir: a.dir, At: r.now(), Took: span(a.took), GPUs: len(a.devices), Reports: a.reports, Metrics: a.metrics.others,
	}
	if o.State == tune.Failed {
		e.Reason = a.whyFailed()
	}
	r.record(e)
	if err := r.store.Commit(); err != nil {
		return err
	}
	r.sayEnded(e)
	return r.prune()
}

func (r *runner) release(a *attempt) {
	a.stop()
	delete(r.attempts, a.id)
	r.devices.give(a.devices)
}

func (r *runner) prune() error {
	if !r.Prune {
		return nil
	}
	for id, needed := range r.run.Search.Needed() {
		if f := &r.finished[id]; !needed && !f.pruned {
			f.pruned = true
			if err := r.store.Remove(r.checkpoint(tune.ID(id))); err != nil {
				return err
			}
		}
	}
	return nil
}

// stopAll returns when no trial's process is left, with the attempts that it stopped.
func (r *runner) stopAll() map[tune.ID]*attempt {
	stopped := maps.Clone(r.attempts)
	for _, a := range stopped {
		a.stop()
	}
	for len(r.attempts) > 0 {
		if e := <-r.events; e.ended {
			r.release(e.attempt)
		}
	}
	return stopped
}

func (r *runner) result() *experiment.Result {
	res := r.run.Result(r.lastEnd, nil)
	best := r.run.Search.Best()
	if best == tune.None {
		return res
	}
	if r.store.HasCheckpoint(r.checkpoint(best)) {
		res.Best.Checkpoint = r.store.Path(r.checkpoint(best))
	}
	res.Best.Metrics = map[string]float64{}
	for name, value := range r.finished[best].metrics {
		if !math.IsNaN(float64(value)) {
			res.Best.Metrics[name] = float64(value)
		}
	}
	return res
}

func (r *runner) sayf(format string, args ...any) { r.Say(fmt.Sprintf(format, args...)) }
