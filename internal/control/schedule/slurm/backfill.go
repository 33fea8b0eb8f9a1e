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

var untested = engine.Reason{Cause: model.Behind, Detail: "beyond the jobs that backfill tests"}

// backfill takes the waiting jobs in order. Each starts if it can run to its
// time limit on nodes that no earlier job has reserved, and otherwise reserves
// whole nodes for its expected start.
//
// A plan lasts only for its cycle, so all that matters is which jobs start. The
// cycle therefore ends with the last job that still could.
func (s *Scheduler) backfill(p engine.Pass) {
	now, grid := s.clock.second(p.Now()), s.cfg.BFResolution
	horizon := now + model.Time(s.cfg.BFWindow)
	s.plan.reset(s.clock.onGrid(now, grid), s.clock.onGrid(horizon, grid), s.rooms.up, len(s.rooms.held))
	for _, r := range s.reservations {
		if r.To > now {
			s.plan.reserve(r.nodes, promise{from: max(r.From, s.plan.begin), name: r.Reservation}, r.To)
		}
	}
	for _, q := range p.Queues() {
		for _, class := range q.AllClasses() { // the verdict on a class that fits and is reached will replace this
			s.classOf(class).verdict = untested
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
	for i := 0; p.Err() == nil && !s.cycleIsOver(); i++ {
		for !s.exhaustive && last >= i && !s.mightStart(p, s.queue[last]) {
			last--
		}
		if i > last {
			break
		}
		if w := s.queue[i]; s.mayRun(w, p.Now()) && s.withinCycleLimits(w) {
			s.countTest(w)
			s.test(p, w)
		}
	}
	s.compact()
}

func (s *Scheduler) cycleIsOver() bool {
	return s.cycle.tested >= s.cfg.BFMaxJobTest ||
		s.cfg.BFMaxJobStart > 0 && s.cycle.started >= s.cfg.BFMaxJobStart ||
		len(s.plan.slices) > cmp.Or(s.cfg.BFNodeSpaceSize, s.cfg.BFMaxJobTest)
}

// mightStart reports false only for a job that cannot start in this cycle.
func (s *Scheduler) mightStart(p engine.Pass, w *waiter) bool {
	cl, now := w.class, p.Now()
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
	for n := range s.rooms.now(cl.Shape().Parts[0].Need).fits.all {
		if s.plan.promised.has(n) && s.plan.first[n].from <= s.clock.second(now)+w.limit {
			obstacle = &s.plan.first[n]
			continue
		}
		lacking--
		if lacking == 0 {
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

// cycleLimit bounds the jobs of one kind that a cycle tests; 0 is no limit.
type cycleLimit struct {
	counter
	most int
}

func (s *Scheduler) cycleLimits(w *waiter) [4]cycleLimit {
	o := w.job.Owner()
	return [...]cycleLimit{
		{counter{'b', w.partition, o.User, ""}, s.cfg.BFMaxJobUserPart},
		{counter{'p', w.partition, "", ""}, s.cfg.BFMaxJobPart},
		{counter{'a', nil, o.User, o.Account}, s.cfg.BFMaxJobAssoc},
		{counter{'u', nil, o.User, ""}, s.cfg.BFMaxJobUser},
	}
}

func (s *Scheduler) withinCycleLimits(w *waiter) bool {
	if s.testsAll {
		return true
	}
	for _, l := range s.cycleLimits(w) {
		if l.most > 0 && s.cycle.counts[l.counter] >= l.most {
			return false
		}
	}
	return true
}

func (s *Scheduler) countTest(w *waiter) {
	s.cycle.tested++
	if s.testsAll {
		return
	}
	for _, l := range s.cycleLimits(w) {
		if l.most > 0 {
			s.cycle.counts[l.counter]++
		}
	}
}

// test starts a job or reserves nodes for it.
func (s *Scheduler) test(p engine.Pass, w *waiter) {
	now, cl := s.clock.second(p.Now()), w.class
	grid := s.cfg.BFResolution
	if w.inReservation(p.Now()) {
		cl.verdict = engine.Reason{Cause: model.Reserved, Detail: w.reservation.Reservation}
		started := s.try(p, w, w.reservation.set)
		if started {
			s.cycle.started++
		}
		return
	}
	s.all.setBoth(s.rooms.pools[cl.Queue().ID()], s.rooms.up)
	s.sweep.begin(&s.plan, s.all)
	later := s.sweep.free(s.among, now, now+w.limit)
	started := s.try(p, w, s.among)
	if started {
		s.cycle.started++
		return
	}
	s.noteObstacle(cl)
	reserved := counter{kind: 'r', partition: w.partition}
	most := s.cfg.BFJobPartCountReserve
	if !s.mayReserve(w, p.Now()) || most > 0 && s.cycle.counts[reserved] >= most {
		return
	}
	ready := s.rooms.ahead(cl.Shape().Parts[0].Need).readying(s.ready)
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
		s.plan.reserve(nodes, promise{from: begin, job: w.job.Submission()}, max(end, begin+grid))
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
	for n := range s.rooms.now(cl.Shape().Parts[0].Need).fits.all {
		if !s.among.has(n) && s.plan.promised.has(n) {
			obstacle = &s.plan.first[n]
			break
		}
	}
	cl.verdict = obstacle.reason()
}

// mayReserve reports whether a job is old and urgent enough to hold others up.
func (s *Scheduler) mayReserve(w *waiter, now model.Time) bool {
	urgent := s.cfg.Priority == "basic" || w.priority >= int64(s.cfg.BFMinPrioReserve)
	return urgent && now-w.since >= s.cfg.BFMinAgeReserve
}
