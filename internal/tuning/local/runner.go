// Package local runs an experiment's trials as processes on this machine.
package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"time"

	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Options say where and how to run.
type Options struct {
	// Dir holds the state. A run that finds state there carries on from it.
	Dir string
	// Command replaces the template's, if it is not empty.
	Command []string
	// GPUs lists the devices to deal out, each as often as trials may share it. Empty means the machine's.
	GPUs []string
	// Prune removes the checkpoints that no trial can need any more.
	Prune bool
	// Say receives progress and warnings, a line at a time.
	Say func(line string)
}

// runner belongs to one goroutine. Attempts reach it through events.
type runner struct {
	Options
	ledger
	store   *store.Store
	command *command
	devices devices

	attempts    map[tune.ID]*attempt
	events      chan event
	warden      *warden
	interrupted []tune.ID // by an earlier run, and not yet started again

	began  time.Time // when the experiment's clock stood at before
	news   bool      // that the bulletin lacks
	warned bool      // that Katib would read a report otherwise
}

// Run runs the experiment to its end. If ctx ends first, it stops the trials and
// returns ctx's error; they are run again when the experiment is resumed.
func Run(ctx context.Context, spec experiment.Spec, o Options) (*experiment.Result, error) {
	r := &runner{Options: o, events: make(chan event), attempts: map[tune.ID]*attempt{}}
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
	var err error
	r.warden, err = startWarden()
	if err != nil {
		r.sayf("warning: trials will outlive this process if it is killed: %v", err)
	}
	defer r.warden.close()
	r.post()
	err = r.loop(ctx)
	stopped := r.stopAll()
	if err != nil {
		r.Say("The finished trials are saved. The same command resumes.")
		return nil, err
	}
	r.abandon(stopped)
	if err := r.store.Commit(); err != nil {
		return nil, err
	}
	r.post()
	return r.result(r.store.Root(), r.lastEnd), nil
}

// abandon closes the books of the trials that the experiment's end left unfinished.
func (r *runner) abandon(stopped map[tune.ID]*attempt) {
	for id := range tune.ID(r.run.Search.Len()) {
		switch a := stopped[id]; {
		case r.run.Search.Trial(id).State != tune.Running:
		case a == nil && r.cutShort[id] != nil:
			r.finish(r.cutShort[id])
		default:
			e := r.ended(id, experiment.Abandoned(), a)
			e.Reason = string(r.run.Ending())
			r.record(e)
		}
	}
}

func (r *runner) loop(ctx context.Context) error {
	const heartbeat = 30 * time.Second
	quiet := time.NewTicker(heartbeat)
	defer quiet.Stop()
	posting := time.NewTicker(bulletinEvery)
	defer posting.Stop()
	var timeUp <-chan time.Time
	if limit := r.run.Spec.MaxTime; limit > 0 {
		timeUp = time.After(duration(limit - r.now()))
	}
	for r.run.Ending() == experiment.NotEnded {
		if err := r.fillSlots(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-quiet.C:
			r.sayRunning()
		case <-posting.C:
			if r.news {
				r.post()
			}
		case <-timeUp:
			r.run.Elapse(max(r.now(), r.run.Spec.MaxTime))
		case e := <-r.events:
			r.news = true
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
		dir, err := r.newAttemptDir(r.run.Name(id), again)
		if err != nil {
			return err
		}
		if again {
			err = r.store.Refill(r.run.Search, id, r.checkpoint, path.Join(dir, checkpointDir))
		} else {
			err = r.breed(id, dir)
		}
		if err == nil {
			err = r.store.CheckRoom() // better now than after hours of training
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
	added := &journal.Added{Name: r.run.Name(id), Values: r.run.Search.Space.Format(p.Point), Proposal: p, At: r.now()}
	r.store.Append(journal.Entry{Added: added})
	r.add(added)
	return r.store.Commit()
}

func (r *runner) takeReport(e event) {
	if e.stopped {
		return
	}
	e.keep(e.report)
	e.latest = float64(e.report.Score)
	e.stopped = r.run.Report(e.id, e.latest)
	if e.stopped {
		e.stop()
	}
}

func (r *runner) takeEnd(ctx context.Context, a *attempt) error {
	r.release(a)
	// A shutdown signals every process, and a trial may answer with any exit code.
	if err := ctx.Err(); err != nil {
		return err
	}
	// On a full disk a trial may have lost its last reports or half its checkpoint.
	if err := r.store.CheckRoom(); err != nil {
		return fmt.Errorf("the result of %s cannot be trusted, so it will be run again: %w", r.run.Name(a.id), err)
	}
	saved := r.store.HasFiles(path.Join(a.dir, checkpointDir))
	r.takeRereading(a)
	o := r.run.Judge(a.id, a.err == nil && a.metrics.fault == nil, saved)
	e := r.ended(a.id, o, a)
	e.Reports, e.Metrics = a.reports, a.metrics.others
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

// takeRereading scores a trial by its whole file, if that had to be read again.
func (r *runner) takeRereading(a *attempt) {
	if a.metrics.misread != "" && !r.warned {
		r.warned = true
		r.Say("warning: " + a.metrics.misread)
	}
	whole := a.rereading
	if whole == nil || a.stopped {
		return
	}
	a.metrics = whole
	if whole.reports == 0 {
		whole.fault = cmp.Or(whole.fault, a.neverReported())
		return
	}
	r.run.Rescore(a.id, whole.score)
	if len(a.reports) == 0 || a.latest != whole.latest && !math.IsNaN(whole.latest) {
		a.keep(journal.Report{After: span(a.took), Score: journal.Score(whole.latest)})
	}
}

// ended describes a trial that ends now. Its attempt is nil if this run never started it.
func (r *runner) ended(id tune.ID, o tune.Outcome, a *attempt) *journal.Ended {
	e := &journal.Ended{ID: id, State: o.State, Score: journal.Score(o.Score), Checkpoint: o.Checkpoint, At: r.now()}
	if a != nil {
		e.Dir = a.dir
		e.Took, e.GPUs, e.Share = span(a.took), len(a.seat.gpus), a.seat.share
	}
	return e
}

func (r *runner) release(a *attempt) {
	a.stop()
	delete(r.attempts, a.id)
	r.devices.give(a.seat)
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
		e := <-r.events
		if e.ended {
			r.release(e.attempt)
		}
	}
	return stopped
}

func (r *runner) sayf(format string, args ...any) { r.Say(fmt.Sprintf(format, args...)) }
