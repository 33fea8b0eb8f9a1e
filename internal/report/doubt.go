package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
)

const (
	meanWaitKey = "wait_s.mean"
	// rangeSection is the section of a page that holds the two ends.
	rangeSection = "With the gap to the record"
)

// gapWords ends a sentence that holds at one end of a range.
var gapWords = map[result.Gap]string{
	result.GapScales: "if the gap scales with the queue",
	result.GapStays:  "if the gap stays as it is",
}

// baselineFinding says how far a calibrated scenario's own mean wait is from the record's.
func baselineFinding(mean result.Range) string {
	gap := mean.Recorded - mean.Replayed
	s := "The calibrated baseline's mean wait, " + Duration(mean.Replayed) + ", "
	if gap == 0 {
		return s + "is the recorded one."
	}
	side, share := "below", ""
	if gap < 0 {
		side = "above"
	}
	if mean.Recorded > 0 {
		share = " (" + Percent(math.Abs(gap)/mean.Recorded) + ")"
	}
	return s + fmt.Sprintf("is %s%s %s the recorded %s.", Duration(math.Abs(gap)), share, side, Duration(mean.Recorded))
}

// recordWarning is empty unless a run that others are weighed against is far from the record.
// A calibrated one has words of its own, and a range.
func recordWarning(subject string, r *result.Result) string {
	a := r.Recorded
	if a == nil || a.Agrees || r.WaitRange != nil {
		return ""
	}
	name, simulated, recorded := a.Judged()
	s := fmt.Sprintf("Warning: %s does not match the record, so what follows may be far off too. "+
		"Its mean %s is %s against a recorded %s", subject, name, Duration(simulated), Duration(recorded))
	if a.NotRun > 0 {
		s += fmt.Sprintf(", and %s that really ran did not run in it", Counted(a.NotRun, "job"))
	}
	if a.Changed {
		return s + ". If its settings are not today's, check those with `rehearse run`; if they are, " +
			"`rehearse calibrate` may close the gap."
	}
	return s + ". Likely reasons: " + strings.Join(a.Reasons, "; ") + ". `rehearse calibrate` may close the gap."
}

// windowWords returns one line, or none if all of the run was measured.
func windowWords(r *result.Result) []string {
	if r.Window == nil {
		return nil
	}
	return []string{fmt.Sprintf("Waits, shares and costs are of the time from %s to %s after the first submission, "+
		"and of the %s submitted in it.",
		Duration(r.Window.From), Duration(r.Window.To), Counted(r.Window.Jobs, "job"))}
}

// between writes the two ends of a range of seconds, the lower first, or one if they read the same.
func between(a, b float64) string {
	low, high := Duration(min(a, b)), Duration(max(a, b))
	if low == high {
		return low
	}
	return low + " to " + high
}

// runRange returns one line, or none if a run has no range or that reads as its own figures do.
func runRange(r *result.Result) []string {
	mean, calibrated := r.WaitRange["mean"]
	p95, hasP95 := r.WaitRange["p95"]
	means, p95s := between(mean.Scales, mean.Stays), between(p95.Scales, p95.Stays)
	if !calibrated || means == Duration(r.Wait.Mean) && (!hasP95 || p95s == Duration(r.Wait.P95)) {
		return nil
	}
	s := "With the calibration's gap to the record, the mean wait would be " + means
	if hasP95 {
		s += ", and p95 " + p95s
	}
	return []string{s + "."}
}

func writeLines(w io.Writer, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, Plain(line))
	}
}
