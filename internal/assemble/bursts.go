package assemble

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// burst is jobs that come together or not at all: an array, jobs that wait for
// one another, or what one user submitted in one go.
type burst struct {
	jobs     []int      // positions in the workload, rising
	from, to model.Time // the first and last submission
	user     string     // of the first job
	factor   float64    // the demand for its first job's owner
	work     float64    // GPU-seconds, or CPU-seconds below 0 if it has no GPUs
	// pinned is set if it belongs to its instant, as a job that was already running does.
	pinned bool
	times  int // how often it is played
}

// findBursts divides jobs that are in order of submission. factors is by job.
func findBursts(jobs []model.Job, factors []float64) (bursts []*burst) {
	sets := newDisjointSets(len(jobs))
	linkDependants(sets, jobs)
	linkSittings(sets, jobs, factors)
	of := make([]*burst, len(jobs))
	cpuWork := map[*burst]float64{}
	for i := range jobs {
		j, first := &jobs[i], sets.first(i)
		if first == i {
			of[i] = &burst{from: j.Submit, user: j.Owner.User, factor: factors[i]}
			bursts = append(bursts, of[i])
		}
		b, seconds := of[first], j.Duration.Seconds()
		b.jobs, b.to = append(b.jobs, i), j.Submit
		b.pinned = b.pinned || isPinned(j)
		b.work += j.Request.GPU().Float() * seconds
		if b.work == 0 {
			cpuWork[b] += j.Request.Sum().CPU.Float() * seconds
		}
	}
	for b, seconds := range cpuWork {
		b.work = cmp.Or(b.work, -seconds)
	}
	return bursts
}

func isPinned(j *model.Job) bool { return j.Carried() || j.Owner.Reservation != "" }

// linkDependants joins the tasks of each array, and each job to those that it waits for.
func linkDependants(sets disjointSets, jobs []model.Job) {
	var byID map[string]int
	arrays, lists := map[*model.Array]int{}, map[*string]int{}
	for i := range jobs {
		if a := jobs[i].Array(); a != nil && !jobs[i].Carried() {
			sets.join(i, firstWith(arrays, a, i))
		}
		for _, c := range jobs[i].Conditions() {
			// Jobs share lists, and the first with a list has been joined to all of it.
			first := firstWith(lists, &c.IDs[0], i)
			if first != i {
				sets.join(i, first)
				continue
			}
			if byID == nil {
				byID = positionsByID(jobs)
			}
			for _, id := range c.IDs {
				if parent, found := byID[id]; found {
					sets.join(i, parent)
				}
			}
		}
	}
}

// firstWith returns the first position that was given with a key.
func firstWith[K comparable](seen map[K]int, key K, position int) int {
	if _, known := seen[key]; !known {
		seen[key] = position
	}
	return seen[key]
}

func positionsByID(jobs []model.Job) map[string]int {
	byID := make(map[string]int, len(jobs))
	for i := range jobs {
		byID[jobs[i].ID] = i
	}
	return byID
}

// linkSittings joins the jobs that a user submitted close together.
// Jobs with no user may be anyone's, so they stay apart.
func linkSittings(sets disjointSets, jobs []model.Job, factors []float64) {
	type submitter struct {
		user   string
		factor float64
	}
	own := map[submitter][]int{}
	for i := range jobs {
		if j := &jobs[i]; j.Owner.User != "" && !isPinned(j) {
			key := submitter{j.Owner.User, factors[i]}
			own[key] = append(own[key], i)
		}
	}
	span := jobs[len(jobs)-1].Submit - jobs[0].Submit
	for _, positions := range own {
		gaps := make([]model.Time, len(positions)-1)
		for n := range gaps {
			gaps[n] = jobs[positions[n+1]].Submit - jobs[positions[n]].Submit
		}
		longest := longestPause(gaps, span)
		for n, gap := range gaps {
			if gap <= longest {
				sets.join(positions[n], positions[n+1])
			}
		}
	}
}

// longestPause returns the longest gap between two submissions of one sitting: a tenth of the
// mean time between the user's sittings, and at most an hour. Chance alone then puts few jobs together.
func longestPause(gaps []model.Time, span model.Time) model.Time {
	sittings := len(gaps) + 1
	pause := func() model.Time { return min(model.Hour, span/model.Time(10*sittings)) }
	for _, gap := range slices.Sorted(slices.Values(gaps)) {
		if gap > pause() {
			break
		}
		sittings--
	}
	return pause()
}

// disjointSets gives each position an earlier one of its set, or itself if it is the first.
type disjointSets []int

func newDisjointSets(n int) disjointSets {
	s := make(disjointSets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s disjointSets) first(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

func (s disjointSets) join(a, b int) {
	a, b = s.first(a), s.first(b)
	s[max(a, b)] = min(a, b)
}
