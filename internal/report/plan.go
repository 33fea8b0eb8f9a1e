package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
)

// Answer prints the winner of a plan, its saving, the frontier and its command.
func Answer(w io.Writer, a *study.Answer) {
	if warning := presentWarning(a); warning != "" {
		fmt.Fprintln(w, Plain(warning))
	}
	fmt.Fprintln(w, Plain(answerFinding(a)))
	writeLines(w, answerDoubts(a))
	if warning := answerWarning(a); warning != "" {
		fmt.Fprintln(w, Plain(warning))
	}
	writeLines(w, answerBasis(a))
	writeAll(w, checksTable(a), winnersTable(a), frontierTable(a), buyingTable(a.Winner().Result))
	fmt.Fprintf(w, "\nTo repeat it\n  %s\n", Plain(a.Command))
	if a.Manifests != "" {
		fmt.Fprintf(w, "\n%s\n", manifestsTitle)
		for line := range strings.SplitSeq(strings.TrimSpace(a.Manifests), "\n") {
			fmt.Fprintf(w, "  %s\n", Plain(line))
		}
	}
	writeAll(w, caveats(nil, a.Winner().Result.Skipped, answerNotes(a))...)
}

const manifestsTitle = "To apply it"

// Figure writes the value of any key of a result in the unit that suits it.
func Figure(key string, value float64) string {
	switch result.QuantityOf(key).Unit {
	case result.Seconds:
		return Duration(value)
	case result.Dollars:
		if key == study.YearKey {
			return Money(value) + " a year"
		}
		return Money(value)
	case result.GPUHours:
		return Number(value) + " GPU-hours"
	case result.NodeHours:
		return Number(value) + " node-hours"
	case result.Fraction:
		return Percent(value)
	}
	return Number(value)
}

// answerFinding gives the winner and its saving, or says that there is none.
func answerFinding(a *study.Answer) string {
	c := a.Winner()
	name := study.Marked(study.Label(a.Axes, c.Settings), c.Result)
	choice := fmt.Sprintf("%s, at %s", name, Figure(a.Minimised, c.Objective))
	if jobs := c.Result.Jobs; jobs.NotRun() > 0 {
		choice += fmt.Sprintf(", with %s of %s not run", Count(jobs.NotRun()), Counted(jobs.Total, "job"))
	}
	if a.Best == nil {
		return "Nothing that was tried meets the requirements. The nearest is " + choice + "."
	}
	s := "The cheapest that meets the requirements is " + choice + "."
	if len(a.Ties) > 0 {
		var names []string
		for _, tie := range a.Ties {
			names = append(names, study.Label(a.Axes, tie))
		}
		s += " It ties with " + someOf(names, "; ") + "."
	}
	if a.Saving == nil {
		return s
	}
	share := ""
	if a.Present.Objective > 0 {
		share = " (" + Percent(math.Abs(*a.Saving)/a.Present.Objective) + ")"
	}
	switch {
	case *a.Saving > 0:
		s += fmt.Sprintf(" That saves %s%s against the present settings", Figure(a.Minimised, *a.Saving), share)
	case *a.Saving < 0:
		s += fmt.Sprintf(" That is %s%s more than the present settings", Figure(a.Minimised, -*a.Saving), share)
	default:
		s += " That is the same as the present settings"
	}
	if !a.Present.Qualifies() {
		s += ", which do not meet them"
	}
	return s + "."
}

// answerBasis says what the present settings are, what the cost covers, and how far the search went.
func answerBasis(a *study.Answer) (lines []string) {
	if a.Present != nil && len(a.Today) > 0 {
		lines = append(lines, "The present settings are "+study.Label(a.Axes, a.Today)+".")
	}
	res := a.Winner().Result
	if a.Minimised == study.CostKey && res.NodeHours > 0 {
		lines = append(lines, costPeriod(a.Winner()))
	}
	lines = append(lines, windowWords(res)...)
	if len(a.Seeds) == 1 && len(res.Random) > 0 {
		lines = append(lines, "The answer may be the luck of one seed, which decides "+
			strings.Join(res.Random, " and ")+"; --seeds 1-5 would tell.")
	}
	return append(lines, searchWords(a))
}

func costPeriod(c *study.Candidate) string {
	r := c.Result
	s := "The cost is of the " + Duration(r.Makespan) + " that the workload takes"
	if r.Window != nil {
		s = "The cost is of the " + Duration(r.Window.To-r.Window.From) + " that are measured"
	}
	return s + "; a year of such demand would cost " + Money(c.Mean(study.YearKey)) + "."
}

