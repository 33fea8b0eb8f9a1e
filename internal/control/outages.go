package control

import (
	"sync"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Outage is a model.Outage with its nodes found.
type Outage struct {
	model.Outage
	Nodes []*cluster.Node
}

// Outages returns either the reservations or the other outages that bear on the run.
func (w *Wiring) Outages(reservations bool) (found []Outage) {
	byName := sync.OnceValue(w.Cluster.ByName)
	for _, o := range w.Nodes.Outages {
		if (o.Reservation != "") != reservations {
			continue
		}
		if !w.Dated && !o.Undated && (o.From > 0 || o.To < model.Never) {
			w.Notef("Outages and reservations are left out, because they have dates and the workload does not.")
			continue
		}
		var nodes []*cluster.Node
		if o.Nodes == nil {
			nodes = w.Cluster.Nodes
		}
		for _, name := range o.Nodes {
			if n := byName()[name]; n != nil {
				nodes = append(nodes, n)
			} else {
				w.Notef("Some outages or reservations name nodes that the cluster does not have.")
			}
		}
		found = append(found, Outage{o, nodes})
	}
	return found
}
