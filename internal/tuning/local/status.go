package local

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Status reads how the experiment in a directory stands. It writes nothing, and a runner may be at work there.
func Status(dir string) (*experiment.Result, *experiment.Status, error) {
	root, err := openRoot(dir)
	if err != nil {
		return nil, nil, noExperiment(dir, err)
	}
	defer func() { _ = root.Close() }()
	// In this order, a runner that ends meanwhile is never taken to have been interrupted.
	status := &experiment.Status{Active: store.InUse(root)}
	b := readBulletin(root)
	l, err := readLedger(root, dir, b)
	if err != nil {
		return nil, nil, err
	}
	if b.Ending != experiment.NotEnded {
		l.closeCutShort()
	}
	now := max(l.before, l.lastEnd)
	if status.Active && b.Ending == experiment.NotEnded && !b.Written.IsZero() {
		now = max(now, b.At+span(time.Since(b.Written)))
	}
	res := l.result(root, now)
	if b.Ending != experiment.NotEnded {
		res.Ending = b.Ending
	}
	if b.MaxTrials > 0 {
		status.MaxTrials = &b.MaxTrials
	}
	status.Trials = slices.AppendSeq([]experiment.TrialDetail{}, res.History)
	for id := range status.Trials {
		if t := &status.Trials[id]; t.State == tune.Running {
			describeOpen(t, b.Running[tune.ID(id)], root.Name(), status.Active, now)
		}
	}
	return res, status, nil
}

// describeOpen completes the record of a trial that has no end in the journal. u is zero if the bulletin lacks it.
func describeOpen(t *experiment.TrialDetail, u underway, dir string, active bool, now model.Time) {
	t.Ended = now.Seconds()
	if !active {
		t.State = experiment.Interrupted
	}
	if u.Dir == "" {
		return
	}
	t.Log = filepath.Join(dir, u.Dir, logFile)
	t.Issued = min(u.Began, now).Seconds()
	if !math.IsNaN(float64(u.Latest)) {
		t.Value = new(float64(u.Latest))
	}
}

func openRoot(dir string) (*os.Root, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func noExperiment(dir string, err error) error {
	fault := input.Errorf("no experiment has been run in this directory")
	if !errors.Is(err, fs.ErrNotExist) {
		fault = input.Errorf("cannot read the directory: %v", err)
	}
	return fault.At(dir, 0).Fix("give the one that holds its %s", journal.FileName)
}

func readLedger(root *os.Root, dir string, b bulletin) (*ledger, error) {
	f, err := root.Open(journal.FileName)
	if err != nil {
		return nil, noExperiment(dir, err)
	}
	defer func() { _ = f.Close() }()
	name := filepath.Join(dir, journal.FileName)
	entries, err := journal.NewReader(name, f)
	if err != nil {
		return nil, err
	}
	h := entries.Header
	if h == nil {
		return nil, noExperiment(dir, fs.ErrNotExist)
	}
	l, err := newLedger(&experiment.Spec{
		Name: h.Name, File: name, Search: h.Search, Goal: b.Goal, MaxTrials: b.MaxTrials,
		Objective: experiment.Metric{Name: h.Metric, Strategy: experiment.Strategy(h.Strategy)},
	})
	if err != nil {
		return nil, err
	}
	// The rule is only named. Its verdicts are in the journal.
	l.run.Spec.Stopping.Name = b.Stopping
	return &l, entries.Each(l.replay)
}

// closeCutShort finishes the trials that the experiment's end abandoned.
func (l *ledger) closeCutShort() {
	for id := range tune.ID(l.run.Search.Len()) {
		if l.cutShort[id] != nil && l.run.Search.Trial(id).State == tune.Running {
			l.finish(l.cutShort[id])
		}
	}
}
