package collect

import "github.com/rehearse/rehearse/internal/model"

// InTurn trims runs, in place, to follow one another between two instants. Recorded ones may overlap:
// evicted pods can outlast the start of the next run, and times can come from several clocks.
func InTurn(runs []model.Run, from, to model.Time) []model.Run {
	for i := len(runs) - 1; i >= 0; i-- {
		r := &runs[i]
		r.Start = min(max(r.Start, from), to)
		r.End = min(max(r.End, r.Start), to)
		r.Again = r.End
		to = r.Start
	}
	return runs
}
