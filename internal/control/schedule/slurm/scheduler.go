// Package slurm schedules as slurmctld does: a main loop that stops at the first
// job that does not fit, a backfill cycle that plans whole nodes by time limits,
// multifactor priority, limits, reservations and preemption. The rules are those
// of Slurm 22.05 with select/cons_tres and no topology.
package slurm

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Scheduler is the policy. It is an engine.Admitter, an engine.Scheduler and an engine.Meter.
type Scheduler struct {
	cfg    *Config
	placer *cluster.Placer // nil for Slurm's own choice of nodes
	timers engine.Clock
	// exhaustive turns off the shortcuts of backfill, so that tests can check them.
	exhaustive bool

	queue        []*waiter
	fresh        []*waiter // not yet in the queue
	requeued     []*waiter // in the queue, and yet to be held
	classes      []*class  // by Class.ID
	owners       map[*model.Owner]*owner
	busy         []*owner // those that have had a running job, if jobs may be preempted
	quotas       map[quotaKey]*quota
	rules        *admit.Rules // nil if the site has none
	reservations []*reservation
	testsAll     bool // backfill passes over no job, so it stops at bf_max_job_test

	arrays      map[*model.Array]*array
	tasks       map[*model.Array]int // Site.Tasks
	yielding    []*waiter            // requeued tasks that still have their turn
	turnsPassed bool                 // so more tasks may wait than their throttle lets run
	round       int                  // counts passes and cycles

	tree                         *fairTree
	topJobFactor, topQOSPriority float64
	calculated                   model.Time // when priorities last were

	clock      clock
	jobsWaited bool       // since the last instant
	freed      bool       // a job has ended or a node has opened
	stale      bool       // the holds may have changed
	reviewed   model.Time // when they were last reviewed
	calcWake   model.Time // the timer last set, so as not to set it twice

	lanes     []*lane
	unsorted  bool // the queue has jobs at its end that belong elsewhere
	outlooks  []*outlook
	warned    map[engine.Index]bool // running jobs in their grace time
	graceOver []engine.Ref
	ranBefore func(*engine.Job) model.Time

	rooms    rooms
	planned  *rooms // those of the job for which a start is being sought
	plan     plan
	sweep    sweep
	cycle    cycle
	counts   map[counter]int     // of the present pass or cycle
	blockers []engine.Submission // by pool: the job at which the main loop stopped

	// Working space.
	all, among, usable, tier, ready nodeSet
	chosen                          []cluster.NodeID
	runs                            []run
	slots                           []cluster.Slot
	left                            []cluster.Part
}

// Site is what the policy knows of a run before it begins.
type Site struct {
	Clock   engine.Clock
	Cluster *cluster.Cluster
	// Placer, if not nil, replaces Slurm's choice of nodes for the jobs that start.
	Placer       *cluster.Placer
	Reservations []control.Outage
	// Owners are those who have an account. A fair-share rank is out of them all.
	Owners []*model.Owner
	// Used is what ran before the run began, for fair share.
	Used []control.Use
	// RanBefore, if not nil, gives how long a job had run when the run began.
	RanBefore func(*engine.Job) model.Time
	// Tasks is the size of each array.
	Tasks map[*model.Array]int
	// Dated is set if times are dates. The loops then tick by the wall clock, as the
	// real ones do, and otherwise by a clock that starts with the run.
	Dated bool
	// Random decides the timing within each second.
	Random *rand.Rand
}

// New returns the policy.
func New(cfg *Config, site Site) (*Scheduler, error) {
	s := &Scheduler{
		cfg: cfg, placer: site.Placer, timers: site.Clock,
		clock: newClock(cfg, site), calculated: site.Clock.Began(),
		rooms: rooms{cluster: site.Cluster}, blockers: make([]engine.Submission, len(site.Cluster.Pools)),
		owners: map[*model.Owner]*owner{}, quotas: map[quotaKey]*quota{}, counts: map[counter]int{}, testsAll: true,
		arrays: map[*model.Array]*array{}, tasks: site.Tasks,
		warned: map[engine.Index]bool{}, ranBefore: site.RanBefore,
	}
	if s.ranBefore == nil {
		s.ranBefore = func(*engine.Job) model.Time { return 0 }
	}
	s.expectReservations(site.Reservations)
	if len(cfg.Partitions) == 0 {
		s.topJobFactor = 1
	}
	for _, p := range cfg.Partitions {
		s.topJobFactor = max(s.topJobFactor, float64(p.JobFactor))
	}
	for _, q := range cfg.QOS {
		s.topQOSPriority = max(s.topQOSPriority, float64(q.Priority))
	}
	tree, treeErr := newFairTree(cfg)
	if err := cmp.Or(treeErr, checkPreemptees(cfg.QOS)); err != nil {
		return nil, err
	}
	s.tree = tree
	if cfg.WeightFairshare > 0 {
		for _, o := range site.Owners {
			s.ownerOf(o)
		}
		s.chargePast(site.Used)
		s.tree.rank(site.Clock.Began())
	}
	return s, nil
}

