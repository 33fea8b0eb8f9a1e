package local

import (
	"errors"
	"os"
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

// scorelessJournal keeps the last journal that was set aside because no trial in it had a score.
const scorelessJournal = "rehearse.failed.jsonl"

func (r *runner) load() error {
	spec := r.run.Spec
	header := journal.Header{Name: spec.Name, Prefix: spec.Name + "-", Search: spec.Search,
		Metric: spec.Objective.Name, Strategy: string(spec.Objective.Strategy)}
	if err := r.setAsideScoreless(header); err != nil {
		return err
	}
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
		return r.begin(header)
	}
	if r.run.Search.Len() == 0 {
		return nil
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

func (r *runner) begin(header journal.Header) error {
	// Trials that no journal accounts for are somebody's work, which new ones must not mingle with.
	if !r.exists(scorelessJournal) && r.store.HasFiles(trialsDir) {
		return input.Errorf("this directory has %s but no record of them in %s", trialsDir, journal.FileName).
			At(r.Dir, 0).Fix("move them, or give another --dir")
	}
	return r.store.Begin(header)
}

// setAsideScoreless begins again if no trial has a score. The fault is then likely to have
// been the command's or the experiment's, so the budget is given back and anything may be
// corrected. With no trial finished and nothing corrected, there is no call to. The trials'
// logs and checkpoints stay.
func (r *runner) setAsideScoreless(header journal.Header) error {
	finished, scored := 0, false
	ours := false // the Katib service records no strategy
	changed := ""
	_, err := r.store.Load(func(old *journal.Header) error {
		ours = old.Strategy != ""
		changed = old.Differs(&header)
		return nil
	}, func(e journal.Entry) {
		if e.Ended != nil && e.Ended.State != tune.Abandoned {
			outcome := e.Ended.Outcome()
			finished++
			scored = scored || outcome.Ran() && outcome.Scored()
		}
	})
	if err != nil || !ours || scored || finished == 0 && changed == "" {
		return err
	}
	if err := r.store.KeepCopy(scorelessJournal); err != nil {
		return err
	}
	if finished == 0 {
		r.sayf("Starting again with another %s, since no trial in %s had finished.", changed, r.Dir)
	} else {
		r.sayf("Starting again: no trial had a score, of the %d that finished in %s, so none counts.",
			finished, r.Dir)
	}
	return r.store.Begin(header)
}

func (r *runner) record(e *journal.Ended) {
	r.store.Append(journal.Entry{Ended: e})
	r.finish(e)
}

func (r *runner) now() model.Time { return r.before + span(time.Since(r.began)) }
