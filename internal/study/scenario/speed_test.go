package scenario

import (
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
)

// BenchmarkPolicies is for profiling: a run without the reading. The speed
// targets are measured by internal/testkit/bench.
func BenchmarkPolicies(b *testing.B) {
	for _, size := range []struct {
		name  string
		nodes int
		load  float64
	}{{"large", 10_000, 0.9}, {"overloaded", 500, 1.5}} {
		b.Run(size.name, func(b *testing.B) {
			doc := &model.Document{
				Cluster: &model.Cluster{Types: []model.NodeType{synth.Node(size.nodes)}},
				Workload: &model.Workload{
					Jobs: slices.Collect(synth.Jobs(synth.Spec{
						Jobs: 100 * size.nodes, GPUs: 8 * size.nodes, Load: size.load,
					})),
				},
			}
			for _, name := range simulatedPolicies() {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, err := with(New(nil).WithDocument(doc), "policy", name).Simulate(b.Context(), Options{})
						if err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
