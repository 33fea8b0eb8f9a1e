package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/study"
)

// answerDoubts says how far the baseline is from the record, what wins at each end,
// and what has no range. It is empty unless the scenario is calibrated.
func answerDoubts(a *study.Answer) (lines []string) {
	if a.Doubt == nil {
		return nil
	}
	mean, ran := a.Winner().Result.WaitRange["mean"]
	if ran {
		lines = append(lines, "That goes by the simulated waits alone. "+baselineFinding(mean))
	}
	if len(a.Doubt.Ends) > 0 {
		lines = append(lines, winnersFinding(a))
	}
	if len(a.Doubt.NoRange) > 0 {
		lines = append(lines, "There is no range for "+strings.Join(a.Doubt.NoRange, " or ")+
			"; only the wait_s figures that the calibration gives have one.")
	}
	return lines
}

func winnersFinding(a *study.Answer) string {
	scales, stays := a.Doubt.Ends[0], a.Doubt.Ends[1]
	switch {
	case a.Doubt.Same && maps.Equal(scales.Settings, a.Winner().Settings):
		return "The same candidate wins at both ends of the range: " + study.Label(a.Axes, scales.Settings) + "."
	case a.Doubt.Same:
		return "The same candidate wins at both ends of the range, but it is not the one above: " +
			winnerWords(a, scales) + "."
	case !scales.Qualifies && !stays.Qualifies:
		return "Nothing that was tried meets the requirements at either end of the range."
	}
	return fmt.Sprintf("The winner is not the same at both ends of the range: %s, %s; %s, %s.",
		gapWords[scales.Gap], winnerWords(a, scales), gapWords[stays.Gap], winnerWords(a, stays))
}

func winnerWords(a *study.Answer, w study.Winner) string {
	if !w.Qualifies {
		return "nothing that was tried meets the requirements"
	}
	return study.Label(a.Axes, w.Settings) + ", at " + Figure(a.Minimised, w.Objective)
}

// answerWarning is empty unless the best candidate by simulated waits misses a requirement at some end.
func answerWarning(a *study.Answer) string {
	if a.Doubt == nil || a.Best == nil {
		return ""
	}
	var when []string
	for _, end := range a.Doubt.Ends {
		if slices.ContainsFunc(end.OwnChecks, func(c study.Check) bool { return !c.Met }) {
			when = append(when, gapWords[end.Gap])
		}
	}
	if when == nil {
		return ""
	}
	best := study.Label(a.Axes, a.Best.Settings)
	return "Warning: " + best + " misses the requirements " + strings.Join(when, ", and ") + "."
}

// winnersTable sets each end's winner against the requirements, and then the
// answer's own winner if that is another. It has no rows unless there are ends.
func winnersTable(a *study.Answer) Table {
	if a.Doubt == nil || len(a.Doubt.Ends) == 0 {
		return Table{}
	}
	ends, own := a.Doubt.Ends, a.Winner().Settings
	t := Table{
		Title: "At each end of the range", Header: []string{"", gapWords[ends[0].Gap], gapWords[ends[1].Gap]},
	}
	row := func(name string, cell func(study.Winner) string) { t.Add(name, cell(ends[0]), cell(ends[1])) }
	row("best", func(w study.Winner) string {
		if !w.Qualifies {
			return "none; nearest " + study.Label(a.Axes, w.Settings)
		}
		return study.Label(a.Axes, w.Settings)
	})
	row(a.Minimised, func(w study.Winner) string { return Figure(a.Minimised, w.Objective) })
	for i, r := range a.Requirements {
		row(r.Text, func(w study.Winner) string { return checkWords(r.Key, w.Checks[i]) })
	}
	differs := slices.ContainsFunc(ends, func(w study.Winner) bool { return !maps.Equal(w.Settings, own) })
	for i, r := range a.Requirements {
		if differs && !slices.Contains(a.Doubt.NoRange, r.Text) {
			name := r.Text + " with " + study.Label(a.Axes, own)
			row(name, func(w study.Winner) string { return checkWords(r.Key, w.OwnChecks[i]) })
		}
	}
	return t
}
