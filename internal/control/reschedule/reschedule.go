// Package reschedule empties lightly used nodes by moving their jobs to fuller
// ones. It works beside any policy, and sleeps while nothing changes.
package reschedule

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Settings is the rescheduler.* keys.
type Settings struct {
	On                    *bool
	Interval, Pause, Rest model.Time
	Moves, JobMoves       int
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("rescheduler.")
	k.Add("enabled", &s.On, "move running jobs off lightly used nodes; on by default only under policy drr").Main()
	k.Add("interval", &s.Interval, "time between its cycles").Default("5m").Min("1s").Max("365d")
	k.Add("moves", &s.Moves, "the most jobs that one cycle moves").Default("16").Min("1")
	k.Add("pause", &s.Pause, "how long a move stops the whole job").Default("8s").Max("1d")
	k.Add("moves_per_job", &s.JobMoves, "the most times that one job is moved").Default("3").Min("1")
	k.Add("rest", &s.Rest, "the least time between two moves of one job").Default("30m")
}

// rescheduler is an engine.Observer.
type rescheduler struct {
	Settings
	pass     engine.Pass
	tightest *cluster.Index
	armed    bool
	moved    map[engine.Index]moves
}

type moves struct {
	count int
	last  model.Time
}

// Part is the component.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Build: func(w *control.Wiring) error {
	s := config.Get[Settings](w.Values)
	if on := cmp.Or(s.On, &w.Policy.Reschedules); !*on {
		w.Unread("unless rescheduler is true", "rescheduler.")
		return nil
	}
	w.Notef("The rescheduler moves running jobs off lightly used nodes every %v; a move pauses a job for %v.",
		s.Interval, s.Pause)
	w.Engine.Watch(&rescheduler{
		Settings: *s, pass: w.Engine.World().Pass(),
		tightest: cluster.NewIndex(w.Cluster, place.TightestRule{}), moved: map[engine.Index]moves{},
	})
	return nil
}}

// Observe sets the next cycle once there is something new for it to look at.
func (r *rescheduler) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Ended || ev.Kind == engine.Dropped {
		delete(r.moved, ev.Job.Index())
	}
	r.arm()
}

func (r *rescheduler) arm() {
	if !r.armed {
		r.armed = true
		r.pass.At(r.pass.NextRound(r.pass.Now()+1, r.Interval), engine.WhileJobsWait, r.cycle)
	}
}

func (r *rescheduler) cycle() {
	r.armed = false
	var light []*cluster.Node
	for _, n := range r.pass.Inventory().Nodes {
		if isLight(n) {
			light = append(light, n)
		}
	}
	slices.SortStableFunc(light, func(a, b *cluster.Node) int { return cmp.Compare(allocation(a), allocation(b)) })
	left := r.Moves
	for _, n := range light {
		jobs := r.pass.JobsOn(n)
		if !isLight(n) || len(jobs) > left {
			continue
		}
		switch i := slices.IndexFunc(jobs, func(j *engine.Job) bool { return r.pinned(j) || r.resting(j) }); {
		case i < 0:
			left -= r.empty(n, slices.Clone(jobs))
		case !r.pinned(jobs[i]) && r.Rest < model.Never:
			r.arm() // time alone will change that
		}
	}
}

func allocation(n *cluster.Node) float64 { return 1 - float64(n.GPU)/float64(n.Group.Resources.GPU) }

func isLight(n *cluster.Node) bool {
	return n.Open() && !n.Idle() && n.Group.GPUs > 0 && allocation(n) <= 0.5
}

// pinned reports whether a job has used up its moves, has rules between pods that a move could break,
// or is a gang whose strategy a partial move could.
func (r *rescheduler) pinned(j *engine.Job) bool {
	if c := r.pass.Cluster(); c.Filters(j.Shape()) || c.BearsOnOthers(j.Shape()) {
		return true
	}
	return r.moved[j.Index()].count >= r.JobMoves || j.Shape().Size > 1 && j.Shape().Request.Strategy != model.Pack
}

func (r *rescheduler) resting(j *engine.Job) bool {
	m := r.moved[j.Index()]
	return m.count > 0 && r.pass.Now()-m.last < r.Rest
}

// empty moves every bundle off a node, largest first, if they all fit on fuller
// nodes and fragmentation falls. It returns how many jobs it moved.
func (r *rescheduler) empty(from *cluster.Node, jobs []*engine.Job) int {
	type bundle struct {
		change int
		need   *cluster.Need
	}
	c, now := r.pass.Cluster(), r.pass.Now()
	var bundles []bundle
	changes := make([]engine.Change, len(jobs))
	for i, j := range jobs {
		changes[i].Job = j
		pause := j.PauseLeft(now) + r.Pause
		changes[i].Grant = engine.Grant{Shape: j.Shape(), Rate: j.GrantedRate(), Pause: pause}
		for _, s := range j.Slots() {
			switch {
			case s.Node == from.ID:
				bundles = append(bundles, slices.Repeat([]bundle{{i, s.Need}}, int(s.Count))...)
			case c.Nodes[s.Node].Open():
				changes[i].Slots = append(changes[i].Slots, s)
			default:
				return 0 // it could not be placed there again
			}
		}
	}
	slices.SortStableFunc(bundles, func(a, b bundle) int {
		return cmp.Or(cmp.Compare(b.need.GPU, a.need.GPU), cmp.Compare(b.need.CPU, a.need.CPU))
	})
	fall := place.Looseness(from)
	t := c.Try()
	t.Hide(from.ID)
	for _, b := range bundles {
		to, device := r.tightest.Choose(b.need)
		if to == nil || to.Group.GPUs > 0 && (to.Idle() || allocation(to) < allocation(from)) {
			fall = 0
			break
		}
		slot := cluster.SlotOn(to, b.need, device, 1)
		fall += place.Looseness(to)
		t.Take(slot)
		fall -= place.Looseness(to)
		changes[b.change].Slots = append(changes[b.change].Slots, slot)
	}
	t.Undo()
	if fall <= 0 {
		return 0
	}
	for _, j := range jobs {
		r.moved[j.Index()] = moves{r.moved[j.Index()].count + 1, now}
	}
	r.pass.Move(changes...)
	return len(jobs)
}
