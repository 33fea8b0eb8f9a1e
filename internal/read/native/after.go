package native

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// afterSets hands out one slice for each set of ids that jobs wait for, so that a
// stage of N jobs after one of M costs N+M and not N times M.
type afterSets map[string][]string

// share returns the slice of the set that ids name, calling build if it is the first.
func (sets afterSets) share(ids []string, build func(ids []string) []string) []string {
	key := parse.Join(slices.Compact(slices.Sorted(slices.Values(ids))))
	if _, ok := sets[key]; !ok {
		seen := map[string]bool{}
		sets[key] = build(slices.DeleteFunc(ids, func(id string) bool {
			repeated := seen[id]
			seen[id] = true
			return repeated
		}))
	}
	return sets[key]
}

// afterSet is the jobs that share one After slice.
type afterSet struct {
	job      int         // the first of them
	blockers int         // ids in the slice whose own jobs may wait for ever
	blocks   []*afterSet // the sets that wait for these jobs, once for each id
}

// checkAfter makes sure that every id in an `after` names one job and that no
// job waits for itself. With an error it returns the index of a job at fault.
func checkAfter(jobs []model.Job) (int, error) {
	const absent, twice = -1, -2
	var sets []*afterSet
	setOf := map[*string]*afterSet{} // by sliceOf
	jobOf := map[string]int{}        // for the ids that are waited for
	for i := range jobs {
		if slice := sliceOf(&jobs[i]); slice != nil && setOf[slice] == nil {
			setOf[slice] = &afterSet{job: i}
			sets = append(sets, setOf[slice])
			for _, id := range jobs[i].Extra.After {
				jobOf[id] = absent
			}
		}
	}
	for i := range jobs {
		if at, wanted := jobOf[jobs[i].ID]; wanted && at == absent {
			jobOf[jobs[i].ID] = i
		} else if wanted {
			jobOf[jobs[i].ID] = twice
		}
	}
	for _, set := range sets {
		for _, id := range jobs[set.job].Extra.After {
			switch jobOf[id] {
			case absent:
				return set.job, input.Errorf("the job waits for %q, but no job has that id", id)
			case twice:
				return set.job, input.Errorf("the job waits for %q, but several jobs have that id", id).
					Fix("make the ids differ")
			}
			if earlier := setOf[sliceOf(&jobs[jobOf[id]])]; earlier != nil {
				set.blockers++
				earlier.blocks = append(earlier.blocks, set)
			}
		}
	}
	if stuck := firstStuck(sets); stuck != nil {
		id := jobs[stuck.job].ID
		return stuck.job, input.Errorf("job %q can never start, because `after` goes round in a circle", id)
	}
	return 0, nil
}

// sliceOf identifies a job's After slice. It is nil if the job waits for none.
func sliceOf(job *model.Job) *string {
	if job.Extra == nil || len(job.Extra.After) == 0 {
		return nil
	}
	return &job.Extra.After[0]
}

// firstStuck releases the sets in topological order, and returns one that is left, or nil.
func firstStuck(sets []*afterSet) *afterSet {
	isBlocked := func(set *afterSet) bool { return set.blockers > 0 }
	free := slices.DeleteFunc(slices.Clone(sets), isBlocked)
	for n := 0; n < len(free); n++ {
		for _, set := range free[n].blocks {
			set.blockers--
			if set.blockers == 0 {
				free = append(free, set)
			}
		}
	}
	if i := slices.IndexFunc(sets, isBlocked); i >= 0 {
		return sets[i]
	}
	return nil
}
