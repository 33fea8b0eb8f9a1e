package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Need is one bundle, compiled against the cluster. Equal needs share a value,
// and so an index, whichever gang they belong to.
type Need struct {
	model.Resources
	Whole     int32        // GPUs, if the bundle takes whole ones
	Share     model.Amount // of one GPU, if not
	Allowed   []bool       // by Group.ID: pool, model and labels allow it
	Exclusive bool
	// Remainder marks what is left of a Total request after its full nodes.
	Remainder bool
	ID        int // dense, from 0

	Company Company
	Pod     *model.Pod // or nil
	StandIn model.StandIn
	// Likings is by Group.ID. It is nil if the bundle has no rule of spread and likes all groups the same.
	Likings []Liking

	takesSlot bool // its only named resource is one of model.Pods
}

// Part is the bundles of a gang that have the same Need.
type Part struct {
	Need  *Need
	Count int
}

// Shape is a request in a pool, compiled once for all the jobs that share it.
type Shape struct {
	Request *model.Request
	Pool    *Pool
	Parts   []Part // largest first, with distinct needs
	Size    int    // bundles
	Sum     model.Resources
	ID      int // dense, from 0, among those that Cluster.Shape returns

	inline   [1]Part        // backs Parts, so that most shapes are read in one piece
	bundles  []model.Bundle // the request's, as they were cut
	together *Need          // what a node must at least have for a StrictPack gang
	// gpuOnly and anyGroup are the shape less a demand, to find which one binds.
	gpuOnly, anyGroup *Shape
	unruled           *Shape // and less its rules between pods
	gauge             *gauge
	ruled, noticed    bool // some pod of it is
}

type shapeKey struct {
	request *model.Request
	pool    *Pool
}

// Shape returns the one Shape of a request in a pool. The request must be
// shared, as model.Requests makes it, and not change afterwards.
func (c *Cluster) Shape(r *model.Request, pool *Pool) *Shape {
	s := c.shapes[shapeKey{r, pool}]
	if s == nil {
		s = c.compile(r, pool)
		s.ID = len(c.shapes)
		c.shapes[shapeKey{r, pool}] = s
	}
	return s
}

func (c *Cluster) compile(r *model.Request, pool *Pool) *Shape {
	s := &Shape{Request: r, Pool: pool}
	s.Parts = s.inline[:0]
	bundles := slices.Clone(r.Bundles)
	// What no node limits would only make equal needs look different.
	cpu := slices.ContainsFunc(c.Groups, func(g *Group) bool { return g.LimitsCPU })
	memory := slices.ContainsFunc(c.Groups, func(g *Group) bool { return g.LimitsMemory })
	for i := range bundles {
		if !cpu {
			bundles[i].CPU = 0
		}
		if !memory {
			bundles[i].Memory = 0
		}
	}
	if r.Total && len(bundles) == 1 {
		bundles = cutTotal(bundles[0].Resources, r, pool)
	}
	slices.SortStableFunc(bundles, func(a, b model.Bundle) int {
		return cmp.Or(cmp.Compare(b.GPU, a.GPU), cmp.Compare(len(b.Named), len(a.Named)),
			cmp.Compare(b.CPU, a.CPU), cmp.Compare(b.Memory, a.Memory))
	})
	for i, b := range bundles {
		if b.Count == 0 {
			continue
		}
		need := c.need(&b, r, pool, r.Total && i > 0)
		s.ruled = s.ruled || b.Pod.Ruled()
		s.noticed = s.noticed || b.Pod.Noticed()
		if at := slices.IndexFunc(s.Parts, func(p Part) bool { return p.Need == need }); at >= 0 {
			s.Parts[at].Count += b.Count
		} else {
			s.Parts = append(s.Parts, Part{need, b.Count})
		}
		s.Size += b.Count
	}
	s.bundles = bundles
	c.anyRuled = c.anyRuled || s.ruled
	s.Sum = (&model.Request{Bundles: bundles}).Sum()
	if r.Strategy == model.StrictPack && s.Size > 1 {
		least := s.Sum
		least.GPU = 0
		for _, p := range s.Parts {
			least.GPU += model.Amount(p.Need.Whole) * model.Amount(p.Count) * model.One
		}
		least.GPU = cmp.Or(least.GPU, s.Parts[0].Need.Share) // shares may all fit on slivers
		s.together = c.need(&model.Bundle{Resources: least}, r, pool, false)
	}
	return s
}

