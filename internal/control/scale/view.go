package scale

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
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
	vectors decide.Vector   // backs the Situation's nodes

	wants    []*want // by Class.ID
	waiting  []*want // the classes shown in this round, oldest first
	groups   []*want // by position in the Situation's Groups
	byBundle map[*decide.Bundle]*want
}

// member is what the autoscaler remembers of a node.
type member struct {
	known, removed bool
	launched       model.Time // just after its launch, or 0 if it was there
	idleSince      model.Time
	keptFor        decide.Purpose
}

// want is a class of waiting jobs, in the rules' terms.
type want struct {
	class   *engine.Class
	group   decide.Group
	isGroup bool
	unit    int    // bundles to a job, as the rules count them
	fits    []bool // by group: it holds at least one of the bundles

	// These are of the present round.
	oldest          uint64 // the Generation of its first job
	seen            bool
	unmet           int   // bundles left without room
	soldOut         []int // types that were chosen for it and could not be had
	obstacle        decide.Obstacle
	obstacleInWords string // kept, as most rounds repeat it
}

func newView(c *cluster.Inventory, s *Settings, rules *Rules) view {
	v := view{cluster: c, rules: rules, byBundle: map[*decide.Bundle]*want{}}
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
	}
	m.known, m.idleSince = true, now
}

// showNodes puts the nodes in the Situation, and queued ones after them. A group
// without a maximum is not the autoscaler's: its limits are pinned to its size.
func (v *view) showNodes(now model.Time, queued []decide.Pick) {
	v.nodes = slices.DeleteFunc(v.nodes, func(n *cluster.Node) bool { return n.State == cluster.Gone })
	v.Nodes, v.shown = v.Nodes[:0], v.shown[:0]
	v.vectors = slices.Grow(v.vectors[:0], len(v.nodes)*len(v.Space))
	for _, n := range v.nodes {
		if n.State == cluster.Draining {
			continue
		}
		shown := decide.Node{Type: n.Group.ID, Head: n == v.head, Running: n.State == cluster.Up}
		if shown.Running {
			shown.Total, shown.Busy = v.actual[n.Group.ID], !n.Idle() || n.Group.Max == 0
			shown.Available = shown.Total
			if !shown.Busy {
				shown.Idle = now - v.members[n.ID].idleSince
			}
		}
		if !n.Idle() {
			v.showFree(&shown, n)
		}
		v.Nodes, v.shown = append(v.Nodes, shown), append(v.shown, n)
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

// showFree fills in what is left on a node that holds work.
func (v *view) showFree(shown *decide.Node, n *cluster.Node) {
	v.vectors = append(v.vectors, shown.Total...)
	free := v.vectors[len(v.vectors)-len(v.Space):]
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
	shown.Available = free
	if v.rules.seesHardware && len(n.Shared) > 0 {
		slivers := slices.DeleteFunc(slices.Clone(n.Shared), func(a model.Amount) bool { return a == model.One })
		shown.Devices = append(slivers, slices.Repeat([]model.Amount{model.One}, int(n.Whole))...)
	}
}

// showWork puts the admitted jobs in the Situation.
func (v *view) showWork(f engine.Fleet) {
	v.waiting, v.groups = v.waiting[:0], v.groups[:0]
	v.Demands, v.Groups = v.Demands[:0], v.Groups[:0]
	for class := range f.Demand {
		w := v.wantOf(class)
		w.oldest = class.First().Generation()
		v.waiting = append(v.waiting, w)
	}
	slices.SortFunc(v.waiting, func(a, b *want) int { return cmp.Compare(a.oldest, b.oldest) })
	room := v.rules.groupsSeen
	for _, w := range v.waiting {
		w.seen, w.unmet = false, 0
		w.soldOut = nil
		if !w.isGroup {
			v.Demands = append(v.Demands, decide.Shape{Bundle: w.group.Bundles[0].Bundle, Count: w.class.Admitted()})
			continue
		}
		w.group.Count = min(w.class.Admitted(), room)
		if room > 0 {
			room -= w.group.Count
			v.Groups, v.groups = append(v.Groups, w.group), append(v.groups, w)
		}
	}
}

func (v *view) wantOf(class *engine.Class) *want {
	if known := *dense.At(&v.wants, class.ID()); known != nil {
		return known
	}
	var bundles []decide.Shape
	shape := class.Shape()
	for _, part := range shape.Parts {
		bundles = append(bundles, decide.Shape{Bundle: v.bundle(shape, part.Need), Count: part.Count})
	}
	w := &want{class: class, isGroup: shape.Request.Group || shape.Size > 1, fits: make([]bool, len(v.Types))}
	w.group = v.Space.Group(shape.Request.Strategy, bundles)
	for _, s := range slices.Concat(bundles, w.group.Units()) {
		v.byBundle[s.Bundle] = w
	}
	for _, s := range w.group.Units() {
		w.unit += s.Count
		for typ := range v.Types {
			w.fits[typ] = w.fits[typ] || s.Fits(typ, v.Types[typ].Resources) || s.Fits(typ, v.actual[typ])
		}
	}
	v.wants[class.ID()] = w
	return w
}

func (v *view) bundle(s *cluster.Shape, need *cluster.Need) *decide.Bundle {
	resources := amounts(need.Resources)
	if need.Exclusive {
		// The bundles of one gang may share their nodes with each other.
		resources[wholeNode] = 1
		if s.Size > 1 && s.Request.Strategy != model.StrictSpread {
			resources[wholeNode] = model.Amount(1).Float()
		}
		for typ := 0; typ < len(v.Types) && !v.exclusive; typ++ {
			v.Types[typ].Resources[v.whole], v.actual[typ][v.whole] = 1, 1
		}
		v.exclusive = true
	}
	b := v.Space.Bundle(resources)
	b.Allowed = need.Allowed
	if where := s.Request.Where; len(where) > 0 {
		b.Conditions = len(where[0])
		for _, g := range v.cluster.Groups {
			first := slices.IndexFunc(where, func(s model.Selector) bool { return s.Matches(g.Labels) })
			b.Preference = append(b.Preference, (len(where)-first)%(len(where)+1))
		}
	}
	return b
}
