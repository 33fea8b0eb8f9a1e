package local

import (
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"path/filepath"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// ledger is what follows from a journal. It writes nothing, so the runner and an onlooker share it.
type ledger struct {
	run *experiment.Run
	// cutShort holds the trials that were running when an earlier run ended the
	// experiment. They count as interrupted if its limits have since been raised.
	cutShort map[tune.ID]*journal.Ended
	finished []finished

	// The experiment's clock stands still between runs.
	before   model.Time
	lastEnd  model.Time
	gpuHours float64
}

// finished is what is kept of a trial's last attempt.
type finished struct {
	dir     string
	metrics map[string]journal.Score
	last    float64 // report, or NaN
	pruned  bool
}

func newLedger(spec *experiment.Spec) (ledger, error) {
	run, err := experiment.New(spec)
	return ledger{run: run, cutShort: map[tune.ID]*journal.Ended{}}, err
}

func (l *ledger) replay(e journal.Entry) {
	switch {
	case e.Added != nil:
		l.add(e.Added)
		l.before = max(l.before, e.Added.At)
	case e.LostCheckpoint != nil:
		l.run.Search.LoseCheckpoint(*e.LostCheckpoint)
	case e.Ended.State == tune.Abandoned:
		l.cutShort[e.Ended.ID] = e.Ended
		l.before = max(l.before, e.Ended.At)
		l.run.Elapse(e.Ended.At)
	case l.run.Search.Trial(e.Ended.ID).State == tune.Running:
		for _, report := range e.Ended.Reports {
			l.run.Report(e.Ended.ID, float64(report.Score))
		}
		l.finish(e.Ended)
		l.before = max(l.before, e.Ended.At)
	}
}

func (l *ledger) add(a *journal.Added) {
	l.finished = append(l.finished, finished{})
	l.run.Add(a.Proposal, a.At)
}

func (l *ledger) finish(e *journal.Ended) {
	held := float64(e.GPUs)
	if e.Share > 0 {
		held = e.Share.Float()
	}
	hours := e.Took.Hours() * held
	l.gpuHours += hours
	l.lastEnd = max(l.lastEnd, e.At)
	f := finished{dir: e.Dir, metrics: e.Metrics, last: math.NaN()}
	if len(e.Reports) > 0 {
		f.last = float64(e.Reports[len(e.Reports)-1].Score)
	}
	l.finished[e.ID] = f
	if e.State == tune.Failed {
		l.run.Explain(e.ID, e.Reason)
	}
	l.run.Finish(e.ID, e.Outcome(), hours, experiment.Spent{Time: e.At, GPUHours: l.gpuHours})
}

func (l *ledger) checkpoint(id tune.ID) string { return path.Join(l.finished[id].dir, checkpointDir) }

// result reads the logs and checkpoints under root, whose name is absolute.
func (l *ledger) result(root *os.Root, length model.Time) *experiment.Result {
	res := l.run.Result(length, nil)
	res.History = l.withLogs(root, res.History)
	best := l.run.Search.Best()
	if best == tune.None {
		return res
	}
	f := &l.finished[best]
	saved, _ := fs.ReadDir(root.FS(), l.checkpoint(best)) // one that cannot be read is of no use
	if len(saved) > 0 {
		res.Best.Checkpoint = filepath.Join(root.Name(), l.checkpoint(best))
	}
	if len(saved) > 0 && !math.IsNaN(f.last) && f.last != res.Best.Value {
		res.Best.Last = new(f.last)
	}
	res.Best.Metrics = map[string]float64{}
	for name, value := range f.metrics {
		if !math.IsNaN(float64(value)) {
			res.Best.Metrics[name] = float64(value)
		}
	}
	return res
}

// withLogs adds each trial's log to a history, and the last lines of the first that have no score.
func (l *ledger) withLogs(root *os.Root, history iter.Seq[experiment.TrialDetail]) iter.Seq[experiment.TrialDetail] {
	const maxTails = 500
	tails := map[int][]string{}
	for id, f := range l.finished {
		t := l.run.Search.Trial(tune.ID(id))
		if t.Finished() && !t.Scored() && len(tails) < maxTails {
			tails[id] = lastLines(root, path.Join(f.dir, logFile))
		}
	}
	dir := root.Name()
	return func(yield func(experiment.TrialDetail) bool) {
		id := 0
		for t := range history {
			if attempt := l.finished[id].dir; attempt != "" {
				t.Log = filepath.Join(dir, attempt, logFile)
			}
			t.LastLines = tails[id]
			if !yield(t) {
				return
			}
			id++
		}
	}
}
