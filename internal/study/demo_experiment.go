package study

import (
	_ "embed"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// DemoExperimentIntro says what DemoExperiment simulates.
const DemoExperimentIntro = "A made-up search for an accuracy of 0.97, in 30-minute trials, on autoscaled 8-GPU nodes at $20 an hour."

//go:embed demo_experiment.yaml
var demoExperiment string

// DemoExperiment returns a comparison of tuning plans that needs no files.
func DemoExperiment() (Sweep, error) {
	file, err := katib.Parse("demo", demoExperiment)
	nodes := synth.Node(0)
	nodes.Max, nodes.Price = 4, &model.Price{PerHour: 20}
	base := scenario.New(nil).WithExperiment(file).
		WithDocument(&model.Document{Format: "synthetic", Cluster: &model.Cluster{Types: []model.NodeType{nodes}}}).
		With(model.Setting{Key: "trial.duration", Value: "30m"}, model.Setting{Key: "trial.duration_spread", Value: "0.2"})
	return Sweep{
		Base:  base,
		Axes:  []Axis{{Key: "tune.algorithm", Values: []string{"random", "asha", "pbt"}}, {Key: "tune.parallel", Values: []string{"8", "32"}}},
		Seeds: []random.Seed{1, 2, 3, 4, 5, 6, 7, 8, 9, 10},
	}, err
}
