package native

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// checkAfter makes sure that every id in an `after` names one job and that no
// job waits for itself. With an error it returns the index of a job at fault.
func checkAfter(jobs []model.Job) (int, error) {
	const absent, twice = -1, -2
	// Jobs of one YAML entry share an Extra, so the graph is kept between those.
	first := map[*model.Extra]int{}
	index := map[string]int{}
	var waiters []int
	for i := range jobs {
		if e := jobs[i].Extra; e != nil && len(e.After) > 0 && first[e] == 0 {
			first[e], waiters = i+1, append(waiters, i)
			for _, id := range e.After {
				index[id] = absent
			}
		}
	}
	if len(waiters) == 0 {
		return 0, nil
	}
	for i := range jobs {
		if at, wanted := index[jobs[i].ID]; wanted && at == absent {
			index[jobs[i].ID] = i
		} else if wanted {
			index[jobs[i].ID] = twice
		}
	}
	blockers, blocked := map[int]int{}, map[int][]int{}
	for _, i := range waiters {
		for _, id := range jobs[i].Extra.After {
			switch at := index[id]; {
			case at == absent:
				return i, input.Errorf("the job waits for %q, but no job has that id", id)
			case at == twice:
				return i, input.Errorf("the job waits for %q, but several jobs have that id", id).Fix("make the ids differ")
			case first[jobs[at].Extra] > 0:
				other := first[jobs[at].Extra] - 1
				blockers[i]++
				blocked[other] = append(blocked[other], i)
			}
		}
	}
	free := slices.DeleteFunc(slices.Clone(waiters), func(i int) bool { return blockers[i] > 0 })
	for n := 0; n < len(free); n++ {
		for _, i := range blocked[free[n]] {
			blockers[i]--
			if blockers[i] == 0 {
				free = append(free, i)
			}
		}
	}
	if n := slices.IndexFunc(waiters, func(i int) bool { return blockers[i] > 0 }); n >= 0 {
		return waiters[n], input.Errorf("job %q can never start, because `after` goes round in a circle", jobs[waiters[n]].ID)
	}
	return 0, nil
}
