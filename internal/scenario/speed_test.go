package scenario

import (
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/synth"
)

// BenchmarkPolicies is for profiling: a run without the reading. The speed
// targets are measured by internal/bench.
func BenchmarkPolicies(b *testing.B) {
	const nodes = 10_000
	doc := &model.Document{
		Cluster:  &model.Cluster{Types: []model.NodeType{synth.Node(nodes)}},
		Workload: &model.Workload{Jobs: slices.Collect(synth.Jobs(synth.Spec{Jobs: 100 * nodes, GPUs: 8 * nodes, Load: 0.9}))},
	}
	for _, name := range Policies() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := with(New(nil).WithDocument(doc), "policy", name).Simulate(b.Context(), Options{}); err != nil {
					b.Skip(err)
				}
			}
		})
	}
}
