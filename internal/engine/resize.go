package engine

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

func (e *Engine) planResizes() error {
	for _, r := range e.cfg.Resizes {
		k := e.Cluster.Kind(r.Type)
		if k == nil {
			return input.Errorf("a resize names the node type %q, which the cluster does not have", r.Type)
		}
		e.At(r.At, WhileJobsWait, func() { e.resize(k, r.Count) })
	}
	return nil
}

// staying returns the kind's nodes that are not on their way out.
func (e *Engine) staying(k *cluster.Kind) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(k.Nodes), func(n *cluster.Node) bool {
		_, leaving := e.nodes.leaving[n.ID]
		return leaving || n.State == cluster.Gone
	})
}

// resize grows a kind, or lets its emptiest and then newest nodes go.
func (e *Engine) resize(k *cluster.Kind, count int) {
	e.nodes.resized++
	e.nodes.epoch++
	staying := e.staying(k)
	for range count - len(staying) {
		e.AddNode(k)
	}
	if count >= len(staying) {
		return
	}
	slices.SortFunc(staying, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(b.GPU, a.GPU), cmp.Compare(a.Bundles, b.Bundles), cmp.Compare(b.ID, a.ID))
	})
	for _, n := range staying[:len(staying)-count] {
		e.Remove(n, "the cluster was resized")
	}
	e.DropImpossible()
}
