package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Tuning is the document of `rehearse tune`.
type Tuning struct {
	Schema int `json:"schema"`
	*experiment.Result
	// Cluster is the simulated run as a whole, trials and other jobs alike. It is
	// nil for a real run.
	Cluster *result.Result `json:"cluster,omitempty"`
	// Status is nil unless the experiment was only looked at.
	Status *experiment.Status `json:"status,omitempty"`
}

func (t Tuning) finding() string {
	if t.Status != nil && t.Ending == experiment.NotEnded {
		return statusFinding(t.Result, t.Status)
	}
	return experimentFinding(t.Result)
}

// SimulatedTuning puts a run's experiment first.
func SimulatedTuning(r *result.Result) Tuning {
	rest := *r
	rest.Experiment = nil
	return Tuning{Schema: result.Schema, Result: r.Experiment, Cluster: &rest}
}

// Experiment prints what a tuning run found, and the schedule that it learned.
func Experiment(w io.Writer, t Tuning) {
	fmt.Fprintln(w, Plain(t.finding()))
	writeAll(w, experimentTable(t.Result), bestTable(t.Result), scheduleTable(t.Result))
	writeAll(w, statusTables(t.Result, t.Status)...)
	r := t.Cluster
	if r == nil {
		return
	}
	progressTable(t.Result).Write(w)
	if r.Jobs.Total > t.Trials.Total {
		fmt.Fprintf(w, "\nThe cluster's whole run, with its other jobs, took %s.\n", Duration(r.Makespan))
	}
	writeAll(w, billTable(r), faultsTable(r), waitCausesTable(r))
	writeAll(w, caveats(nil, r.Skipped, r.Notes)...)
}

func score(value float64) string { return strconv.FormatFloat(value, 'g', 5, 64) }

func experimentFinding(r *experiment.Result) string {
	s := fmt.Sprintf("Experiment %s (%s)", r.Name, r.Method())
	if r.Model != "" {
		s = fmt.Sprintf("Simulated experiment %s (%s, on %s scores)", r.Name, r.Method(), r.Model)
	}
	s += fmt.Sprintf(": %s after %s", strings.ReplaceAll(string(r.Ending), "_", " "), Duration(r.Makespan))
	if r.Cost != nil {
		s += " and " + Money(*r.Cost)
	}
	if r.Best == nil {
		return s + ". No trial had a score."
	}
	s += fmt.Sprintf(". The best %s is %s", r.Metric, score(r.Best.Value))
	if r.Goal != nil && r.Reached == 0 {
		s += ", short of the goal of " + score(*r.Goal)
	}
	return s + "."
}

func experimentTable(r *experiment.Result) Table {
	t, n := Table{Names: 2}, r.Trials
	trials := fmt.Sprintf("%s: %s succeeded, %s failed, %s stopped",
		Count(n.Total), Count(n.Succeeded), Count(n.Failed), Count(n.Stopped))
	if n.Total > n.Finished() {
		trials += ", " + Count(n.Total-n.Finished()) + " unfinished"
	}
	t.Add("Trials", trials)
	t.addIf(r.GPUHours.Total > 0, "GPU-hours",
		fmt.Sprintf("%s, of which %s on discarded trials", Number(r.GPUHours.Total), Number(r.GPUHours.Discarded)))
	return t
}

func bestTable(r *experiment.Result) Table {
	if r.Best == nil {
		return Table{}
	}
	t := Table{Title: "Best trial: " + r.Best.Trial, Names: 2, Note: checkpointNote(r)}
	t.Add(r.Metric, score(r.Best.Value))
	for _, name := range slices.Sorted(maps.Keys(r.Best.Metrics)) {
		t.Add(name, score(r.Best.Metrics[name]))
	}
	for _, name := range r.Parameters {
		t.Add(name, r.Best.Parameters[name])
	}
	t.addIf(r.Best.Checkpoint != "", "checkpoint", r.Best.Checkpoint)
	return t
}

// scheduleTable lists the best trial's ancestors. In a long line, a run of equal
// values is shown by its last trial, and then the middle is left out.
func scheduleTable(r *experiment.Result) Table {
	const maxRows = 24
	if r.Best == nil || len(r.Best.Schedule) < 2 {
		return Table{}
	}
	legs := r.Best.Schedule
	header := slices.Concat([]string{"generation", "trial"}, r.Parameters, []string{r.Metric})
	t := Table{Title: "The schedule that was learned", Header: header, Names: 2}
	if legs[len(legs)-1].Move == tune.Promote {
		t.Title = "The best trial's promotions, each trained from scratch"
	}
	first := 0
	for i, leg := range legs {
		if len(legs) > maxRows && i+1 < len(legs) && maps.Equal(leg.Parameters, legs[i+1].Parameters) {
			continue
		}
		row := []string{strconv.Itoa(leg.Generation), leg.Name}
		if first < i {
			row[0] = fmt.Sprintf("%d-%d", legs[first].Generation, leg.Generation)
		}
		for _, name := range r.Parameters {
			row = append(row, leg.Parameters[name])
		}
		value := "-"
		if leg.Value != nil {
			value = score(*leg.Value)
		}
		t.Add(append(row, value)...)
		first = i + 1
	}
	if len(t.Rows) > maxRows {
		t.Title += " (--json has all of it)"
		t.Rows = slices.Replace(t.Rows, maxRows/2, len(t.Rows)-maxRows/2, slices.Repeat([]string{"..."}, len(header)))
	}
	return t
}

// progressTable samples the new best values, always with the first and the last.
func progressTable(r *experiment.Result) Table {
	const maxRows = 8
	t := Table{Title: "Best value so far", Header: []string{"after", r.Metric}}
	if r.GPUHours.Total > 0 {
		t.Header = append(t.Header, "GPU-hours")
	}
	if r.Cost != nil {
		t.Header = append(t.Header, "cost")
	}
	var steps []experiment.Improvement // the last of each instant
	for i, p := range r.Progress {
		if i+1 == len(r.Progress) || p.Seconds < r.Progress[i+1].Seconds {
			steps = append(steps, p)
		}
	}
	n := min(len(steps), maxRows)
	for i := range n {
		p := steps[i*(len(steps)-1)/max(n-1, 1)]
		row := []string{Duration(p.Seconds), score(p.Value)}
		if r.GPUHours.Total > 0 {
			row = append(row, Number(p.GPUHours))
		}
		if p.Dollars != nil {
			row = append(row, Money(*p.Dollars))
		}
		t.Add(row...)
	}
	return t
}
