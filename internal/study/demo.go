package study

import (
	"context"
	_ "embed"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// These sentences say what the demo's two comparisons simulate.
const (
	DemoIntro = "A made-up cluster of 32 nodes with 8 GPUs each, and 10,000 made-up jobs that ask for 85% of it."

	DemoExperimentIntro = "A made-up search for an accuracy of 0.97, in 30-minute trials, " +
		"on autoscaled 8-GPU nodes at $20 an hour."
)

//go:embed demo_experiment.yaml
var demoExperiment string

// Demo is a comparison of policies, with one of tuning plans as one more key.
type Demo struct {
	*Comparison
	Experiments *Comparison `json:"experiments"`
}

// RunDemo makes both comparisons. It needs no files.
func RunDemo(ctx context.Context) (*Demo, error) {
	policies, err := comparePolicies(ctx)
	if err != nil {
		return nil, err
	}
	plans, err := comparePlans(ctx)
	return &Demo{policies, plans}, err
}

func comparePolicies(ctx context.Context) (*Comparison, error) {
	jobs := slices.Collect(synth.Jobs(synth.Spec{Jobs: 10_000, GPUs: 256, Load: 0.85, Seed: 1}))
	doc := &model.Document{
		Format:   "synthetic",
		Cluster:  &model.Cluster{Types: []model.NodeType{synth.Node(32)}},
		Workload: &model.Workload{Jobs: jobs},
	}
	return Compare(ctx, Sweep{
		Base: scenario.New(nil).WithDocument(doc),
		Axes: []Axis{{Key: "policy", Values: []string{"fifo", "easy", "fgd", "sjf", "srtf", "tiresias"}}},
	})
}

func comparePlans(ctx context.Context) (*Comparison, error) {
	file, err := katib.Parse("demo", demoExperiment)
	if err != nil {
		return nil, err
	}
	nodes := synth.Node(0)
	nodes.Max, nodes.Price = 4, &model.Price{PerHour: 20}
	doc := &model.Document{Format: "synthetic", Cluster: &model.Cluster{Types: []model.NodeType{nodes}}}
	return Compare(ctx, Sweep{
		Base: scenario.New(nil).WithExperiment(file).WithDocument(doc).With(
			model.Setting{Key: "trial.duration", Value: "30m"},
			model.Setting{Key: "trial.duration_spread", Value: "0.2"}),
		Axes: []Axis{
			{Key: "tune.algorithm", Values: []string{"random", "asha", "pbt"}},
			{Key: "tune.parallel", Values: []string{"8", "32"}},
		},
		Seeds: []random.Seed{1, 2, 3, 4, 5, 6, 7, 8, 9, 10},
	})
}
