package kubernetes

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

func TestTheUsualRuleScoresAsTheProfileDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least, most int64) model.Resources {
			return model.Resources{
				CPU:    model.Amount(rapid.Int64Range(least, most).Draw(t, "cpu")) * model.One / 4,
				Memory: model.Bytes(rapid.Int64Range(least, most).Draw(t, "memory")) * 500 * model.MiB,
			}
		}
		all, err := readProfiles(nil, t.Logf)
		if err != nil {
			t.Fatal(err)
		}
		p := all[0]
		p.fit.strategy = rapid.SampledFrom([]string{leastAllocated, mostAllocated}).Draw(t, "strategy")
		c := cluster.New([]model.NodeType{{Count: 1, Resources: draw(1, 400), Overhead: draw(0, 4)}}).Cluster()
		fast, isUsual := p.ruleFor(c).(*usual)
		if !isUsual {
			t.Fatal("the default profile has no fast rule")
		}
		n, held := c.Nodes[0], c.Try()
		for range 20 {
			r := &model.Request{Bundles: []model.Bundle{{Resources: draw(0, 50), Count: 1}}}
			need := c.Shape(r, c.Pools[0]).Parts[0].Need
			if !n.Fits(need) {
				continue
			}
			got, _ := fast.Score(n, need)
			if want, _ := p.Score(n, need); got != want {
				t.Fatalf("%v scores %d, want %d", r, got, want)
			}
			held.Take(cluster.SlotOn(n, need, cluster.Fresh, 1))
		}
	})
}
