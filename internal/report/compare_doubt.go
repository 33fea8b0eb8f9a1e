package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
)

// comparisonWarning is empty unless the baseline is far from the record, and no other row is the cluster on record.
func comparisonWarning(c *study.Comparison) string {
	if rowOnRecord(c) != nil {
		return ""
	}
	return recordWarning("the baseline, "+c.Baseline.Name+",", c.Baseline.Runs[0].Result)
}

// rowOnRecord returns the first row that replays the record unchanged and matches it, or nil.
func rowOnRecord(c *study.Comparison) *study.Row {
	for _, row := range c.Rows {
		if a := row.Runs[0].Result.Recorded; a != nil && a.Agrees && !a.Changed {
			return row
		}
	}
	return nil
}

// comparisonDoubts says how far to trust the finding, and what time it is of.
func comparisonDoubts(c *study.Comparison) []string {
	base, lines := c.Baseline.Runs[0].Result, calibratedDoubts(c)
	if row := rowOnRecord(c); row != nil && lines == nil {
		name, simulated, recorded := row.Runs[0].Result.Recorded.Judged()
		lines = append(lines, fmt.Sprintf("%s matches the record, with a mean %s of %s against a recorded %s.",
			row.Name, name, Duration(simulated), Duration(recorded)))
		if a := base.Recorded; a != nil && !a.Agrees {
			lines[0] += " The baseline, " + c.Baseline.Name + ", does not."
		}
	}
	if c.MadeBy != "" {
		lines = append(lines, "These runs and their figures are those of another version of Rehearse ("+c.MadeBy+").")
	}
	if !c.SameWindow() {
		return lines
	}
	return append(lines, windowWords(base)...)
}

// calibratedDoubts says how far the baseline is from the record, what range that gives
// the leader, and whether the choice survives. It is empty unless the scenario is calibrated.
func calibratedDoubts(c *study.Comparison) []string {
	i := slices.IndexFunc(c.Runs, func(r study.Run) bool { return r.Result.WaitRange != nil })
	if i < 0 {
		return nil
	}
	lines := []string{baselineFinding(c.Runs[i].Result.WaitRange["mean"])}
	scales, stays := result.GapScales.Key(meanWaitKey), result.GapStays.Key(meanWaitKey)
	leader := leadingRow(c)
	if leader != nil && leader.Figures[scales].Seeds > 0 {
		lines[0] += fmt.Sprintf(" With that gap, the mean wait of %s would be %s.",
			leader.Label, between(leader.Mean(scales), leader.Mean(stays)))
	}
	if c.Doubt != nil {
		lines = append(lines, leadsFinding(c))
	}
	return lines
}

// leadsFinding gives the gain at each end. Neither end can swap two rows' mean waits, so
// it says that agreement is to be expected, lest it pass for evidence.
func leadsFinding(c *study.Comparison) string {
	scales, stays := c.Doubt.Ends[0], c.Doubt.Ends[1]
	s := "The choice is not the same at both ends. "
	switch {
	case c.Doubt.Same && scales.Tie:
		s = "It is a tie at both ends. "
	case c.Doubt.Same:
		s = "The choice is the same at both ends, as is usual, since neither reorders mean waits. "
	}
	second := gainWords(stays)
	if !maps.Equal(scales.Best, stays.Best) || !maps.Equal(scales.Rival, stays.Rival) {
		second = pairWords(c, stays) + second
	}
	return s + "In mean completion time, " + pairWords(c, scales) + gainWords(scales) + ", and " + second + "."
}

func pairWords(c *study.Comparison, lead study.Lead) string {
	return study.Label(c.Axes, lead.Best) + " leads " + study.Label(c.Axes, lead.Rival) + " "
}

func gainWords(lead study.Lead) string {
	gain := column{format: Duration}.value(lead.Gain, lead.Gain.Seeds)
	size := Percent(lead.Share)
	if lead.Tie {
		size += ", a tie"
	}
	return fmt.Sprintf("by %s (%s) %s", gain, size, gapWords[lead.Gap])
}

// rangeTable gives each row's waits at both ends. It has no rows unless the scenario is calibrated.
func rangeTable(c *study.Comparison) Table {
	var shown, changed []column
	for _, statistic := range []string{"mean", "p95"} {
		for _, gap := range result.Gaps {
			col := column{key: gap.Key("wait_s." + statistic), title: statistic + ": " + string(gap), format: Duration}
			if slices.ContainsFunc(c.Rows, func(r *study.Row) bool { return r.Figures[col.key].Seeds > 0 }) {
				shown = append(shown, col)
			}
		}
	}
	if shown == nil {
		return Table{}
	}
	t := Table{Title: "Waits if the gap to the record scales with the queue, or stays as it is"}
	t.Header = headerOf(shown)
	if len(c.Rows) > 1 {
		changed = shown[:len(result.Gaps)]
		t.Header = append(t.Header, "change in mean: scales", "stays")
	}
	for _, row := range c.Rows {
		cells := []string{row.Label}
		for _, col := range shown {
			cells = append(cells, col.value(row.Figures[col.key], len(c.Seeds)))
		}
		for _, col := range changed {
			change := ""
			if row != c.Baseline {
				change = col.change(row.Change(c.Baseline, col.key), c.Baseline.Mean(col.key))
			}
			cells = append(cells, change)
		}
		t.Add(cells...)
	}
	return t
}
