package place

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

func hybridCluster() (ledger cluster.Ledger, h *hybrid, task func(cpus, gpus float64) *cluster.Shape) {
	ledger = cluster.New([]model.NodeType{
		{Name: "head", Head: true, Count: 1, Resources: model.Resources{CPU: 4 * model.One}},
		{Name: "gpu", Count: 5, Resources: model.Resources{CPU: 4 * model.One, GPU: model.One}},
		{Name: "cpu", Count: 9, Resources: model.Resources{CPU: 4 * model.One}},
	})
	c := ledger.Cluster()
	return ledger, newHybrid(c, rand.New(rand.NewPCG(1, 1))), func(cpus, gpus float64) *cluster.Shape {
		size := model.Resources{CPU: model.Units(cpus), GPU: model.Units(gpus)}
		return c.Shape(&model.Request{Bundles: []model.Bundle{{Resources: size, Count: 1}}}, c.Pools[0])
	}
}

func TestRayHybridHalfFillsThenSpreadsAndSparesGPUs(t *testing.T) {
	ledger, h, task := hybridCluster()
	c := ledger.Cluster()
	placer, shape := cluster.NewPlacer(c, h), task(1, 0)
	for i := range 60 {
		slots := placer.Place(shape)
		n := c.Nodes[slots[0].Node]
		unbalanced := i < 14 && (n.Group.Head != (i < 2) || n.Bundles >= 2)
		if unbalanced || (n.Group.GPUs > 0) != (i >= 40) || i == 2 && n.ID > 8 {
			t.Fatalf("task %d went to %s, which holds %d", i, n.Name(), n.Bundles)
		}
		if err := ledger.Commit(shape, slots); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRayHybridRanksAsAScanDoes(t *testing.T) {
	ledger, h, task := hybridCluster()
	c := ledger.Cluster()
	shapes := []*cluster.Shape{task(1, 0), task(3, 0), task(1, 0.5)}
	placer, rng := cluster.NewPlacer(c, h), rand.New(rand.NewPCG(2, 2))
	var held [][]cluster.Slot
	for step := range 5000 {
		if n := c.Nodes[rng.IntN(len(c.Nodes))]; n.State == cluster.Up && n.Idle() && !n.Group.Head {
			ledger.SetState(n, cluster.Gone)
			ledger.SetState(ledger.Add(n.Group), cluster.Up)
		}
		shape := shapes[min(rng.IntN(40), 2)] // two of them are asked for seldom
		var want []standing
		for _, n := range c.Nodes {
			if s := standingOf(n, shape.Parts[0].Need); s != 0 {
				want = append(want, s)
			}
		}
		slices.Sort(want)
		if !slices.Equal(h.rungs(shape.Parts[0].Need), want) {
			t.Fatalf("step %d: got %x, want %x", step, h.rungs(shape.Parts[0].Need), want)
		}
		if slots := placer.Place(shape); slots != nil && ledger.Commit(shape, slots) == nil {
			held = append(held, slices.Clone(slots))
		} else {
			at := rng.IntN(len(held))
			ledger.Release(held[at])
			held = slices.Delete(held, at, at+1)
		}
	}
}