// prepare brings all that depends on time or on nodes up to this instant.
func (s *Scheduler) prepare() {
	changed, grown := s.rooms.sync()
	for _, o := range s.outlooks {
		o.sync()
	}
	if grown {
		for _, set := range []*nodeSet{&s.all, &s.among, &s.usable, &s.tier, &s.ready} {
			*set = s.rooms.newSet()
		}
		for _, r := range s.reservations {
			r.set = s.rooms.newSet()
			r.set.addNodes(r.Nodes)
		}
	}
	s.clock.catchUp(s.timers.Now(), s.jobsWaited)
	s.reprioritise(s.timers.Now())
	if changed {
		s.freed = s.freed || s.timers.Now() > s.timers.Began()
		s.clock.changed()
	}
}

// disturb is for timers: time alone has made a pass worth running.
func (s *Scheduler) disturb() {
	s.prepare()
	s.clock.changed()
	s.clock.request(s.timers.Now())
	s.stale = true
	s.timers.Reschedule()
}

// Observe keeps track of the running jobs, whoever starts or stops them.
func (s *Scheduler) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Dropped {
		s.clock.changed()
	}
	if ev.Kind != engine.Started && !ev.Kind.Stopped() {
		return
	}
	s.prepare()
	j, own := ev.Job, s.ownerOf(ev.Job.Owner())
	sign := int64(1)
	if ev.Kind == engine.Started {
		end := s.clock.second(v.Now()) + j.Stretch(s.limitOf(own, j))
		s.rooms.occupy(j, end)
		for _, o := range s.outlooks {
			o.occupy(j, s.endIn(o, j, end))
		}
		s.notePreemptable(own, j)
	} else {
		sign = -1
		s.rooms.vacate(j)
		for _, o := range s.outlooks {
			o.vacate(j)
		}
		delete(s.warned, j.Index())
		if i := slices.Index(own.running, j); i >= 0 {
			own.running = slices.Delete(own.running, i, i+1)
		}
		s.freed = true
	}
	if s.cfg.WeightFairshare > 0 {
		s.tree.charge(own.share, v.Now(), float64(sign)*s.billing(own, j))
	}
	own.count(j, s.rooms.cluster, sign)
	s.countTask(j, int(sign))
	if s.rules.Capped() {
		s.rules.Permit(j).Count(model.Amount(sign))
	}
	s.stale = s.stale || len(own.quotas) > 0 || s.rules.Capped()
	s.clock.changed()
}

// Elapse implements engine.Meter.
func (s *Scheduler) Elapse(v engine.View, _ model.Time) { s.jobsWaited = v.Waiting() > 0 }

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule(p engine.Pass) {
	now, c := p.Now(), &s.clock
	s.endGrace(p)
	// The report of an epilog's end starts a pass at once. With no epilog, the
	// end of a job only asks for one, as a submission does.
	atOnce := s.freed && s.cfg.Epilog && !s.cfg.Defer
	if s.freed && !atOnce {
		c.request(now)
	}
	due, full := c.takePass(now)
	s.freed = false
	loopDue := s.cfg.SchedInterval < model.Never && (due || atOnce)
	if loopDue {
		complete := s.mainLoop(p, full)
		c.unsettled = c.unsettled && !complete
	}
	cycleDue := c.takeCycle(now)
	if cycleDue {
		s.backfill(p)
	}
	if cycleDue || loopDue && !s.backfills() {
		p.EndRound()
	}
	if s.freed { // by preemption
		s.freed = false
		c.request(now + 1)
	}
	s.passTurns(p)
	s.takeArrivals(p.Gate()) // the jobs that were requeued
	s.reviewHolds(p)
	anyFits := s.explain(p)
	s.planWake(p, anyFits)
}

// planWake asks for the next tick that could start something. If no job fits,
// none can until something else happens.
func (s *Scheduler) planWake(p engine.Pass, anyFits bool) {
	if p.Waiting() == 0 || !anyFits && s.cfg.Preempt == preemptNone {
		return
	}
	p.Wake(s.clock.nextWork())
	if at := s.calculated + s.cfg.period(); s.cfg.drifts() && p.Waiting() > 1 && at != s.calcWake {
		s.calcWake = at
		p.At(at, engine.Incidental, p.Reschedule)
	}
}
