package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// issued is a job id, and when it was given out.
type issued struct {
	id int
	at model.Time
}

// inferOpening works out where `sacct -S` cut the history, which the export does not
// say. It holds every job that ended after the cut, so the cut is no later than
// the first end. Before the cut it has only the survivors, so ids are missing.
//
// It returns the latest that the cut can be, or 0 if the ids are about as dense before the
// first end as after it, as in a record that starts on an empty cluster.
func inferOpening(records []record) model.Time {
	var all []issued
	firstEnd := model.Never
	for i := range records {
		r := &records[i]
		firstEnd = min(firstEnd, cmp.Or(r.end, model.Never))
		if r.rawID > 0 {
			all = append(all, issued{r.rawID, r.submit})
		}
	}
	const fewestToJudge = 10
	inOrder := func(a, b issued) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) }
	slices.SortFunc(all, inOrder)
	all = slices.Compact(all)
	early, _ := slices.BinarySearchFunc(all, issued{at: firstEnd}, inOrder)
	if early == 0 || len(all)-early < fewestToJudge {
		return 0
	}
	var gaps []int // between successive ids after the first end
	for i := early + 1; i < len(all); i++ {
		gaps = append(gaps, all[i].id-all[i-1].id)
	}
	slices.Sort(gaps)
	usual := max(1, gaps[len(gaps)*3/4])
	if all[early].id-all[0].id < usual*(early*3/2+fewestToJudge) {
		return 0
	}
	return firstEnd - model.Second
}
