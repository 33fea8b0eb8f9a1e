package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// cycle is the counts of one backfill cycle, which the bf_max_ parameters bound.
type cycle struct {
	tested, started int
	outOfSlices     bool // a job could not reserve, because the plan is as large as it may be
}

// counter names the jobs that one setting counts together, in one pass or cycle.
type counter struct{ setting, partition, user, account string }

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
			s.chosen = slices.AppendSeq(s.chosen[:0], r.set.all)
			s.plan.reserve(s.chosen, promise{from: max(r.From, s.plan.begin), name: r.Reservation}, r.To)
		}
	}
	for _, q := range p.Queues() {
		p.RefuseQueue(q, engine.Reason{})
		for _, class := range q.WithRoom() { // the reason for a class that is reached will replace this
			p.Refuse(class, untested)
		}
	}
	s.cycle = cycle{}
	s.round++
	clear(s.counts)
	// last only moves back, since a cycle takes room away and never gives any,
	// unless by preempting.
	last := len(s.ordered()) - 1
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
		if w := s.queue[i]; !s.passedOver(w) {
			s.testRecord(p, w)
			s.passOver(w)
		}
	}
	s.compact()
}

// testRecord tests a job and, for as long as that ends in a reservation, the further runs that it stands for.
func (s *Scheduler) testRecord(p engine.Pass, w *waiter) {
	justPreempted := false
	for run := range s.plannedRuns(w) {
		if justPreempted && (w.array.throttle == 0 || run < w.array.throttle) { // each task may preempt for itself
			w.preemptsAgain = 0
		}
		mayPreempt := p.Now() >= w.preemptsAgain
		if !w.mayRun(p.Now()) || slices.ContainsFunc(w.cycleLimits, s.reached) {
			return
		}
		for _, l := range w.cycleLimits {
			s.counts[l.counter]++
		}
		s.cycle.tested++
		reserved := s.test(p, w)
		if !reserved {
			return
		}
		justPreempted = mayPreempt && p.Now() < w.preemptsAgain
	}
}

func (s *Scheduler) cycleIsOver() bool {
	return s.cycle.outOfSlices || s.cycle.tested >= s.cfg.BFMaxJobTest ||
		s.cfg.BFMaxJobStart > 0 && s.cycle.started >= s.cfg.BFMaxJobStart
}

// mightStart reports false only for a job that cannot start in this cycle.
func (s *Scheduler) mightStart(p engine.Pass, w *waiter) bool {
	cl, now := w.class, p.Now()
	switch {
	case w.gone():
		return false
	case s.cfg.Preempt != preemptNone:
		return true
	case !cl.HasRoom() || !w.mayRun(now):
		return false
	case w.reservation != nil:
		return true
	}
	fits := s.rooms.now(cl.largest).fits
	lacking := fits.lacksOutside(cl.leastNodes, s.plan.promised)
	if lacking == 0 {
		return true
	}
	obstacle, end := &promise{}, s.clock.second(now)+w.limit
	s.usable.setBoth(fits, s.plan.promised)
	for n := range s.usable.all {
		if s.plan.first[n].from <= end {
			obstacle = &s.plan.first[n]
			continue
		}
		lacking--
		if lacking == 0 {
			return true
		}
	}
	p.Refuse(cl.Class, obstacle.reason())
	return false
}

// cycleLimit bounds the jobs of one kind that a cycle tests.
type cycleLimit struct {
	counter
	most int
}

// cycleLimits returns the limits that are set on an owner's jobs.
func (c *Config) cycleLimits(o *model.Owner, partition string) []cycleLimit {
	return slices.DeleteFunc([]cycleLimit{
		{counter{"bf_max_job_user_part", partition, o.User, ""}, c.BFMaxJobUserPart},
		{counter{"bf_max_job_part", partition, "", ""}, c.BFMaxJobPart},
		{counter{"bf_max_job_assoc", "", o.User, o.Account}, c.BFMaxJobAssoc},
		{counter{"bf_max_job_user", "", o.User, ""}, c.BFMaxJobUser},
	}, func(l cycleLimit) bool { return l.most == 0 })
}

