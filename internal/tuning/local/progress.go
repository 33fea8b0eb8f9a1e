package local

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// sayEnded writes a line such as "[7/40] mnist-6 loss=0.31 (best 0.29) lr=0.01, from mnist-2".
func (r *runner) sayEnded(e *journal.Ended) {
	search := r.run.Search
	t := search.Trial(e.ID)
	var line strings.Builder
	fmt.Fprintf(&line, "[%d", r.run.Counts().Finished())
	if limit := r.run.Spec.MaxTrials; limit > 0 {
		fmt.Fprintf(&line, "/%d", limit)
	}
	fmt.Fprintf(&line, "] %s ", r.run.Name(e.ID))
	if t.State == tune.Failed {
		r.sayf("%sfailed: %s; see %s", &line, e.Reason, filepath.Join(r.Dir, path.Join(e.Dir, logFile)))
		return
	}
	if t.State == tune.Stopped {
		fmt.Fprintf(&line, "stopped at report %d, ", len(e.Reports))
	}
	fmt.Fprintf(&line, "%s=%.6g", r.run.Spec.Objective.Name, t.Score)
	if best := search.Best(); best != tune.None {
		fmt.Fprintf(&line, " (best %.6g)", search.Trial(best).Score)
	}
	for i, value := range search.Space.Format(t.Point) {
		fmt.Fprintf(&line, " %s=%s", search.Space[i].Name, value)
	}
	if t.Parent != tune.None {
		fmt.Fprintf(&line, ", %s from %s", t.Move, r.run.Name(t.Parent))
	}
	r.Say(line.String())
}

// sayRunning shows that long trials are alive.
func (r *runner) sayRunning() {
	for _, id := range slices.Sorted(maps.Keys(r.attempts)) {
		a, news := r.attempts[id], "no report yet"
		if len(a.reports) > 0 {
			news = fmt.Sprintf("%s=%.6g", r.run.Spec.Objective.Name, a.latest)
		}
		r.sayf("%s has run for %v: %s", r.run.Name(id), time.Since(a.began).Round(time.Second), news)
	}
}
