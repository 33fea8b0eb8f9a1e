package result

import "strings"

// Gap says what a what-if does to the waiting that a calibrated scenario leaves
// unexplained: the recorded wait less its own, which may be negative.
type Gap string

// The two ends of a range. Either may be the lower.
const (
	GapScales Gap = "scales" // it shrinks and grows with the queue
	GapStays  Gap = "stays"  // it stays as it is
)

// Gaps lists the ends in the order in which they are reported.
var Gaps = [...]Gap{GapScales, GapStays}

// Key returns the key of a wait_s figure at this end, or "" for any other figure.
func (g Gap) Key(figure string) string {
	statistic, isWait := strings.CutPrefix(figure, "wait_s.")
	if !isWait {
		return ""
	}
	return "wait_range_s." + statistic + "." + string(g)
}

// Range is what one figure of a run's waits might be on the real cluster, in seconds.
type Range struct {
	// Recorded is the real cluster's figure, and Replayed that of the calibrated
	// scenario with nothing changed. Both are settings, and not measured in this run.
	Recorded float64 `json:"recorded"`
	Replayed float64 `json:"replayed"`
	// Scales and Stays are this run's figure under each Gap.
	Scales float64 `json:"scales"`
	Stays  float64 `json:"stays"`
}