// reached reports whether a limit is set and allows no more jobs.
func (s *Scheduler) reached(l cycleLimit) bool { return l.most > 0 && s.counts[l.counter] >= l.most }

// test starts a job or reserves nodes for it.
func (s *Scheduler) test(p engine.Pass, w *waiter) (reserved bool) {
	now, cl := s.clock.second(p.Now()), w.class
	inReservation := w.inReservation(p.Now())
	var later model.Time
	clear(s.among)
	if !w.confined(p.Now()) {
		s.all.setBoth(s.rooms.pools[cl.Queue().ID()], s.rooms.up)
		s.sweep.begin(&s.plan, s.all)
		later = s.sweep.free(s.among, now, now+w.limit)
	}
	if inReservation {
		p.Refuse(cl.Class, engine.Reason{Cause: model.Reserved, Detail: w.reservation.Reservation})
		s.addReserved(s.among, w.reservation, p.Now())
	}
	started := s.try(p, w, s.among)
	switch {
	case started:
		s.cycle.started++
	case !inReservation:
		s.noteObstacle(p, cl)
		if s.mayReserve(w, p.Now()) {
			reserved = s.reserve(w, now, later)
		}
	}
	return reserved
}

// reserve promises a job nodes for its expected start, if that is within the window.
// The sweep has left the nodes that are free from now in s.among, and more come at later.
func (s *Scheduler) reserve(w *waiter, now, later model.Time) (reserved bool) {
	perPartition := counter{setting: "bf_job_part_count_reserve", partition: w.partitionName}
	if s.reached(cycleLimit{perPartition, s.cfg.BFJobPartCountReserve}) {
		return false
	}
	s.planned = s.roomsFor(w.owner)
	grid, need, notReady := s.cfg.BFResolution, w.class.largest, 0
	copy(s.ready, s.planned.now(need).fits)
	for from := now; ; later = s.sweep.free(s.among, from, from+w.limit) {
		lacking := s.ready.lacks(w.class.leastNodes, s.among)
		readiness := s.planned.readinessOf(need, w.class.Shape().Pool)
		notReady, lacking = readiness.gather(s.ready, notReady, later, lacking, s.among)
		// With too few nodes by then, the forecast could only send the job later.
		if later > 0 && !s.exhaustive && lacking > 0 {
			from = later
			continue
		}
		start, cut := s.willRun(w.class, s.among, now)
		start = max(start, from)
		if later > 0 && start > later {
			from = later
			continue
		}
		if start > now+model.Time(s.cfg.BFWindow) {
			return false
		}
		begin, end := s.clock.onGrid(start, grid), s.clock.onGrid(start+w.limit, grid)
		nodes := s.nodesFor(w, s.among, cut)
		if start > from && s.plan.clashes(nodes, begin, end) {
			from = start
			continue
		}
		if s.plan.made >= cmp.Or(s.cfg.BFNodeSpaceSize, s.cfg.BFMaxJobTest) {
			s.cycle.outOfSlices = true
			return false
		}
		s.plan.reserve(nodes, promise{from: begin, job: w.job.Submission()}, max(end, begin+grid))
		if s.cfg.BFJobPartCountReserve > 0 {
			s.counts[perPartition]++
		}
		return true
	}
}

// noteObstacle records whose reservation is in the way of a class that fits.
func (s *Scheduler) noteObstacle(p engine.Pass, cl *class) {
	if !cl.HasRoom() {
		return
	}
	p.Refuse(cl.Class, engine.Reason{Cause: model.Reserved})
	for n := range s.rooms.now(cl.largest).fits.all {
		if !s.among.has(n) && s.plan.promised.has(n) {
			p.Refuse(cl.Class, s.plan.first[n].reason())
			return
		}
	}
}

// mayReserve reports whether a job is old and urgent enough to hold others up.
func (s *Scheduler) mayReserve(w *waiter, now model.Time) bool {
	urgent := s.cfg.Priority == basicPriority || w.priority >= int64(s.cfg.BFMinPrioReserve)
	return urgent && now-w.since >= s.cfg.BFMinAgeReserve
}
