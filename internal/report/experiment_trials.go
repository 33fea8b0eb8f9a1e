package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// trialsOf returns nothing for a result that was read back from JSON.
func trialsOf(r *experiment.Result) []experiment.TrialDetail {
	if r.History == nil {
		return nil
	}
	return slices.Collect(r.History)
}

func only(trials []experiment.TrialDetail, keep func(experiment.TrialDetail) bool) (kept []experiment.TrialDetail) {
	for _, t := range trials {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

func isOpen(t experiment.TrialDetail) bool {
	return t.State == tune.Running || t.State == experiment.Interrupted
}

func isScored(t experiment.TrialDetail) bool { return t.Value != nil && !isOpen(t) }

// isScoreless is true of a trial that failed, or whose reports were not numbers.
func isScoreless(t experiment.TrialDetail) bool {
	return t.Value == nil && !isOpen(t) && t.State != tune.Abandoned
}

func whyScoreless(r *experiment.Result, t experiment.TrialDetail) string {
	if t.State == tune.Failed {
		return cmp.Or(t.Reason, "it failed")
	}
	return fmt.Sprintf("what it reported as %q was not a number", r.Metric)
}

// FirstFailure prints why the first trial with no score has none, and the end of its output.
func FirstFailure(w io.Writer, r *experiment.Result) {
	trials := only(trialsOf(r), isScoreless)
	if len(trials) == 0 {
		return
	}
	t := trials[max(0, slices.IndexFunc(trials, func(t experiment.TrialDetail) bool { return t.State == tune.Failed }))]
	line := fmt.Sprintf("%s has no score: %s. ", t.Name, whyScoreless(r, t))
	if len(t.LastLines) == 0 {
		line += "It printed nothing."
	} else {
		line += "The end of " + t.Log + ":"
	}
	fmt.Fprintf(w, "\n%s\n", Plain(line))
	for _, line := range t.LastLines {
		fmt.Fprintln(w, "  |", Plain(line))
	}
	fmt.Fprintln(w)
}

// statusFinding replaces experimentFinding while an experiment has not ended.
func statusFinding(r *experiment.Result, s *experiment.Status) string {
	state := "is not running"
	if s.Active {
		state = "is running"
	}
	finished := Counted(r.Trials.Finished(), "trial")
	if s.MaxTrials != nil {
		finished = Count(r.Trials.Finished()) + " of " + Counted(*s.MaxTrials, "trial")
	}
	text := fmt.Sprintf("Experiment %s (%s) %s, with %s finished after %s.",
		r.Name, r.Method(), state, finished, Duration(r.Makespan))
	if r.Best == nil {
		return text + " No trial has a score yet."
	}
	return text + fmt.Sprintf(" The best %s so far is %s.", r.Metric, score(r.Best.Value))
}

// statusTables lists the open trials, and the latest that ended with and without a score.
func statusTables(r *experiment.Result, s *experiment.Status) []Table {
	if s == nil {
		return nil
	}
	const maxRows = 10
	latest := func(title string, keep func(experiment.TrialDetail) bool) (string, []experiment.TrialDetail) {
		trials := only(s.Trials, keep)
		slices.SortStableFunc(trials, func(a, b experiment.TrialDetail) int { return cmp.Compare(a.Ended, b.Ended) })
		if len(trials) > maxRows {
			title += fmt.Sprintf(" (the last %d of %s; --json has all)", maxRows, Count(len(trials)))
		}
		return title, trials[max(0, len(trials)-maxRows):]
	}
	title, scored := latest("Finished", isScored)
	finished := trialsTable(title, r, scored)
	title, scoreless := latest("Failed, or with no score", isScoreless)
	failed := Table{Title: title, Header: []string{"trial", "why", "log"}, Names: 3}
	for _, t := range scoreless {
		failed.Add(t.Name, whyScoreless(r, t), t.Log)
	}
	return []Table{openTable(r, s), finished, failed}
}

func openTable(r *experiment.Result, s *experiment.Status) Table {
	title := "Interrupted, and to be run again"
	if s.Active {
		title = "Running, with their latest reports"
	}
	return trialsTable(title, r, only(s.Trials, isOpen))
}

func trialsTable(title string, r *experiment.Result, trials []experiment.TrialDetail) Table {
	table := Table{Title: title, Header: slices.Concat([]string{"trial", r.Metric, "time"}, r.Parameters)}
	for _, t := range trials {
		row := []string{t.Name, "-", Duration(t.Ended - t.Issued)}
		if t.Value != nil {
			row[1] = score(*t.Value)
		}
		if t.State == experiment.Interrupted {
			row[2] = "-"
		}
		for _, name := range r.Parameters {
			row = append(row, t.Parameters[name])
		}
		table.Add(row...)
	}
	return table
}

// checkpointNote says when the best trial's checkpoint may not have its score.
func checkpointNote(r *experiment.Result) string {
	best := r.Best
	switch {
	case best.Checkpoint == "":
		return ""
	case best.Schedule[len(best.Schedule)-1].State == tune.Stopped:
		return fmt.Sprintf("The checkpoint may not score %s: the trial was stopped early, "+
			"and may have trained on or been cut off while saving.", score(best.Value))
	case best.Last != nil:
		return fmt.Sprintf("The checkpoint does not score %s unless the trial keeps its best weights: "+
			"its last report was %s. To rank by that, begin with --set tune.strategy=latest.",
			score(best.Value), score(*best.Last))
	}
	return ""
}
