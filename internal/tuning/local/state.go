package local

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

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
	r.store, err = store.Open(root)
	if errors.Is(err, store.ErrBusy) {
		return input.Errorf("another run is using this directory").At(r.Dir, 0).
			Fix("wait for it, or give another with --dir")
	} else if err != nil {
		return err
	}
	r.store.Warn = func(text string) { r.Say("warning: " + text) }
	return nil
}

func (r *runner) load() error {
	spec := r.run.Spec
	header := journal.Header{Name: spec.Name, Prefix: spec.Name + "-", Search: spec.Search,
		Metric: spec.Objective.Name, Strategy: string(spec.Objective.Strategy)}
	found, err := r.store.Load(func(old *journal.Header) error {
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
		// An attempt would clear away the checkpoint of any namesake.
		if r.store.HasFiles(trialsDir) {
			return input.Errorf("this directory has %s but no record of them in %s", trialsDir, journal.FileName).
				At(r.Dir, 0).Fix("move them, or give another --dir")
		}
		return r.store.Begin(header)
	}
	if r.run.Ending() != experiment.NotEnded {
		r.sayf("The experiment in %s has already ended. "+
			"Raise its limits to go on, or give another --dir to start afresh.", r.Dir)
		return nil
	}
	for id := range tune.ID(r.run.Search.Len()) {
		if r.run.Search.Trial(id).State == tune.Running {
			r.interrupted = append(r.interrupted, id)
		}
	}
	r.sayf("Resuming: %d trials have finished and %d were interrupted.",
		r.run.Counts().Finished(), len(r.interrupted))
	return nil
}

func (r *runner) replay(e journal.Entry) {
	switch {
	case e.Added != nil:
		r.add(e.Added)
		r.before = max(r.before, e.Added.At)
	case e.LostCheckpoint != nil:
		r.run.Search.LoseCheckpoint(*e.LostCheckpoint)
	case e.Ended.State == tune.Abandoned:
		r.cutShort[e.Ended.ID] = e.Ended
		r.before = max(r.before, e.Ended.At)
	case r.run.Search.Trial(e.Ended.ID).State == tune.Running:
		for _, report := range e.Ended.Reports {
			r.run.Report(e.Ended.ID, float64(report.Score))
		}
		r.finish(e.Ended)
		r.before = max(r.before, e.Ended.At)
	}
}

func (r *runner) add(a *journal.Added) {
	r.finished = append(r.finished, finished{})
	r.run.Add(a.Proposal, a.At)
}

func (r *runner) finish(e *journal.Ended) {
	hours := e.Took.Hours() * float64(e.GPUs)
	r.gpuHours += hours
	r.lastEnd = max(r.lastEnd, e.At)
	r.finished[e.ID] = finished{dir: e.Dir, metrics: e.Metrics}
	r.run.Finish(e.ID, e.Outcome(), hours, experiment.Spent{Time: e.At, GPUHours: r.gpuHours})
}

func (r *runner) record(e *journal.Ended) {
	r.store.Append(journal.Entry{Ended: e})
	r.finish(e)
}

func (r *runner) now() model.Time { return r.before + span(time.Since(r.began)) }

func (r *runner) checkpoint(id tune.ID) string { return path.Join(r.finished[id].dir, checkpointDir) }
