package study

import (
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// Winners is a plan's answer at each end of the range of waits.
type Winners struct {
	// Same is set if one candidate qualifies and wins at both ends.
	Same bool `json:"same_choice"`
	// Ends is empty, and Same is not set, if nothing that is required or minimised has a range.
	Ends []Winner `json:"ends"`
	// NoRange lists the requirements that are judged by the run's own figure at both ends.
	NoRange []string `json:"no_range"`
}

// Winner is the best candidate at one end or, if none qualifies there, the nearest.
type Winner struct {
	Gap       result.Gap `json:"gap"`
	Settings  Choice     `json:"settings"`
	Qualifies bool       `json:"qualifies"`
	Objective float64    `json:"objective"`
	Checks    []Check    `json:"checks"` // by requirement
	// OwnChecks is how Answer.Winner, which goes by the runs' own waits, stands at this end.
	OwnChecks []Check `json:"-"`
}

// keyAt returns the key of a figure at one end, or the key itself if the figure has no range.
func (p *planner) keyAt(gap result.Gap, key string) string {
	if p.known[gap.Key(key)] {
		return gap.Key(key)
	}
	return key
}

func (p *planner) hasRange(key string) bool { return p.keyAt(result.GapStays, key) != key }

// ends returns a planner for each of result.Gaps, which asks the same question of that
// end's waits, about its own copies of what was tried. It returns none if they could not differ from p.
func (p *planner) ends() (ends []*planner) {
	ranged := func(r Requirement) bool { return p.hasRange(r.Key) }
	if !p.hasRange(p.Minimise) && !slices.ContainsFunc(p.Requirements, ranged) {
		return nil
	}
	for _, gap := range result.Gaps {
		end := *p
		end.Minimise = p.keyAt(gap, p.Minimise)
		end.Requirements = slices.Clone(p.Requirements)
		for i, r := range p.Requirements {
			end.Requirements[i].Key = p.keyAt(gap, r.Key)
		}
		end.tried = make([]*Candidate, len(p.tried))
		for i, c := range p.tried {
			end.tried[i] = new(*c)
		}
		ends = append(ends, &end)
	}
	return ends
}

// winners returns nil unless the scenario is calibrated. own is the winner by the runs' own waits.
func (p *planner) winners(own *Candidate) *Winners {
	if !p.hasRange("wait_s.mean") {
		return nil
	}
	w := &Winners{Ends: []Winner{}, NoRange: []string{}}
	for _, r := range p.Requirements {
		if !p.hasRange(r.Key) {
			w.NoRange = append(w.NoRange, r.Text)
		}
	}
	var qualified [][]int // the positions of the winners that qualify
	for i, end := range p.ends() {
		end.judge(end.tried...)
		top := slices.MinFunc(end.tried, better)
		w.Ends = append(w.Ends, Winner{
			Gap: result.Gaps[i], Settings: top.Settings, Qualifies: top.Qualifies(), Objective: top.Objective,
			Checks: top.Checks, OwnChecks: end.tried[slices.Index(p.tried, own)].Checks,
		})
		if top.Qualifies() {
			qualified = append(qualified, top.position)
		}
	}
	w.Same = len(qualified) == len(result.Gaps) && slices.Equal(qualified[0], qualified[1])
	return w
}
