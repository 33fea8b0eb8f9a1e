package slurm

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// cycle is the counts of one backfill cycle, which the bf_max_ parameters bound.
type cycle struct {
	tested, started int
	counts          map[counter]int
}

type counter struct {
	kind      byte
	partition *partition
	user      string
	account   string
}

// backfill takes the waiting jobs in order. Each starts if it can run to its
// time limit on nodes that no earlier job has reserved, and otherwise reserves
// whole nodes for its expected start.
//
// A plan lasts only for its cycle, so all that matters is which jobs start. The
// cycle therefore ends with the last job that still could.
func (s *Scheduler) backfill(e *engine.Engine) {
	now, grid := wholeSeconds(e.Now()), s.cfg.BFResolution
	s.plan.reset(s.clock.onGrid(now, grid), s.clock.onGrid(now+model.Time(s.cfg.BFWindow), grid), s.rooms.up, len(s.rooms.held))
	for _, r := range s.reservations {
		if r.To > now {
			s.plan.reserve(r.nodes, promise{from: max(r.From, s.plan.begin), name: r.Reservation}, r.To)
		}
	}
	for _, q := range e.Queues {
		for _, class := range q.Classes { // the verdict on a class that fits and is reached will replace this
			s.classOf(class).verdict = engine.Reason{Cause: model.Behind, Detail: "beyond the jobs that backfill tests"}
		}
	}
	s.cycle = cycle{counts: s.cycle.counts}
	clear(s.cycle.counts)
	// last only moves back, since a cycle takes room away and never gives any,
	// unless by preempting.
	last := len(s.queue) - 1
	if s.testsAll {
		last = min(last, s.cfg.BFMaxJobTest-1)
	}
	for i := 0; e.Err() == nil && !s.cycleIsOver(); i++ {
		for !s.exhaustive && last >= i && !s.mightStart(e, s.queue[last]) {
			last--
		}
		if i > last {
			break
		}
		if w := s.queue[i]; s.mayRun(w, e.Now()) && s.withinCycleLimits(w) {
			s.cycle.tested++
			s.test(e, w)
		}
	}
	s.compact()
}

func (s *Scheduler) cycleIsOver() bool {
	return s.cycle.tested >= s.cfg.BFMaxJobTest || s.cycle.started >= cmp.Or(s.cfg.BFMaxJobStart, s.cycle.started+1) ||
		len(s.plan.slices) > cmp.Or(s.cfg.BFNodeSpaceSize, s.cfg.BFMaxJobTest)
}

// mightStart reports false only for a job that cannot start in this cycle.
func (s *Scheduler) mightStart(e *engine.Engine, w *waiter) bool {
	cl, now := w.class, e.Now()
	switch {
	case !w.waiting():
		return false
	case s.cfg.Preempt != "none":
		return true
	case !s.fitsNow(cl) || !s.mayRun(w, now):
		return false
	case w.reservation != nil:
		return true
	}
	var obstacle *promise
	lacking := max(1, cl.nodes)
	for n := range s.rooms.now(cl.Shape.Parts[0].Need).fits.all {
		if s.plan.promised.has(n) && s.plan.first[n].from <= wholeSeconds(now)+w.limit {
			obstacle = &s.plan.first[n]
		} else if lacking--; lacking == 0 {
			return true
		}
	}
	cl.verdict = obstacle.reason()
	return false
}

func (p *promise) reason() engine.Reason {
	if p == nil {
		return engine.Reason{Cause: model.Reserved}
	}
	return engine.Reason{Cause: model.Reserved, Ahead: p.job, Detail: p.name}
}

func (s *Scheduler) withinCycleLimits(w *waiter) bool {
	cfg, o := s.cfg, w.job.Owner
	if cfg.BFMaxJobUserPart+cfg.BFMaxJobPart+cfg.BFMaxJobAssoc+cfg.BFMaxJobUser == 0 {
		return true
	}
	limits := [...]struct {
		counter
		most int
	}{
		{counter{'b', w.partition, o.User, ""}, cfg.BFMaxJobUserPart}, {counter{'p', w.partition, "", ""}, cfg.BFMaxJobPart},
		{counter{'a', nil, o.User, o.Account}, cfg.BFMaxJobAssoc}, {counter{'u', nil, o.User, ""}, cfg.BFMaxJobUser},
	}
	for _, l := range limits {
		if l.most > 0 && s.cycle.counts[l.counter] >= l.most {
			return false
		}
	}
	for _, l := range limits {
		if l.most > 0 {
			s.cycle.counts[l.counter]++
		}
	}
	return true
}

// test starts a job or reserves nodes for it.
func (s *Scheduler) test(e *engine.Engine, w *waiter) {
	now, grid, cl := wholeSeconds(e.Now()), s.cfg.BFResolution, w.class
	if w.inReservation(e.Now()) {
		cl.verdict = engine.Reason{Cause: model.Reserved, Detail: w.reservation.Reservation}
		if s.try(e, w, w.reservation.set) {
			s.cycle.started++
		}
		return
	}
	s.all.setBoth(s.rooms.pools[cl.Queue.ID], s.rooms.up)
	s.sweep.begin(&s.plan, s.all)
	later := s.sweep.free(s.among, now, now+w.limit)
	if s.try(e, w, s.among) {
		s.cycle.started++
		return
	}
	s.noteObstacle(cl)
	reserved := counter{kind: 'r', partition: w.partition}
	if most := s.cfg.BFJobPartCountReserve; !s.mayReserve(w, e.Now()) || most > 0 && s.cycle.counts[reserved] >= most {
		return
	}
	ready := s.rooms.ahead(cl.Shape.Parts[0].Need).readying(s.ready)
	for from := now; ; later = s.sweep.free(s.among, from, from+w.limit) {
		// With too few nodes by then, the forecast could only send the job later.
		if later > 0 && !s.exhaustive && !ready.by(later).shares(s.among, max(1, cl.nodes)) {
			from = later
			continue
		}
		f := s.willRun(w, s.among, now)
		start := max(f.start, from)
		if later > 0 && start > later {
			from = later
			continue
		}
		if start > now+model.Time(s.cfg.BFWindow) {
			return
		}
		begin, end := s.clock.onGrid(start, grid), s.clock.onGrid(start+w.limit, grid)
		nodes := s.nodesFor(w, s.among, f)
		if start > from && s.plan.clashes(nodes, begin, end) {
			from = start
			continue
		}
		s.plan.reserve(nodes, promise{from: begin, job: w.job.Job}, max(end, begin+grid))
		if s.cfg.BFJobPartCountReserve > 0 {
			s.cycle.counts[reserved]++
		}
		return
	}
}

// noteObstacle records whose reservation is in the way of a class that fits.
func (s *Scheduler) noteObstacle(cl *class) {
	if !s.fitsNow(cl) {
		return
	}
	var obstacle *promise
	for n := range s.rooms.now(cl.Shape.Parts[0].Need).fits.all {
		if !s.among.has(n) && s.plan.promised.has(n) {
			obstacle = &s.plan.first[n]
			break
		}
	}
	cl.verdict = obstacle.reason()
}

// mayReserve reports whether a job is old and urgent enough to hold others up.
func (s *Scheduler) mayReserve(w *waiter, now model.Time) bool {
	return now-w.since >= s.cfg.BFMinAgeReserve && (s.cfg.Priority == "basic" || w.priority >= int64(s.cfg.BFMinPrioReserve))
}
