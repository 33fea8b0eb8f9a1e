package assemble

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestAnEvenCutSumsToItsWholeCPUs(t *testing.T) {
	for _, c := range []struct{ cpus, nodes int }{{10, 3}, {8, 2}, {24_000, 12_000}} {
		all := model.Amount(c.cpus) * model.One
		each := model.Resources{CPU: all / model.Amount(c.nodes)}
		sum := sumOf(&model.Request{Bundles: []model.Bundle{{Resources: each, Count: c.nodes}}})
		if got := model.Amount(sum[1]); got != all {
			t.Errorf("%d CPUs on %d nodes sum to %v", c.cpus, c.nodes, got)
		}
	}
}
