package scale

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// wholeNode is a made-up resource that only idle nodes have. It stands for the
// exclusive use of a node, which Ray does not know. Nodes have it only from the
// first exclusive job on, so that it sways no other run's scores.
const wholeNode = "whole node"

// maxGroups is how many waiting placement groups Ray reports to its autoscaler.
const maxGroups = 1000

// view shows the engine's state to the rules. Types are in the order of groups.
type view struct {
	decide.Situation
	cluster *cluster.Inventory
	rules   *Rules
	head    *cluster.Node // nil if there is none

	actual    []decide.Vector // by group: what a running node has
	exclusive bool            // nodes have wholeNode

	cpu, gpu, memory, whole int // positions in a Vector

	members []member        // by NodeID
	nodes   []*cluster.Node // those not known to have gone, by id
	shown   []*cluster.Node // by position in the Situation, before any queued nodes
	touched []*cluster.Node // those to describe again: their jobs or State have changed since they were shown
	states  int             // the cluster's StateChanges at the last relist, or -1 if a node has come since

	spareNodes []decide.Node // for the Situation's next list
	wants
}

// member is what the autoscaler remembers of a node.
type member struct {
	known, removed bool
	launched       model.Time // just after its launch, or 0 if it was there
	idleSince      model.Time
	keptFor        decide.Purpose
	inLull         bool       // cheapest has noted that it is idle
	early          model.Time // see decide.Node.Early

	touched  bool
	position int           // in the Situation, or hidden
	free     decide.Vector // backs its Available
}

// hidden is the position of a node that is not in the Situation.
const hidden = -1

func newView(c *cluster.Inventory, s *Settings, rules *Rules) view {
	v := view{cluster: c, rules: rules}
	v.sizes, v.allowed = map[sizeKey]*size{}, map[string][]bool{}
	v.Workspace, v.InV2Order = &decide.Workspace{}, rules.inV2Order
	v.MaxWorkers = min(*cmp.Or(s.MaxWorkers, new(input.MaxNodes)), input.MaxNodes)
	all := []map[string]float64{{wholeNode: 1, decide.CPU: 1, decide.GPU: 1, decide.Memory: 1}}
	for _, g := range c.Groups {
		all = append(all, amounts(g.Resources), amounts(*cmp.Or(g.Declared, &g.Resources)))
	}
	v.Space = decide.NewSpace(all...)
	v.cpu, v.gpu = v.Space.Index(decide.CPU), v.Space.Index(decide.GPU)
	v.memory, v.whole = v.Space.Index(decide.Memory), v.Space.Index(wholeNode)
	v.HeadType = decide.NoHead
	v.UpscalingSpeed = cmp.Or(s.UpscalingSpeed, v.rules.speedForZero)
	for _, g := range c.Groups {
		t := decide.Type{Name: g.Name, Min: g.Min, Max: g.Max, IdleTimeout: s.IdleTimeout, Speed: g.Speed}
		t.Priority = g.LaunchPriority
		believed := g.Resources
		if g.Declared != nil && !v.rules.seesHardware {
			believed = *g.Declared
		}
		t.Resources = v.Space.Vector(amounts(believed))
		if g.IdleTimeout != nil && v.rules.timeoutByType {
			t.IdleTimeout = *g.IdleTimeout
		}
		if g.Price != nil {
			t.Price = &g.Price.PerHour
		}
		if g.Head && len(g.Nodes) > 0 && v.head == nil {
			v.head, v.HeadType = g.Nodes[0], g.ID
			t.Min += v.rules.headInMinimum
		}
		v.Types = append(v.Types, t)
		v.actual = append(v.actual, v.Space.Vector(amounts(g.Resources)))
	}
	return v
}

// amounts returns resources as Ray counts them.
func amounts(r model.Resources) map[string]float64 {
	a := map[string]float64{}
	set := func(name string, raw int64, value float64) {
		if raw == model.Unlimited {
			value = math.Inf(1)
		}
		if raw > 0 {
			a[name] = value
		}
	}
	set(decide.CPU, int64(r.CPU), r.CPU.Float())
	set(decide.GPU, int64(r.GPU), r.GPU.Float())
	set(decide.Memory, int64(r.Memory), float64(r.Memory))
	for _, n := range r.Named {
		set(n.Name, int64(n.Amount), n.Amount.Float())
	}
	return a
}

