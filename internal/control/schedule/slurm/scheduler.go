// Package slurm schedules as slurmctld does: a main loop that stops at the first
// job that does not fit, a backfill cycle that plans whole nodes by time limits,
// multifactor priority, limits, reservations and preemption. The rules are those
// of Slurm 22.05 with select/cons_tres and no topology.
package slurm

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Scheduler is the policy. It is an engine.Scheduler and an engine.Observer.
type Scheduler struct {
	cfg    *Config
	placer *cluster.Placer // nil for Slurm's own choice of nodes
	random *rand.Rand
	engine *engine.Engine // set at the first instant
	// exhaustive turns off the shortcuts of backfill, so that tests can check them.
	exhaustive bool

	queue, fresh []*waiter
	classes      []*class // by Class.ID
	owners       map[*model.Owner]*owner
	busy         []*owner // those that have had a running job, if jobs may be preempted
	partitions   map[string]*partition
	quotas       map[quotaKey]*quota
	reservations []*reservation
	running      map[engine.Index]uint64 // the Generation under which rooms knows each job
	testsAll     bool                    // backfill passes over no job, so it stops at bf_max_job_test

	tree                         *fairTree
	qosRanks                     map[string]int
	topJobFactor, topQOSPriority float64
	calculated                   model.Time // when priorities last were

	clock       clock
	jobsWaited  bool       // since the last instant
	freed       bool       // a job has ended or a node has opened
	stale       bool       // the reasons of single jobs may have changed
	reviewed    model.Time // when they were last given
	lookAgainAt model.Time // when a job becomes preemptable
	// The timers last set, so as not to set them twice.
	exemptWake, calcWake model.Time

	rooms    rooms
	plan     plan
	sweep    sweep
	cycle    cycle
	blockers []*model.Job // by pool: the job at which the main loop stopped

	// Working space.
	all, among, usable, tier, ready nodeSet
	chosen                          []cluster.NodeID
	slots                           []cluster.Slot
	left                            []cluster.Part
}

// Reservation is a model.Outage that has a name, with its nodes found.
type Reservation struct {
	model.Outage
	Nodes []*cluster.Node
}

// New returns the policy. placer, if not nil, replaces Slurm's choice of nodes
// for the jobs that start. random decides the timing within each second.
func New(cfg *Config, c *cluster.Cluster, placer *cluster.Placer, reservations []Reservation, random *rand.Rand) (*Scheduler, error) {
	s := &Scheduler{
		cfg: cfg, placer: placer, random: random, rooms: rooms{cluster: c}, blockers: make([]*model.Job, len(c.Pools)),
		owners: map[*model.Owner]*owner{}, partitions: map[string]*partition{}, quotas: map[quotaKey]*quota{},
		running: map[engine.Index]uint64{}, cycle: cycle{counts: map[counter]int{}}, lookAgainAt: model.Never,
		testsAll: cfg.BFMaxJobUser+cfg.BFMaxJobPart+cfg.BFMaxJobAssoc+cfg.BFMaxJobUserPart == 0,
	}
	for _, r := range reservations {
		kept := &reservation{Outage: r.Outage}
		for _, n := range r.Nodes {
			kept.nodes = append(kept.nodes, n.ID)
		}
		s.reservations = append(s.reservations, kept)
	}
	if len(cfg.Partitions) == 0 {
		s.topJobFactor = 1
	}
	for _, p := range cfg.Partitions {
		s.topJobFactor = max(s.topJobFactor, float64(p.JobFactor))
	}
	for _, q := range cfg.QOS {
		s.topQOSPriority = max(s.topQOSPriority, float64(q.Priority))
	}
	var treeErr, ranksErr error
	s.tree, treeErr = newFairTree(cfg)
	s.qosRanks, ranksErr = qosRanks(cfg.QOS)
	return s, cmp.Or(treeErr, ranksErr)
}

// prepare brings all that depends on time or on nodes up to this instant.
func (s *Scheduler) prepare(e *engine.Engine) {
	if s.engine == nil {
		s.begin(e)
	}
	changed, grown := s.rooms.sync()
	if grown {
		for _, set := range []*nodeSet{&s.all, &s.among, &s.usable, &s.tier, &s.ready} {
			*set = s.rooms.newSet()
		}
		for _, r := range s.reservations {
			r.set = s.rooms.newSet()
			for _, n := range r.nodes {
				r.set.add(n)
			}
		}
	}
	s.clock.catchUp(e.Now(), s.jobsWaited)
	s.reprioritise(e)
	if changed {
		s.freed = s.freed || e.Now() > e.Began()
		s.clock.changed()
	}
}

