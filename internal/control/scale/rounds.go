package scale

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// outcome is what became of a round's decision.
type outcome struct {
	decide.Decision
	// delayed is the nodes that the launch rate holds back, and refused those
	// that the cloud could not give.
	delayed, refused []decide.Pick
	// putOff is the nodes that cheapest does without, at the latest until putOffUntil.
	putOff      []decide.Pick
	putOffUntil model.Time
	// unseen is set if v1's cap hid some of the demand.
	unseen bool
}

// Rules is what sets one autoscaler apart from the others.
type Rules struct {
	// round decides on the Situation, and launches and removes nodes.
	round func(*Controller, engine.Fleet) outcome
	// whenCovered, if not nil, stands in for a round that has no new demand; see covered.
	whenCovered func(*Controller, engine.Fleet) outcome
	// lasting reports whether a reason to keep an idle node holds whatever jobs do.
	// It does not if the nodes to keep are chosen by how recently they were used.
	lasting func(decide.Purpose, *cluster.Group) bool

	learns        bool       // it has a thrift, and steers work
	seesHardware  bool       // it sees what nodes have, GPU by GPU, and not what they declare
	inV2Order     bool       // it takes tasks in decide.V2Order, and not in that of the queue
	groupsSeen    int        // how many waiting placement groups it sees
	timeoutByType bool       // a node type may override the idle timeout
	grace         model.Time // how long a node outlives its idle timeout
	speedForZero  float64    // what an upscaling speed of 0 stands for
	headInMinimum int        // added to the minimum of the head's type, to keep it a number of workers
}

var (
	rayV1Rules = &Rules{
		round: (*Controller).roundV1,
		lasting: func(p decide.Purpose, g *cluster.Group) bool {
			return p == decide.ForMinimum && g.Alive <= g.Min
		},
		groupsSeen:   maxGroups,
		speedForZero: 1,
	}
	rayV2Rules = &Rules{
		round:       (*Controller).roundV2,
		whenCovered: (*Controller).releaseV2,
		lasting: func(p decide.Purpose, _ *cluster.Group) bool {
			return p == decide.ForMinimum || p == decide.ForRequest
		},
		inV2Order:     true,
		groupsSeen:    maxGroups,
		timeoutByType: true,
		grace:         1,
	}
	cheapestRules = &Rules{
		round:         (*Controller).roundCheapest,
		lasting:       func(p decide.Purpose, _ *cluster.Group) bool { return p == decide.ForMinimum },
		learns:        true,
		seesHardware:  true,
		groupsSeen:    math.MaxInt,
		timeoutByType: true,
		grace:         1,
		headInMinimum: 1,
	}
)

// roundV1 removes nodes first, and launches at once all that its rate allows.
func (c *Controller) roundV1(f engine.Fleet) (out outcome) {
	demands, groups, narrow := c.Demands, c.Groups, c.narrowV1(f)
	if narrow != nil {
		c.Demands, c.Groups = narrow.Demands, narrow.Groups
	}
	removals, kept := decide.RayV1Removals(&c.Situation)
	c.remove(f, removals, kept)
	if len(removals) > 0 {
		c.showNodes(f.Now(), nil)
	}
	c.Demands, out.unseen = decide.RayV1Demand(&c.Situation)
	out.Decision = decide.RayV1(&c.Situation)
	if narrow != nil {
		c.Demands, c.Groups = demands, groups
		c.widen(narrow, &out.Decision)
	}
	var picks []decide.Pick
	picks, out.refused = c.inStock(f, out.Launch)
	out.delayed, _ = c.inStock(f, out.Deferred)
	// Ray asks for a round's nodes type by type, which orders them for first fit.
	slices.SortStableFunc(picks, func(a, b decide.Pick) int { return a.Type - b.Type })
	for _, p := range picks {
		c.launch(f, p)
	}
	return out
}

// roundV2 queues every node that it decides on, and never takes one back
// because the demand for it has gone.
func (c *Controller) roundV2(f engine.Fleet) outcome {
	d, _ := c.headsFirst(f, decide.RayV2)
	c.remove(f, d.Remove, d.Kept)
	c.queue.add(d.Launch)
	out := c.releaseV2(f)
	out.Decision = d
	return out
}

// roundCheapest launches in the order of the plan, so that no node joins early
// and is taken by other work. What the launch rate holds back is planned afresh,
// and so bought only if it is still wanted.
func (c *Controller) roundCheapest(f engine.Fleet) (out outcome) {
	c.Outlook = c.outlook(f)
	out.Decision, _ = c.headsFirst(f, decide.Cheapest)
	c.remove(f, out.Remove, out.Kept)
	out.delayed, out.refused = c.inStock(f, out.Launch)
	out.delayed, out.putOff, out.putOffUntil = c.putOff(f.Now(), out.delayed)
	nodes := 0
	for _, g := range c.cluster.Groups {
		nodes += g.Alive
	}
	now := int(min(max(maxAtOnce, c.settings.UpscalingSpeed*float64(nodes)), float64(len(out.delayed))))
	for _, p := range out.delayed[:now] {
		c.launch(f, p)
	}
	out.delayed = out.delayed[now:]
	for _, g := range c.cluster.Groups {
		if c.Types[g.ID].SoldOut && g.Max > 0 {
			c.awaitStock(f, g)
		}
	}
	return out
}

// maxAtOnce is how many requests v2 has open with the cloud at a time. The
// cloud is taken to answer them before the next round.
const maxAtOnce = 10

// releaseV2 launches what v2's rate allows of its queue, oldest first.
func (c *Controller) releaseV2(f engine.Fleet) (out outcome) {
	allowed, soldOut := make([]int, len(c.Types)), make([]int, len(c.Types))
	for _, g := range c.cluster.Groups {
		allowed[g.ID] = int(min(max(1, math.Ceil(c.settings.UpscalingSpeed*float64(max(g.Present, 1)))), maxAtOnce))
		if c.Types[g.ID].SoldOut {
			soldOut[g.ID] = math.MaxInt
		}
	}
	_, out.refused = c.inStock(f, c.queue.take(soldOut, math.MaxInt))
	for _, p := range c.queue.take(allowed, maxAtOnce) {
		c.launch(f, p)
	}
	out.delayed = c.queue.picks
	return out
}
