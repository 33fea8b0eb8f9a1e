package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// opening works out where `sacct -S` cut the history, which the export does not
// say. It holds every job that ended after the cut, so the cut is no later than
// the first end. Before the cut it has only the survivors, so ids are missing.
type opening struct {
	submissions []submission
	firstEnd    model.Time
}

type submission struct {
	id int
	at model.Time
}

func (o *opening) see(r record) {
	if r.end > 0 && (o.firstEnd == 0 || r.end < o.firstEnd) {
		o.firstEnd = r.end
	}
	if r.rawID > 0 {
		o.submissions = append(o.submissions, submission{r.rawID, r.submit})
	}
}

// infer returns the latest that the cut can be, or 0 if the ids are about as dense before the first
// end as after it, as in a record that starts on an empty cluster.
func (o *opening) infer() model.Time {
	const fewestToJudge = 10
	inOrder := func(a, b submission) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) }
	slices.SortFunc(o.submissions, inOrder)
	all := slices.Compact(o.submissions)
	early, _ := slices.BinarySearchFunc(all, submission{at: o.firstEnd}, inOrder)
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
	return o.firstEnd - model.Second
}