// WithSize returns a shape of one kind of bundle with another number of them.
func (c *Cluster) WithSize(s *Shape, size int) *Shape {
	if size == s.Size {
		return s
	}
	key := resizing{s, size}
	if c.resized[key] == nil {
		c.resized[key] = c.Shape(c.requests.Intern(s.Request.WithSize(size)), s.Pool)
	}
	return c.resized[key]
}

type resizing struct {
	shape *Shape
	size  int
}

// cutTotal turns a job's sum into bundles the size of the pool's largest node
// and a remainder. GPUs decide the cut, or CPUs for a job without GPUs; the
// other resources follow in proportion.
func cutTotal(sum model.Resources, r *model.Request, pool *Pool) []model.Bundle {
	total, largest := cmp.Or(sum.GPU, sum.CPU), largestNode(sum, r, pool)
	if largest == 0 || total <= largest {
		return []model.Bundle{{Resources: sum, Count: 1}}
	}
	piece := func(size model.Amount, count int) model.Bundle {
		part := float64(size) / float64(total)
		b := model.Bundle{Count: count, Resources: model.Resources{
			CPU: model.Amount(float64(sum.CPU)*part + 1e-6), Memory: model.Bytes(float64(sum.Memory) * part)}}
		if sum.GPU > 0 {
			b.GPU = size
		}
		return b
	}
	bundles := []model.Bundle{piece(largest, int(total/largest))}
	if rest := total % largest; rest > 0 {
		bundles = append(bundles, piece(rest, 1))
	}
	return bundles
}

// largestNode returns the most that a node has of the resource that decides a cut. The types that may
// never have a node count only if no other would do.
func largestNode(sum model.Resources, r *model.Request, pool *Pool) model.Amount {
	var largest, largestAbsent model.Amount
	for _, g := range pool.Groups {
		var size model.Amount
		switch {
		case sum.GPU == 0:
			size = g.Resources.CPU
		case r.AcceptsModel(g.GPUModel):
			size = g.Resources.GPU
		}
		if g.Count > 0 || g.Max > 0 {
			largest = max(largest, size)
		} else {
			largestAbsent = max(largestAbsent, size)
		}
	}
	return cmp.Or(largest, largestAbsent)
}

func (c *Cluster) need(b *model.Bundle, r *model.Request, pool *Pool, remainder bool) *Need {
	n := Need{Resources: b.Resources, Exclusive: r.Exclusive, Remainder: remainder, Pod: b.Pod}
	n.StandIn, n.Likings = model.StandInFor(b.Resources), c.likingsOf(b, r)
	if b.Pod != nil && b.Pod.StandIn != nil {
		n.StandIn = *b.Pod.StandIn
	}
	return c.intern(n, c.groupsFor(b, r, pool))
}

// choiceKey is the same for bundles that accept the same groups. Selectors are told by their addresses.
type choiceKey struct {
	pool         *Pool
	models       string
	where, own   *model.Selector
	wheres, owns int
}

func firstOf(where []model.Selector) *model.Selector {
	if len(where) == 0 {
		return nil
	}
	return &where[0]
}

// groupsFor returns those that a bundle may use. On a large cluster it looks at them only for a new kind of choice.
func (c *Cluster) groupsFor(b *model.Bundle, r *model.Request, pool *Pool) *[]bool {
	accepts := func(g *Group) bool {
		return pool.Has[g.ID] && (b.GPU == 0 || r.AcceptsModel(g.GPUModel)) &&
			r.AcceptsLabels(g.Labels) && b.AcceptsLabels(g.Labels)
	}
	if len(c.Groups) <= fewGroups {
		return c.groupSet(accepts)
	}
	key := choiceKey{pool, "", firstOf(r.Where), firstOf(b.Where), len(r.Where), len(b.Where)}
	if b.GPU > 0 && len(r.Models) > 0 {
		key.models = "\x00" + strings.Join(r.Models, "\x00")
	}
	if c.choices[key] == nil {
		c.choices[key] = c.groupSet(accepts)
	}
	return c.choices[key]
}