// presentWarning is empty unless the present settings are far from the record.
func presentWarning(a *study.Answer) string {
	if a.Present == nil {
		return ""
	}
	return recordWarning("the baseline, with the present settings,", a.Present.Result)
}

func searchWords(a *study.Answer) string {
	s := fmt.Sprintf("Tried all %s", Counted(a.Tried, "candidate"))
	if float64(a.Tried) < a.Space {
		s = fmt.Sprintf("Tried %s of %.0f candidates, so a better one may exist (--budget)", Count(a.Tried), a.Space)
	}
	if len(a.Seeds) > 1 {
		s += fmt.Sprintf("; a requirement counts as met if its whole 95%% interval over %d seeds does", len(a.Seeds))
	}
	return s + "."
}

func winnerName(a *study.Answer) string {
	if a.Best == nil {
		return "nearest"
	}
	return "best"
}

// checksTable sets the winner and the present settings against each requirement.
func checksTable(a *study.Answer) Table {
	shown, checks := []*study.Candidate{a.Winner()}, Table{Header: []string{"", winnerName(a)}}
	if a.Present != nil {
		shown, checks.Header = append(shown, a.Present), append(checks.Header, "present")
	}
	row := func(name string, cell func(*study.Candidate) string) {
		cells := []string{name}
		for _, c := range shown {
			cells = append(cells, cell(c))
		}
		checks.Add(cells...)
	}
	row(a.Minimised, func(c *study.Candidate) string { return Figure(a.Minimised, c.Objective) })
	if a.Minimised == study.CostKey && showsYear(a.Winner().Result) {
		row(study.YearKey, func(c *study.Candidate) string { return Money(c.Mean(study.YearKey)) })
	}
	for i, r := range a.Requirements {
		row(r.Text, func(c *study.Candidate) string { return checkWords(r.Key, c.Checks[i]) })
	}
	if slices.ContainsFunc(shown, func(c *study.Candidate) bool { return c.Result.Jobs.NotRun() > 0 }) {
		row("jobs that do not run", func(c *study.Candidate) string { return Count(c.Result.Jobs.NotRun()) })
	}
	return checks
}

func checkWords(key string, c study.Check) string {
	if c.Value == nil {
		return "not in every run: missed"
	}
	s := Figure(key, c.Value.Mean)
	if c.Value.Margin > 0 {
		s += " ± " + Figure(key, c.Value.Margin)
	}
	return s + ": " + verdicts[c.Met]
}

var verdicts = map[bool]string{true: "met", false: "missed"}

// frontierTable lists the part of the frontier around the first point that qualifies.
func frontierTable(a *study.Answer) Table {
	const most = 14
	t := Table{Title: "Frontier: nothing tried is both cheaper and better",
		Header: []string{"", a.Minimised, a.FrontierKey, "requirements"}}
	points := a.Frontier
	if len(points) > most {
		centre := slices.IndexFunc(points, func(p study.Point) bool { return p.Qualifies })
		if centre < 0 {
			centre = len(points)
		}
		first := min(max(0, centre-most/2), len(points)-most)
		t.Title += fmt.Sprintf(" (%d of its %d points)", most, len(points))
		points = points[first : first+most]
	}
	for _, p := range points {
		label := study.Label(a.Axes, p.Settings)
		t.addCells(textCell(label), figureCell(a.Minimised, p.Objective), figureCell(a.FrontierKey, p.Figure),
			textCell(verdicts[p.Qualifies]))
	}
	return t
}

func figureCell(key string, value float64) tableCell {
	if result.QuantityOf(key).Unit == result.Seconds {
		return spanCell(value)
	}
	return textCell(Figure(key, value))
}

func answerNotes(a *study.Answer) []string {
	notes := slices.Clone(a.Notes)
	switch a.Minimised {
	case "capacity_gpu_hours", "node_hours":
		notes = append(notes, "Capacity is minimised in place of dollars; "+
			"for those, give every node type a price (nodes.NAME.price).")
		fallthrough
	case study.CostKey:
		if a.Winner().Result.Window == nil {
			notes = append(notes,
				"Nodes count until the last job ends, so a cluster that is too small can come out dearer.")
		}
	}
	if !slices.ContainsFunc(a.Requirements, study.Requirement.CountsJobs) {
		notes = append(notes, "A candidate that runs fewer jobs than another, or than the present settings, "+
			"does not qualify, unless a requirement on jobs.* allows it.")
	}
	return notes
}
