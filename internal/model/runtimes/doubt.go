package runtimes

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// doubts holds, for each level, the number of jobs at which it takes half of the weight that is left.
type doubts [levelCount]float64

// evenDoubts is for a record that says nothing of how alike its jobs are.
var evenDoubts = doubts{1, 1, 1, 1, 1, 1}

// witness is a job that has ended.
type witness struct {
	sample
	levels [levelCount]likeness
}

// learnDoubts measures how much each level says about a run time, beyond what the next wider one does.
//
// If a share r of a level's jobs repeat one another and the rest are like any of the wider level's, two of them differ
// by 1-r of what two of those do, and the doubt is (1-r)/r, as in a Dirichlet process. The array's level and the
// widest keep their even doubt: an array has one witness, and all jobs have no wider level.
func learnDoubts(witnesses []witness) doubts {
	var sums, counts [levelCount]float64
	for i := range witnesses {
		for level, gap := range witnesses[i].gapsTo(witnesses[:i]) {
			if !math.IsNaN(gap) {
				sums[level] += gap
				counts[level]++
			}
		}
	}
	d, wider := evenDoubts, 0.0
	for level, n := range slices.Backward(counts[:]) {
		if n == 0 {
			continue
		}
		gap := sums[level] / n
		if wider > 0 {
			// One more witness speaks for a half, so that a few cannot make a level all or nothing.
			repeats := (float64(n*max(0, 1-gap/wider)) + 0.5) / (n + 1)
			d[level] = (1 - repeats) / repeats
		}
		wider = gap
	}
	// A user's wider level with no pairs of its own holds the same jobs as the closer one, and deserves no more trust.
	for level := 2; level <= widestOfUser; level++ {
		if counts[level] == 0 {
			d[level] = d[level-1]
		}
	}
	return d
}

// gapsTo returns the mean relative difference, from 0 to 1, between a job's run time and those of others, by the
// closest level that they share. It is NaN for a level with no such job.
func (w *witness) gapsTo(others []witness) (gaps [levelCount]float64) {
	var counts [levelCount]float64
	for i := range others {
		level := 1
		for w.levels[level] != others[i].levels[level] {
			level++
		}
		ours, theirs := w.length, others[i].under(w.limit)
		gaps[level] += math.Abs(float64(ours-theirs)) / float64(max(1, ours+theirs))
		counts[level]++
	}
	for level, n := range counts {
		gaps[level] /= n
	}
	return gaps
}

// firstTasks returns the first task of each array that has run. The tasks mostly do the same work, so
// outside their array they are one piece of evidence. The first is chosen with no regard to how it ended.
func firstTasks(jobs []model.Job) map[*model.Array]*model.Job {
	first := map[*model.Array]*model.Job{}
	for i := range jobs {
		j := &jobs[i]
		if j.Array() != nil && j.ReallyRan() && first[j.Array()] == nil {
			first[j.Array()] = j
		}
	}
	return first
}