func (v *view) enrol(n *cluster.Node, now model.Time) {
	m := dense.At(&v.members, n.ID)
	if !m.known {
		v.nodes = append(v.nodes, n)
		m.position, v.states = hidden, -1
	}
	m.known, m.idleSince = true, now
}

// touch notes that a node must be described again.
func (v *view) touch(n *cluster.Node) {
	if m := &v.members[n.ID]; !m.touched {
		m.touched = true
		v.touched = append(v.touched, n)
	}
}

// showNodes puts the nodes in the Situation, and queued ones after them. Only
// those that have changed are described again. A group without a maximum is not
// the autoscaler's: its limits are pinned to its size.
func (v *view) showNodes(now model.Time, queued []decide.Pick) {
	v.Nodes = v.Nodes[:len(v.shown)]
	if v.states != v.cluster.StateChanges {
		v.states = v.cluster.StateChanges
		v.relist()
	}
	for _, n := range v.touched {
		m := &v.members[n.ID]
		m.touched = false
		if m.position != hidden {
			v.describe(&v.Nodes[m.position], n)
		}
	}
	v.touched = v.touched[:0]
	for i := range v.Nodes {
		if n := &v.Nodes[i]; n.Running && !n.Busy {
			m := &v.members[v.shown[i].ID]
			n.Idle, n.Early = now-m.idleSince, m.early
		}
	}
	for _, p := range queued {
		v.Nodes = append(v.Nodes, decide.Node{Type: p.Type})
	}

	v.Fixed = 0
	for _, g := range v.cluster.Groups {
		if t := &v.Types[g.ID]; g.Max == 0 {
			t.Max = g.Alive
			if g.ID == v.HeadType && v.head.State == cluster.Up {
				t.Max--
			}
			t.Min = t.Max
			v.Fixed += t.Max
		}
	}
}

// relist follows the nodes that have come, gone or changed their State.
func (v *view) relist() {
	before, nodes := v.Nodes, v.nodes[:0]
	v.Nodes, v.spareNodes, v.shown = v.spareNodes[:0], before, v.shown[:0]
	for _, n := range v.nodes {
		m := &v.members[n.ID]
		was := m.position
		m.position = hidden
		if n.State == cluster.Gone {
			m.free = nil
			continue
		}
		nodes = append(nodes, n)
		if n.State == cluster.Draining {
			continue
		}
		m.position, v.shown = len(v.Nodes), append(v.shown, n)
		if was != hidden && before[was].Running == (n.State == cluster.Up) {
			v.Nodes = append(v.Nodes, before[was])
		} else {
			v.Nodes = append(v.Nodes, decide.Node{})
			v.touch(n)
		}
	}
	v.nodes = nodes
}

// describe fills in all but how long a node has been idle.
func (v *view) describe(shown *decide.Node, n *cluster.Node) {
	*shown = decide.Node{Type: n.Group.ID, Head: n == v.head, Running: n.State == cluster.Up}
	if shown.Running {
		shown.Total, shown.Busy = v.actual[n.Group.ID], !n.Idle() || n.Group.Max == 0
		shown.Available = shown.Total
	}
	if !n.Idle() {
		v.showFree(shown, n)
	}
}

// showFree fills in what is left on a node that holds work.
func (v *view) showFree(shown *decide.Node, n *cluster.Node) {
	m := &v.members[n.ID]
	m.free = append(m.free[:0], shown.Total...)
	free := m.free
	set := func(at int, amount float64) {
		if amount <= 0 || !n.Open() {
			free[at] = decide.Absent
		} else if !math.IsInf(free[at], 1) {
			free[at] = amount
		}
	}
	set(v.cpu, n.CPU.Float())
	set(v.gpu, n.GPU.Float())
	set(v.memory, float64(n.Memory))
	set(v.whole, 0)
	for i, named := range n.Group.Resources.Named {
		set(v.Space.Index(named.Name), n.Named[i].Float())
	}
	shown.Available, shown.UsedUp, shown.Company = free, free.Lacking(), n.Company()
	if v.rules.seesHardware && len(n.Shared) > 0 {
		slivers := slices.DeleteFunc(slices.Clone(n.Shared), func(a model.Amount) bool { return a == model.One })
		shown.Devices = append(slivers, slices.Repeat([]model.Amount{model.One}, int(n.Whole))...)
	}
}
