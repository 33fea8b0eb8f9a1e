package calibrate

import (
	"iter"
	"math"
	"math/bits"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Misfit is how far a replay's waits are from the record's in each part of the log, from 0 to 1.
//
// A mean can be right for wrong reasons. So the misfit is an average of five distances: between the total
// waiting, which counts twice, that of each block of the log, of each size and length of job, of each user, and of
// each job.
type Misfit struct {
	Fitted  float64 `json:"fitted"`
	HeldOut float64 `json:"held_out"`
}

func (m Misfit) sum() float64 { return m.Fitted + m.HeldOut }

// luck is about what a change that means nothing does to a part's misfit, by shuffling who starts when.
func (m Misfit) luck() float64 { return max(0.004, 0.015*m.sum()/2) }

func average(misfits []Misfit) (mean Misfit) {
	for _, m := range misfits {
		mean.Fitted += m.Fitted / float64(len(misfits))
		mean.HeldOut += m.HeldOut / float64(len(misfits))
	}
	return mean
}

// pair is the simulated and the recorded of one figure.
type pair struct{ simulated, recorded float64 }

func (p *pair) add(other pair) {
	p.simulated += other.simulated
	p.recorded += other.recorded
}

// cells is waiting by some trait.
type cells[K comparable] struct {
	index map[K]int
	sums  []pair // a slice, so that they are added in the same order every time
}

func (c *cells[K]) add(key K, waits pair) {
	i, known := c.index[key]
	if !known {
		if c.index == nil {
			c.index = map[K]int{}
		}
		i = len(c.sums)
		c.index[key], c.sums = i, append(c.sums, pair{})
	}
	c.sums[i].add(waits)
}

// distance is the Bray-Curtis dissimilarity: 0 if all pairs agree, and 1 if one of each is 0.
func distance(pairs []pair) float64 {
	var apart, all float64
	for _, p := range pairs {
		apart += math.Abs(p.simulated - p.recorded)
		all += p.simulated + p.recorded
	}
	if all == 0 {
		return 0
	}
	return apart / all
}

// kind is a job's size and time limit, each in steps of four times.
type kind struct{ size, time int }

func kindOf(j admit.Applicant) kind {
	steps := func(n int64) int { return (bits.Len64(uint64(n)) + 1) / 2 }
	size := max(j.Size[admit.GPUs], j.Size[admit.Nodes])
	return kind{steps(int64(size / model.One)), steps(int64(j.Time / model.Minute))}
}

// part sums up the jobs of one part of the log.
type part struct {
	total   pair
	byBlock cells[int]
	byKind  cells[kind]
	byUser  cells[string]
	// roots is each job's waits by their square roots, lest the few longest decide.
	roots []pair
}

func (p *part) misfit() float64 {
	return (2*distance([]pair{p.total}) + distance(p.byBlock.sums) + distance(p.byKind.sums) +
		distance(p.byUser.sums) + distance(p.roots)) / 6
}

// compared yields the number and the replayed wait of each job that ran both really and in a replay.
func compared(d *result.Detail, jobs []model.Job) iter.Seq2[int, model.Time] {
	return func(yield func(int, model.Time) bool) {
		for i := range jobs {
			if j, rec := &jobs[i], &d.Records[i]; j.ReallyRan() && rec.HasWait(j) && !yield(i, rec.Wait) {
				return
			}
		}
	}
}

func misfitOf(d *result.Detail, jobs []model.Job, sizer admit.Sizer) Misfit {
	var fitted, heldOut part
	for i, wait := range compared(d, jobs) {
		j, p := &jobs[i], &fitted
		if evidence.HeldOut(i, len(jobs)) {
			p = &heldOut
		}
		waits := pair{wait.Seconds(), j.RecordedWait().Seconds()}
		p.total.add(waits)
		p.byBlock.add(evidence.Block(i, len(jobs)), waits)
		p.byKind.add(kindOf(sizer.Applicant(j)), waits)
		p.byUser.add(j.Owner.User, waits)
		p.roots = append(p.roots, pair{math.Sqrt(waits.simulated), math.Sqrt(waits.recorded)})
	}
	return Misfit{fitted.misfit(), heldOut.misfit()}
}