func (s *Scheduler) begin(e *engine.Engine) {
	s.engine, s.clock, s.calculated = e, newClock(s.cfg, e.Began(), s.random), e.Began()
	if s.cfg.WeightFairshare > 0 { // a rank is out of all the users that there are
		for i := range e.Jobs() {
			s.ownerOf(e.Spec(engine.Index(i)).Owner)
		}
		s.tree.rank(e.Began())
	}
	for _, r := range s.reservations {
		for _, at := range []model.Time{r.From, r.To} {
			if at > e.Now() {
				e.At(at, engine.WhileJobsWait, func() { s.disturb(e) })
			}
		}
	}
}

// disturb is for timers: time alone has made a pass worth running.
func (s *Scheduler) disturb(e *engine.Engine) {
	s.prepare(e)
	s.clock.changed()
	s.clock.request(e.Now())
	s.stale = true
	e.Reschedule()
}

// Enqueue implements engine.Scheduler.
func (s *Scheduler) Enqueue(_ *engine.Engine, j *engine.Job) {
	s.fresh = append(s.fresh, &waiter{job: j, generation: j.Generation})
}

// Observe keeps track of the running jobs, whoever starts or stops them.
func (s *Scheduler) Observe(e *engine.Engine, ev engine.Event) {
	j, sign := ev.Job, int64(-1)
	switch ev.Kind {
	case engine.Started:
		sign = 1
	case engine.Ended, engine.Preempted, engine.Failed, engine.Vacated:
	case engine.Dropped:
		s.clock.changed()
		return
	default:
		return
	}
	s.prepare(e)
	own := s.ownerOf(j.Owner)
	if sign > 0 {
		s.running[j.Index] = j.Generation
		s.rooms.occupy(j.Slots, j.Generation, wholeSeconds(e.Now())+own.limitOf(j))
	} else {
		s.rooms.vacate(j.Slots, s.running[j.Index])
		delete(s.running, j.Index)
		s.freed = true
	}
	if s.cfg.Preempt != "none" && own.preemptMode != "off" {
		s.track(own, j, sign > 0)
	}
	if s.cfg.WeightFairshare > 0 {
		s.tree.charge(own.share, e.Now(), float64(sign)*s.billing(own, j))
	}
	own.count(j, sign)
	s.stale = s.stale || len(own.quotas) > 0
	s.clock.changed()
}

func (s *Scheduler) track(own *owner, j *engine.Job, started bool) {
	if own.running == nil {
		s.busy = append(s.busy, own)
	}
	if started {
		own.running = append(own.running, j)
		return
	}
	i := slices.Index(own.running, j)
	own.running = slices.Delete(own.running, i, i+1)
}

// Elapse implements engine.Observer.
func (s *Scheduler) Elapse(e *engine.Engine, _ model.Time) { s.jobsWaited = e.Waiting > 0 }

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule(e *engine.Engine) {
	s.prepare(e)
	now, c := e.Now(), &s.clock
	s.takeArrivals(e)
	// The report of an epilog's end starts a pass at once. With no epilog, the
	// end of a job only asks for one, as a submission does.
	atOnce := s.freed && s.cfg.Epilog && !s.cfg.Defer
	if s.freed && !atOnce {
		c.request(now)
	}
	due, full := c.takePass(now)
	s.freed = false
	if s.cfg.SchedInterval < model.Never && (due || atOnce) && s.mainLoop(e, full) {
		c.unsettled = false
	}
	if c.takeCycle(now) {
		s.backfill(e)
	}
	if s.freed { // by preemption
		s.freed = false
		c.request(now + 1)
	}
	s.takeArrivals(e) // the jobs that were requeued
	s.planWake(e, s.explain(e))
}

func (s *Scheduler) takeArrivals(e *engine.Engine) {
	if len(s.fresh) > 0 {
		s.clock.request(e.Now())
		s.clock.changed()
		s.admit(e)
	}
	s.compact()
}

// planWake asks for the next tick that could start something. If no job fits,
// none can until something else happens.
func (s *Scheduler) planWake(e *engine.Engine, anyFits bool) {
	if at := s.lookAgainAt; at < model.Never && at != s.exemptWake {
		s.exemptWake = at
		e.At(at, engine.WhileJobsWait, func() { s.disturb(e) })
	}
	s.lookAgainAt = model.Never
	if e.Waiting == 0 || !anyFits && s.cfg.Preempt == "none" {
		return
	}
	e.Wake(s.clock.nextWork())
	if at := s.calculated + s.cfg.period(); s.cfg.drifts() && e.Waiting > 1 && at != s.calcWake {
		s.calcWake = at
		e.At(at, engine.Incidental, e.Reschedule)
	}
}