// Within returns the need limited to the groups for which allow returns true.
// It builds a key, so callers keep the answer.
func (c *Cluster) Within(need *Need, allow func(*Group) bool) *Need {
	return c.intern(*need, c.groupSet(func(g *Group) bool { return need.Allowed[g.ID] && allow(g) }))
}

func (c *Cluster) intern(n Need, allowed *[]bool) *Need {
	if n.GPU < model.One {
		n.Share = n.GPU
	} else {
		n.Whole = int32((n.GPU + model.One - 1) / model.One)
		n.GPU = model.Amount(n.Whole) * model.One
	}
	key := needKey{cpu: n.CPU, gpu: n.GPU, memory: n.Memory, exclusive: n.Exclusive, remainder: n.Remainder}
	key.allowed, key.pod = allowed, n.Pod
	if n.Likings != nil {
		key.likings = &n.Likings[0]
	}
	n.takesSlot = len(n.Named) == 1 && n.Named[0] == model.Named{Name: model.Pods, Amount: model.One}
	if n.takesSlot {
		key.named = model.Pods
	} else if len(n.Named) > 0 {
		key.named = fmt.Sprint(n.Named)
	}
	shared := c.needs[key]
	if shared == nil {
		n.ID, n.Allowed = len(c.needs), *key.allowed
		shared = new(n)
		if c.companyOf != nil {
			shared.Company = c.companyOf(shared)
		}
		c.needs[key] = shared
	}
	return shared
}

type needKey struct {
	cpu, gpu             model.Amount
	memory               model.Bytes
	allowed              *[]bool
	exclusive, remainder bool
	named                string
	pod                  *model.Pod
	likings              *Liking // the first of a shared list
}

// groupSet returns the one list, by Group.ID, of the groups that pass a test. Thousands of needs share a few.
func (c *Cluster) groupSet(has func(*Group) bool) *[]bool {
	key := make([]byte, 0, 64)
	for _, g := range c.Groups {
		key = append(key, byte(oneIf(has(g))))
	}
	set := c.groupSets[string(key)]
	if set == nil {
		set = new([]bool)
		for _, member := range key {
			*set = append(*set, member == 1)
		}
		c.groupSets[string(key)] = set
	}
	return set
}

// Check reports whether slots are the whole gang, laid out as its strategy asks.
func (s *Shape) Check(slots []Slot) error {
	if s.Size == 1 && len(slots) == 1 && slots[0].Need == s.Parts[0].Need && slots[0].Count == 1 {
		return nil
	}
	matched := 0
	for _, p := range s.Parts {
		count := 0
		for _, slot := range slots {
			if slot.Need == p.Need && slot.Count > 0 {
				count += int(slot.Count)
				matched++
			}
		}
		if count != p.Count {
			return fmt.Errorf("%d of %d bundles of %v were placed", count, p.Count, p.Need.Resources)
		}
	}
	switch strategy := s.Request.Strategy; {
	case matched != len(slots):
		return errors.New("a slot is no part of the gang")
	case strategy == model.StrictPack && CountNodes(slots) > 1:
		return errors.New("a STRICT_PACK gang spans nodes")
	case strategy == model.StrictSpread && CountNodes(slots) < s.Size:
		return errors.New("a STRICT_SPREAD gang shares a node")
	}
	return nil
}

// CountNodes returns the number of different nodes in slots.
func CountNodes(slots []Slot) int {
	if len(slots) <= 1 {
		return len(slots)
	}
	var few [16]NodeID
	ids := few[:0]
	for _, s := range slots {
		ids = append(ids, s.Node)
	}
	slices.Sort(ids)
	return len(slices.Compact(ids))
}

// Variant returns a shape like s, under another strategy and limited to some
// groups. It is for searching: Adopt turns its slots into those of s.
func (c *Cluster) Variant(s *Shape, strategy model.Strategy, allow func(*Group) bool) *Shape {
	r := *s.Request
	r.Strategy = strategy
	v := c.compile(&r, s.Pool)
	for i := range v.Parts {
		v.Parts[i].Need = c.Within(v.Parts[i].Need, allow)
	}
	if v.together != nil {
		v.together = c.Within(v.together, allow)
	}
	return v
}

// Adopt rewrites slots that were found for a Variant of s, whose bundles must
// all be equal.
func (s *Shape) Adopt(slots []Slot) []Slot {
	for i := range slots {
		slots[i].Need = s.Parts[0].Need
	}
	return slots
}
