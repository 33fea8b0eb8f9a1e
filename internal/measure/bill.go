package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// activity is what a node is doing.
type activity uint8

const (
	absent activity = iota
	starting
	resting
	working
	workingWithoutGPUs
	numActivities
)

func activityOf(n *cluster.Node) activity {
	switch {
	case n.Bundles > 0 && n.Group.GPUs > 0 && n.GPU == n.Group.Resources.GPU:
		return workingWithoutGPUs
	case n.Bundles > 0:
		return working
	case n.State == cluster.Starting:
		return starting
	case n.State == cluster.Gone:
		return absent
	}
	return resting
}

// bill charges every node, busy or not, from its launch until its removal or
// the end of the run, as far as that is within the window.
type bill struct {
	meters []meter           // by node
	lives  []result.NodeLife // by node
	// ended is the earlier lives of nodes that were taken back for a while.
	ended  []result.NodeLife
	groups []account
	window window
}

type meter struct {
	since model.Time
	doing activity
	used  bool
	away  bool
}

type account struct {
	seconds               [numActivities]float64 // of activities that have ended
	launched, alive, peak int
}

func (b *bill) observe(v engine.View, ev engine.Event) {
	n, a := ev.Node, &b.groups[ev.Node.Group.ID]
	life := dense.At(&b.lives, n.ID)
	if life.Type == nil {
		*life = result.NodeLife{
			Node: int(n.ID), Type: n.Group.NodeType, Launched: v.Now(), Joined: model.Never, Left: model.Never,
		}
		a.alive++
		a.peak = max(a.peak, a.alive)
	}
	switch ev.Kind {
	case engine.NodeLaunched:
		a.launched++
	case engine.NodeJoined:
		life.Joined = v.Now()
	case engine.NodeLeft:
		life.Left = min(life.Left, v.Now()) // it may be away already
		a.alive--
	}
	b.update(n, v.Now())
}

// update notes what a node is doing from now on.
func (b *bill) update(n *cluster.Node, now model.Time) {
	m, doing := dense.At(&b.meters, n.ID), activityOf(n)
	if m.away {
		doing = absent
	}
	if doing != m.doing {
		now = b.window.clip(now)
		b.groups[n.Group.ID].seconds[m.doing] += (now - m.since).Seconds()
		*m = meter{since: now, doing: doing, used: m.used || doing >= working, away: m.away}
	}
}

// byType returns the bill so far of each type that has had a node.
func (b *bill) byType(v engine.View) []result.TypeBill {
	bills := []result.TypeBill{}
	unused := b.unusedMinimums(v)
	for _, g := range v.Inventory().Groups {
		a := b.groups[g.ID]
		if a.peak == 0 {
			continue
		}
		a.seconds[resting] += unused[g.NodeType].Seconds()
		t := result.TypeBill{Type: g.Name, Nodes: len(g.Nodes), Peak: a.peak}
		for _, n := range g.Nodes {
			m := b.meters[n.ID]
			a.seconds[m.doing] += (b.window.clip(v.Now()) - m.since).Seconds()
			if !m.used {
				t.NeverUsed++
			}
		}
		split := func(perHour float64) result.Split {
			boot, idle := a.seconds[starting], a.seconds[resting]
			busy := a.seconds[working] + a.seconds[workingWithoutGPUs]
			of := func(seconds float64) float64 { return seconds / secondsPerHour * perHour }
			return result.Split{Total: of(boot + busy + idle), Starting: of(boot), Busy: of(busy), Idle: of(idle)}
		}
		t.NodeHours, t.GPUHoursOnCPUWork = split(1), a.seconds[workingWithoutGPUs]/secondsPerHour*float64(g.GPUs)
		if p := g.Price; p != nil {
			t.PriceUSD, t.CostUSD = new(float64(p.PerHour)), new(split(float64(p.PerHour)))
			t.PriceSource, t.PriceEstimated = p.Source, p.Estimated
		}
		bills = append(bills, t)
	}
	return bills
}

// total adds up bills. The cost is nil if no type has a price, or if one that is
// billed has none; unpriced lists those, unless no type has a price.
func total(v engine.View, bills []result.TypeBill) (cost *float64, unpriced []string) {
	if !slices.ContainsFunc(v.Inventory().Groups, func(g *cluster.Group) bool { return g.Price != nil }) {
		return nil, nil
	}
	sum := 0.0
	for _, t := range bills {
		if t.CostUSD == nil {
			unpriced = append(unpriced, t.Type)
		} else {
			sum += t.CostUSD.Total
		}
	}
	if len(unpriced) > 0 {
		return nil, unpriced
	}
	return &sum, nil
}

// SetAway stops the bill of a node that the cloud has taken back, or starts it again for its replacement.
func (r *Recorder) SetAway(v engine.View, n *cluster.Node, away bool) {
	if n.State == cluster.Gone {
		return
	}
	b, now := &r.bill, v.Now()
	b.meters[n.ID].away = away
	b.update(n, now)
	life := &b.lives[n.ID]
	if away {
		life.Left = now
		return
	}
	b.ended = append(b.ended, *life)
	life.Launched, life.Joined, life.Left = now, now, model.Never
}

// Cost returns the bill so far, or nil unless every node has had a price.
func (r *Recorder) Cost(v engine.View) *float64 {
	cost, _ := total(v, r.bill.byType(v))
	return cost
}

func (b *bill) sum(v engine.View, res *result.Result) {
	res.CostByType, res.Detail.Lives = b.byType(v), slices.Concat(b.lives, b.ended)
	for i, life := range res.Detail.Lives {
		res.Detail.Lives[i].UnusedMinimum = b.unusedMinimum(v, life)
	}
	res.NodesLaunched = map[string]int{}
	for _, g := range v.Inventory().Groups {
		if n := b.groups[g.ID].launched; n > 0 {
			res.NodesLaunched[g.Name] = n
		}
	}
	var unpriced, estimated, sources []string
	res.CostUSD, unpriced = total(v, res.CostByType)
	for _, t := range res.CostByType {
		res.NodeHours += t.NodeHours.Total
		if t.PriceSource != "" && !slices.Contains(sources, t.PriceSource) {
			sources = append(sources, t.PriceSource)
		}
		if t.PriceEstimated {
			estimated = append(estimated, t.Type)
		}
	}
	note := func(format string, names []string, separator string) {
		if len(names) > 0 {
			res.Notes = append(res.Notes, fmt.Sprintf(format, strings.Join(names, separator)))
		}
	}
	note("No cost is given, because there is no price for %s; set nodes.NAME.price.", unpriced, ", ")
	note("Prices are from the built-in list: %s.", sources, "; ")
	note("The spot price of %s is a rough estimate; set nodes.NAME.price to what you pay.", estimated, ", ")
}
