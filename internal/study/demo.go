package study

import (
	"slices"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// DemoIntro says what Demo simulates.
const DemoIntro = "A made-up cluster of 32 nodes with 8 GPUs each, and 10,000 made-up jobs that ask for 85% of it."

// Demo returns a comparison of policies that needs no files.
func Demo() Sweep {
	nodes := synth.Node(32)
	jobs := slices.Collect(synth.Jobs(synth.Spec{Jobs: 10_000, GPUs: 256, Load: 0.85, Seed: 1}))
	doc := &model.Document{
		Format:   "synthetic",
		Cluster:  &model.Cluster{Types: []model.NodeType{nodes}},
		Workload: &model.Workload{Jobs: jobs},
	}
	return Sweep{
		Base: scenario.New(nil).WithDocument(doc),
		Axes: []Axis{{Key: "policy", Values: []string{"fifo", "easy", "fgd", "sjf", "srtf", "tiresias"}}},
	}
}
