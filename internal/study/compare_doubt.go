package study

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Leads is a comparison's choice at each end of the range of waits.
type Leads struct {
	// Same is set if one row is best at both ends, and its gain is a tie at both or at neither.
	Same bool   `json:"same_choice"`
	Ends []Lead `json:"ends"`
}

// Lead is the row with the lowest mean completion time at one end.
type Lead struct {
	Gap  result.Gap `json:"gap"`
	Best Choice     `json:"settings"`
	// Rival is the baseline or, if that is Best or out of the contest, the next best.
	Rival Choice `json:"against"`
	// Gain is Rival's mean completion time less Best's, seed by seed, and Share is that over Rival's.
	Gain  Estimate `json:"gain_s"`
	Share float64  `json:"-"`
	// Tie is set if the gain is under TieShare, or the luck of seeds or timings could explain it.
	Tie bool `json:"tie"`
}

// leads returns nil unless the rows are ranked by completion time, and two or more contend, all with a range.
func (c *Comparison) leads() *Leads {
	rows := c.Contenders()
	lacksRange := func(r *Row) bool { return r.Figures[result.GapStays.Key("wait_s.mean")].Seeds < len(c.Seeds) }
	if len(rows) < 2 || c.Runs[0].Result.Experiment != nil || slices.ContainsFunc(rows, lacksRange) {
		return nil
	}
	scales, scalesBest := c.leadAt(result.GapScales, rows)
	stays, staysBest := c.leadAt(result.GapStays, rows)
	return &Leads{Same: scalesBest == staysBest && scales.Tie == stays.Tie, Ends: []Lead{scales, stays}}
}

func (c *Comparison) leadAt(gap result.Gap, rows []*Row) (Lead, *Row) {
	mean := func(r *Row) float64 { return estimate(r.completionTimes(gap)).Mean }
	byMean := func(a, b *Row) int { return cmp.Compare(mean(a), mean(b)) }
	// The replay's own leader stays unless it is beaten by more than rounding.
	best := slices.MinFunc(rows, func(a, b *Row) int { return cmp.Compare(a.Mean("jct_s.mean"), b.Mean("jct_s.mean")) })
	lowest := slices.MinFunc(rows, byMean)
	if model.Seconds(mean(best)-mean(lowest)) > 0 {
		best = lowest
	}
	others := slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return r == best })
	rival := c.Baseline
	if !slices.Contains(others, rival) {
		rival = slices.MinFunc(others, byMean)
	}
	gains := rival.completionTimes(gap)
	for seed, time := range best.completionTimes(gap) {
		gains[seed] -= time
	}
	lead := Lead{Gap: gap, Best: best.Settings, Rival: rival.Settings, Gain: estimate(gains)}
	if mean(rival) > 0 {
		lead.Share = lead.Gain.Mean / mean(rival)
	}
	byLuck := lead.Gain.Mean <= lead.Gain.luck() || best.timingsExplain(rival, JCTKey)
	lead.Tie = lead.Share < TieShare || byLuck
	return lead, best
}

// completionTimes returns each seed's mean completion time at one end: it moves as far as the mean wait does.
func (r *Row) completionTimes(gap result.Gap) []float64 {
	times := make([]float64, len(r.Runs))
	for seed, run := range r.Runs {
		res := run.Result
		wait := res.WaitRange["mean"].Scales
		if gap == result.GapStays {
			wait = res.WaitRange["mean"].Stays
		}
		times[seed] = max(0, res.JCT.Mean+(wait-res.Wait.Mean))
	}
	return times
}
