package engine

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

func (e *Engine) planResizes() error {
	for _, r := range e.nodes.resizes {
		g := e.cluster.Group(r.Type)
		if g == nil {
			return input.Errorf("a resize names the node type %q, which the cluster does not have", r.Type)
		}
		e.World().At(r.At, WhileJobsWait, func() { e.resize(g, r.Count) })
	}
	return nil
}

// staying returns the group's nodes that are not on their way out.
func (e *Engine) staying(g *cluster.Group) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *cluster.Node) bool {
		return e.leaving(n) || n.State == cluster.Gone
	})
}

// resize grows a group, or lets its emptiest and then newest nodes go.
func (e *Engine) resize(g *cluster.Group, count int) {
	e.nodes.resizes = e.nodes.resizes[1:]
	e.nodes.potential = nil
	staying := e.staying(g)
	for range count - len(staying) {
		e.joinNode(e.ledger.Add(g))
	}
	if count >= len(staying) {
		return
	}
	slices.SortFunc(staying, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(b.GPU, a.GPU), cmp.Compare(a.Bundles, b.Bundles), cmp.Compare(b.ID, a.ID))
	})
	for _, n := range staying[:len(staying)-count] {
		e.remove(n, "the cluster was resized")
	}
	e.dropImpossible()
}
