package karpenter

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// provisioner is the state of the rounds.
type provisioner struct {
	// fresh is the jobs that have begun to compete at this instant, and marked is set if a node was marked at it.
	fresh  []engine.Ref
	marked bool
	// opened is when the batching window did, or Never if it is closed.
	opened               model.Time
	lastRound, nextRound model.Time
	holdChanges          uint64
	// nominated is the nodes that the last round chose. They stay so, since skipped rounds would too.
	nominated []*plan.Node
	// classes is those of the pending pods, by their Tag.
	classes []waiting
	changed bool // anything has, at this instant
}

// waiting is a class of jobs, and how a round dealt with its pods.
type waiting struct {
	*engine.Class
	pods, coming, left int
	kind               *plan.Kind // of those that were left out
}

// planRound sets the time of the next round that could matter.
func (c *controller) planRound(f engine.Fleet) {
	now, isNew := f.Now(), c.marked
	for _, ref := range c.fresh {
		isNew = isNew || ref.Current() && ref.Job().Waiting()
	}
	c.fresh, c.marked = c.fresh[:0], false
	if isNew {
		c.opened = min(c.opened, now)
		c.nextRound = min(now+batchIdle, c.opened+batchMax)
		return
	}
	c.changed = c.changed || c.holdChanges != f.HoldChanges()
	c.holdChanges = f.HoldChanges()
	hasWork := f.Admitted() > 0 || len(c.nominated) > 0 || len(c.binding) > 0 || c.books.Draining()
	if c.changed && hasWork && c.opened == model.Never {
		c.nextRound = min(c.nextRound, c.retryFrom(now))
	}
}

// retryFrom returns the first time from t on at which pods that stay pending get a round.
func (c *controller) retryFrom(t model.Time) model.Time {
	return c.lastRound + max(t-c.lastRound, 1).Ceil(retryPeriod)
}

func (c *controller) round(f engine.Fleet) {
	now := f.Now()
	for _, n := range c.nominated {
		c.nominate(n, max(c.lastRound, now-retryPeriod))
	}
	c.nominated = c.nominated[:0]
	c.opened, c.lastRound, c.nextRound = model.Never, now, model.Never
	c.showWork(f)
	steps, claims := c.books.Provision(now)
	for c.launchAll(f, claims) {
		steps, claims = c.books.Provision(now)
	}
	for i := range steps {
		if n := steps[i].Node; n != nil && n.NominatedUntil != model.Never {
			n.NominatedUntil = model.Never
			c.nominated = append(c.nominated, n)
		}
	}
	c.explainWaits(f, steps)
	if restocked := c.nextRestock(now); restocked < model.Never && len(c.binding) > 0 {
		c.nextRound = c.retryFrom(restocked)
	}
}

// nominate keeps a node from being disrupted for a while from a time.
func (c *controller) nominate(n *plan.Node, from model.Time) {
	n.NominatedUntil = from + nominationWindow
	if own := c.nodes[n.Tag]; own != nil {
		c.stirAt(n.NominatedUntil, own)
	}
}

// showWork gives the plans the pending pods, and what is in stock.
func (c *controller) showWork(f engine.Fleet) {
	c.classes, c.books.Pending = c.classes[:0], c.books.Pending[:0]
	for class := range f.Demand {
		s := class.Shape()
		b := plan.Batch{Tag: len(c.classes), Age: class.First().Generation()}
		b.Refused = (s.Size == 1 || s.Parts[0].Need.Share > 0 || s.Request.Ruled() || s.Request.Exclusive) &&
			class.LacksRoom()
		c.classes = append(c.classes, waiting{Class: class})
		c.books.Pending = c.kinds.appendPods(c.books.Pending, s, class.Admitted(), b)
	}
	for _, offer := range c.scarce {
		c.restock(offer)
	}
}

// launchAll reports whether to plan again, as it is when one claim has taken the last of what another wanted.
func (c *controller) launchAll(f engine.Fleet, claims []*plan.Claim) (again bool) {
	launched := 0
	for _, claim := range claims {
		if c.launchClaim(f, claim, forPods) != nil {
			launched++
		}
	}
	return launched > 0 && launched < len(claims)
}

func (c *controller) launchClaim(f engine.Fleet, claim *plan.Claim, purpose string) *node {
	choice := claim.Launch()
	if choice.Offer == nil || c.books.Frozen || f.Err() != nil {
		return nil
	}
	n := c.launch(f, choice.Offer)
	bought := &purchase{Launch: choice, pods: claim.Pods, asked: claim.Asked()}
	c.note(entry{at: f.Now(), action: result.NodeLaunched, node: n.real, reason: purpose, purchase: bought})
	return n
}

func (c *controller) launch(f engine.Fleet, offer *plan.Offer) *node {
	delay := *cmp.Or(offer.StartupDelay, &c.StartupDelay)
	real := f.Launch(c.groupOf(offer), delay)
	if c.keepAlive == engine.Always {
		f.At(f.Now()+delay, engine.Always, nil)
	}
	return c.nodes[real.ID]
}

func (c *controller) groupOf(o *plan.Offer) *cluster.Group { return c.world.Inventory().Groups[o.ID] }

// keepMinimums is for a cluster file's own types. A NodePool has no minimum.
func (c *controller) keepMinimums(f engine.Fleet) {
	c.short = slices.DeleteFunc(c.short, func(offer *plan.Offer) bool {
		for c.keptOf(c.groupOf(offer)) < offer.Min {
			if !c.inStock(offer) || c.books.Frozen || f.Err() != nil {
				return false
			}
			c.note(entry{at: f.Now(), action: result.NodeLaunched, node: c.launch(f, offer).real, reason: forMinimum})
		}
		return true
	})
}

// nodesOf counts those that count against a type's max.
func (c *controller) nodesOf(o *plan.Offer) int {
	g := c.groupOf(o)
	if g.Head && len(g.Nodes) > 0 {
		return g.Present + g.Starting - 1
	}
	return g.Present + g.Starting
}

// restock tells the plans whether a type can be had now.
func (c *controller) restock(o *plan.Offer) {
	c.books.Frozen = c.workers >= c.maxWorkers
	if o.Launchable() {
		o.SetAvailable(c.inStock(o))
	}
}

func (c *controller) inStock(o *plan.Offer) bool {
	return c.nodesOf(o) < o.Max && !c.isSoldOut(o)
}

func (c *controller) isSoldOut(o *plan.Offer) bool {
	now := c.world.Now()
	return o.InStockAt(now, c.world.Began()) > now
}

func (c *controller) nextRestock(now model.Time) model.Time {
	next := model.Never
	for _, o := range c.scarce {
		if until := o.InStockAt(now, c.world.Began()); until > now {
			next = min(next, until)
		}
	}
	return next
}
