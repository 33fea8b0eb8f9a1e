package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/tuning/local"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// typedFlags describe an experiment that has no file.
type typedFlags struct {
	parameters         []string
	minimise, maximise string
}

func (t *typedFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&t.parameters, "param", nil,
		"search `NAME=VALUES`, as in x=0..1, lr=log:1e-4..1, depth=int:2..8 or opt=adam,sgd")
	flags.StringVar(&t.minimise, "minimise", "", "seek the lowest value of this `METRIC`; also --minimize")
	flags.StringVar(&t.maximise, "maximise", "", "seek the highest value of this `METRIC`; also --maximize")
	flags.StringVar(&t.minimise, "minimize", "", "")
	flags.StringVar(&t.maximise, "maximize", "", "")
	flags.Lookup("minimize").Hidden = true
	flags.Lookup("maximize").Hidden = true
}

func (t *typedFlags) isTyped() bool { return len(t.parameters) > 0 || t.minimise+t.maximise != "" }

func (f *tuneFlags) typedFile(command []string) (*katib.File, error) {
	typed := katib.Typed{Parameters: f.parameters, Command: command, GPUs: len(f.local.GPUs)}
	switch {
	case len(f.parameters) == 0:
		return nil, input.Errorf("there is nothing to search").
			Fix("give --param, as in --param lr=log:1e-4..1, or a Katib Experiment's file")
	case slices.ContainsFunc(f.given, func(g *flagged) bool { return g.Key == "experiment" }):
		return nil, input.Errorf("give either --param or an experiment's file").In("experiment")
	case f.minimise != "" && f.maximise != "":
		return nil, input.Errorf("give only one of --minimise and --maximise")
	case f.minimise != "":
		typed.Metric, typed.Direction = f.minimise, tune.Minimize
	case f.maximise != "":
		typed.Metric, typed.Direction = f.maximise, tune.Maximize
	default:
		return nil, input.Errorf("there is no objective").
			Fix("give --minimise or --maximise with a metric that the command prints, as in --minimise loss")
	}
	return typed.File()
}

func (f *tuneFlags) typedExperiment(cmd *cobra.Command, command []string) (*scenario.Scenario, error) {
	file, err := f.typedFile(command)
	if err != nil {
		return nil, err
	}
	if !f.simulated && !f.yaml {
		// Nobody chose the name or the default algorithm, so a run that is under way keeps those that it
		// began with. A directory that cannot be read is left for the runner to report.
		begun, _, err := local.Status(f.dirOf(file.Spec.Name))
		if err == nil && begun.Best != nil {
			f.local.Dir = f.dirOf(file.Spec.Name)
			file.Spec.Name, file.Spec.Search.Algorithm.Name = begun.Name, begun.Algorithm
		}
	}
	s, err := f.scenario(cmd, nil)
	if err != nil {
		return nil, err
	}
	return s.WithExperiment(file), nil
}

func (f *tuneFlags) printYAML(cmd *cobra.Command, s *scenario.Scenario) error {
	switch {
	case !f.isTyped():
		return input.Errorf("--yaml prints an experiment that is given by --param, and this one has a file already")
	case f.json || f.dir != "":
		return input.Errorf("--yaml runs nothing, so there is no result for --json or --out").
			Fix("to save the experiment, add > experiment.yaml")
	}
	spec, err := f.realSpec(s)
	if err != nil {
		return err
	}
	text, notes, err := katib.Write(spec)
	if err != nil {
		return err
	}
	for _, sentence := range slices.Concat(spec.Notes, spec.Template.Notes, notes) {
		note(cmd, "%s", sentence)
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}
