package elastic

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

const rejection = "admitting it would have left some job unable to meet its deadline on the GPUs there at the time"

// prospect is whether jobs would meet their deadlines if GPUs were plentiful. The worse is the greater.
type prospect int

const (
	sure     prospect = iota
	doubtful          // only a plan can tell
	doomed
)

// outlook sums up some tasks without planning them.
type outlook struct {
	wants    model.Amount
	prospect prospect
}

func (o outlook) with(other outlook) outlook {
	return outlook{o.wants + other.wants, max(o.prospect, other.prospect)}
}

// admit plans the admitted jobs together with each newcomer, and rejects one
// whose share would cost any job its deadline. If the admitted jobs cannot be
// planned afresh they keep their plans, which no upgrade can have made worse.
func (s *Scheduler) admit(p engine.Pass, r *roster, capacity model.Amount) {
	now := p.Now()
	for r.nextEnd() < now+shortestPlan { // a new plan would outlast the job
		r.unsettle(r.ending[0])
	}
	var newcomers []*task
	for _, t := range r.active {
		if !t.admitted && t.deadline < model.Never {
			newcomers = append(newcomers, t)
		}
	}
	slices.SortFunc(newcomers, func(a, b *task) int { return int(a.index - b.index) })
	together := 1
	if s.JointAdmission {
		together = max(1, len(newcomers))
	}
	admitted := s.appraise(r.active, now).with(outlook{wants: r.settledGPUs})
	planned := false // the last newcomer to be admitted was given its plan
	for batch := range slices.Chunk(newcomers, together) {
		for _, t := range batch {
			t.admitted = true
		}
		all := admitted.with(s.appraise(batch, now))
		var feasible bool
		switch {
		case all.prospect == sure && all.wants <= capacity:
			feasible = true
		case all.prospect == sure:
			feasible = s.tryPlans(r, capacity, now, func(plan) {})
		case all.prospect == doubtful: // a job that is due now needs a plan only until it has one
			feasible = s.replan(r, capacity, now)
		}
		if feasible {
			admitted, planned = all, all.prospect == doubtful
			continue
		}
		for _, t := range batch {
			t.admitted, t.wants = false, 0
			p.Reject(t.job, rejection)
		}
	}
	r.prune()
	if !planned && admitted.prospect != doomed {
		s.replan(r, capacity, now)
	}
}

// needsPlan is false for a job that overheads have already made late, which is past promising anything.
func (t *task) needsPlan(now model.Time) bool {
	return t.admitted && (t.deadline > now || t.plan == nil)
}

// appraise sets what each task wants, and returns their outlook.
func (s *Scheduler) appraise(tasks []*task, now model.Time) (sum outlook) {
	for _, t := range tasks {
		t.wants = 0
		if t.needsPlan(now) {
			t.work = s.workOf(t)
			own := t.alone(now)
			t.wants = own.wants
			sum = sum.with(own)
		}
	}
	return sum
}

// alone returns the outlook of a task that needs a plan.
func (t *task) alone(now model.Time) outlook {
	const margin = 1e-9 // far more than a plan can gain or lose by rounding
	left, largest := float64(t.deadline-now), t.sizes[len(t.sizes)-1]
	for _, sz := range t.sizes {
		if can := left * sz.rate; left > 0 && (t.work < can*(1-margin) || sz.rate == 1 && t.work <= can) {
			return outlook{sz.gpus, sure}
		}
	}
	if t.work > left*largest.rate*(1+margin) {
		return outlook{largest.gpus, doomed}
	}
	return outlook{largest.gpus, doubtful}
}

func (s *Scheduler) workOf(t *task) float64 {
	// Extra work is planned for, since each resize rounds what is left to a microsecond.
	const roundingAllowance = float64(model.Millisecond)
	work := float64(s.oracle.Remaining(t.job))
	if len(t.sizes) > 1 {
		work += roundingAllowance
	}
	return work
}

// tryPlans makes a plan for each active task that needs one, in turn, and reports whether there is one for all.
// They must have been appraised.
func (s *Scheduler) tryPlans(r *roster, capacity model.Amount, now model.Time, found func(plan)) bool {
	free := r.setAside(capacity, now)
	s.unpromised.reset(now, free, r.ending)
	for _, t := range r.active {
		if !t.needsPlan(now) {
			continue
		}
		p := s.unpromised.share(t, s.Slot)
		if p == nil {
			return false
		}
		found(p)
		s.unpromised.claim(p)
	}
	return true
}

// replan gives every admitted job a new plan, or returns false and none.
func (s *Scheduler) replan(r *roster, capacity model.Amount, now model.Time) bool {
	steps, ends := s.proposals.steps[:0], s.proposals.ends[:0]
	feasible := s.tryPlans(r, capacity, now, func(p plan) {
		steps = append(steps, p...)
		ends = append(ends, len(steps))
	})
	s.proposals = proposals{steps, ends}
	if !feasible {
		return false
	}
	from := 0
	for _, t := range r.active {
		if t.needsPlan(now) {
			t.plan = append(t.plan[:0], steps[from:ends[0]]...)
			from, ends = ends[0], ends[1:]
		}
	}
	return true
}

// proposals is plans, one after another, that no task has yet.
type proposals struct {
	steps []step[*size]
	ends  []int // of each plan in steps
}
