package measure

import (
	"strings"

	"github.com/rehearse/rehearse/internal/cluster"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// bill charges every node, busy or not, from its launch until its removal or
// the end of the run.
type bill struct {
	since    map[cluster.NodeID]model.Time // for the nodes that are there
	hours    []float64                     // by kind, of the nodes that have left
	launched []int                         // by kind
}

func newBill(c *cluster.Cluster) bill {
	return bill{map[cluster.NodeID]model.Time{}, make([]float64, len(c.Kinds)), make([]int, len(c.Kinds))}
}

func (b *bill) observe(e *engine.Engine, ev engine.Event) {
	n := ev.Node
	since, known := b.since[n.ID]
	switch {
	case ev.Kind == engine.NodeLeft:
		b.hours[n.Kind.ID] += (e.Now() - since).Hours()
		delete(b.since, n.ID)
	case ev.Kind == engine.NodeLaunched:
		b.launched[n.Kind.ID]++
		fallthrough
	case !known:
		b.since[n.ID] = e.Now()
	}
}

func (b *bill) sum(e *engine.Engine, res *Result) {
	res.NodesLaunched = map[string]int{}
	cost, priced := 0.0, false
	var unpriced []string
	for _, k := range e.Cluster.Kinds {
		if b.launched[k.ID] > 0 {
			res.NodesLaunched[k.Name] = b.launched[k.ID]
		}
		hours := b.hours[k.ID]
		for _, n := range k.Nodes {
			if since, ok := b.since[n.ID]; ok {
				hours += (e.Now() - since).Hours()
			}
		}
		switch {
		case k.Price != nil:
			cost, priced = cost+hours*float64(k.Price.PerHour), true
		case len(k.Nodes) > 0:
			unpriced = append(unpriced, k.Name)
		}
	}
	switch {
	case priced && len(unpriced) == 0:
		res.CostUSD = &cost
	case priced:
		res.Notes = append(res.Notes, "No cost is given, because there is no price for "+strings.Join(unpriced, ", ")+"; set nodes.NAME.price.")
	}
}
