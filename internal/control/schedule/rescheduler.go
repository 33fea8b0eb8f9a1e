package schedule

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// ReschedulerSettings is the rescheduler.* keys.
type ReschedulerSettings struct {
	On       *bool      `key:"enabled" main:"true" doc:"move running jobs off lightly used nodes; on by default only under policy drr"`
	Interval model.Time `key:"interval" default:"5m" min:"1s" max:"365d" doc:"time between its cycles"`
	Moves    int        `key:"moves" default:"16" min:"1" doc:"the most jobs that one cycle moves"`
	Pause    model.Time `key:"pause" default:"8s" max:"1d" doc:"how long a move stops the whole job"`
	JobMoves int        `key:"moves_per_job" default:"3" min:"1" doc:"the most times that one job is moved"`
	Rest     model.Time `key:"rest" default:"30m" doc:"the least time between two moves of one job"`
}

// Rescheduler empties lightly used nodes by moving their jobs to fuller ones. It
// is an engine.Source, so it works beside any policy, and it sleeps while
// nothing changes.
type Rescheduler struct {
	ReschedulerSettings
	tightest *cluster.Index
	armed    bool
	moved    map[engine.Index]moves
}

type moves struct {
	count int
	last  model.Time
}

// NewRescheduler returns the component.
func NewRescheduler(s ReschedulerSettings, c *cluster.Cluster) *Rescheduler {
	return &Rescheduler{ReschedulerSettings: s, tightest: cluster.NewIndex(c, place.Tightest{}), moved: map[engine.Index]moves{}}
}

// Begin implements engine.Source.
func (*Rescheduler) Begin(*engine.Engine) {}

// Elapse implements engine.Observer.
func (*Rescheduler) Elapse(*engine.Engine, model.Time) {}

// Observe sets the next cycle once there is something new for it to look at.
func (r *Rescheduler) Observe(e *engine.Engine, ev engine.Event) {
	if ev.Kind == engine.Ended || ev.Kind == engine.Dropped {
		delete(r.moved, ev.Job.Index)
	}
	r.arm(e)
}

func (r *Rescheduler) arm(e *engine.Engine) {
	if !r.armed {
		r.armed = true
		e.At(e.Began()+(e.Now()-e.Began()+1).Ceil(r.Interval), engine.WhileJobsWait, func() { r.cycle(e) })
	}
}

func (r *Rescheduler) cycle(e *engine.Engine) {
	r.armed = false
	var light []*cluster.Node
	for _, n := range e.Cluster.Nodes {
		if isLight(n) {
			light = append(light, n)
		}
	}
	slices.SortStableFunc(light, func(a, b *cluster.Node) int { return cmp.Compare(allocation(a), allocation(b)) })
	left := r.Moves
	for _, n := range light {
		if jobs := e.JobsOn(n); isLight(n) && len(jobs) <= left && r.allMayMove(e, jobs) {
			left -= r.empty(e, n, slices.Clone(jobs))
		}
	}
}

func allocation(n *cluster.Node) float64 { return 1 - float64(n.GPU)/float64(n.Group.Resources.GPU) }

func isLight(n *cluster.Node) bool {
	return n.Open() && !n.Idle() && n.Group.GPUs > 0 && allocation(n) <= 0.5
}

// allMayMove pins the gangs whose strategy a partial move could break.
func (r *Rescheduler) allMayMove(e *engine.Engine, jobs []*engine.Job) bool {
	for _, j := range jobs {
		m := r.moved[j.Index]
		if m.count >= r.JobMoves || j.Shape.Size > 1 && j.Shape.Request.Strategy != model.Pack {
			return false
		}
		if m.count > 0 && e.Now()-m.last < r.Rest {
			if r.Rest < model.Never {
				r.arm(e) // time alone will change that
			}
			return false
		}
	}
	return true
}

// empty moves every bundle off a node, largest first, if they all fit on fuller
// nodes and fragmentation falls. It returns how many jobs it moved.
func (r *Rescheduler) empty(e *engine.Engine, from *cluster.Node, jobs []*engine.Job) int {
	type bundle struct {
		change int
		need   *cluster.Need
	}
	var bundles []bundle
	changes := make([]engine.Change, len(jobs))
	for i, j := range jobs {
		changes[i] = engine.Change{Job: j, Grant: engine.Grant{Shape: j.Shape, Rate: j.GrantedRate(), Pause: max(0, j.Resumes()-e.Now()) + r.Pause}}
		for _, s := range j.Slots {
			if s.Node == from.ID {
				bundles = append(bundles, slices.Repeat([]bundle{{i, s.Need}}, int(s.Count))...)
			} else if changes[i].Slots = append(changes[i].Slots, s); !e.Cluster.Nodes[s.Node].Open() {
				return 0 // it could not be placed there again
			}
		}
	}
	slices.SortStableFunc(bundles, func(a, b bundle) int {
		return cmp.Or(cmp.Compare(b.need.GPU, a.need.GPU), cmp.Compare(b.need.CPU, a.need.CPU))
	})
	fall := place.Looseness(from)
	t := e.Cluster.Try()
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
		r.moved[j.Index] = moves{r.moved[j.Index].count + 1, e.Now()}
	}
	e.Move(changes...)
	return len(jobs)
}
