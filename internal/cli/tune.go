package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/export"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/local"
)

type tuneFlags struct {
	common
	local     local.Options
	simulated bool
}

func newTune() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune EXPERIMENT.yaml [-- COMMAND...]",
		Short: "Run a Katib Experiment on this machine, or simulate it",
		Long: `Run a Katib Experiment's trials as local processes. A command after -- replaces
the template's. After an interruption the same command resumes.

With --simulate nothing is run: trials are jobs on a simulated cluster, and their
scores come from trial.model.`,
		Example: `  rehearse tune examples/pbt/experiment.yaml
  rehearse tune mnist.yaml --gpus 0,1 -- python train.py '--lr=${trialParameters.lr}'
  rehearse tune mnist.yaml --simulate --cluster cluster.yaml --set trial.duration=20m`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: f.run,
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.simulated, "simulate", false, "run the trials as jobs on a simulated cluster")
	cmd.Flags().StringVar(&f.local.Dir, "dir", "",
		"keep state, logs and checkpoints in this `DIR` (default rehearse-runs/NAME)")
	cmd.Flags().StringSliceVar(&f.local.GPUs, "gpus", nil, "deal these `DEVICES` out to trials, such as 0,1,2,3")
	cmd.Flags().BoolVar(&f.local.Prune, "prune", false, "delete checkpoints that no trial can need any more")
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	file := args[0]
	if file == "" {
		return input.Errorf("the experiment's file name is empty")
	}
	f.given = append(f.given, &flagged{Setting: model.Setting{Key: "experiment", Value: file}, typed: file})
	f.local.Command = args[1:]
	s, err := f.scenario(cmd, nil)
	if err != nil {
		return err
	}
	play := f.runForReal
	if f.simulated {
		play = f.runSimulated
	}
	t, err := play(cmd, s)
	if err == nil {
		err = deliver(cmd, &f.output, t, report.Experiment, export.ExperimentFiles)
	}
	switch {
	case err != nil:
		return err
	case t.Ending == experiment.NoRoom:
		return input.Errorf("the cluster can never start a trial").
			Fix("change the cluster or its other jobs, or trial.gpus, trial.cpus or trial.memory")
	case t.Ending == experiment.TooManyFailures && !f.simulated:
		return fmt.Errorf("too many trials failed; mend the cause, then give another --dir to start afresh, "+
			"or go on with --set tune.max_failed=%d", 2*t.Trials.Failed)
	}
	return nil
}

func (f *tuneFlags) runForReal(cmd *cobra.Command, s *scenario.Scenario) (report.Tuning, error) {
	spec, err := s.Experiment()
	if err != nil {
		return report.Tuning{}, err
	}
	for _, g := range f.given[:len(f.given)-1] { // the last is the experiment
		if g.Key != "seed" && !strings.HasPrefix(g.Key, "tune.") {
			return report.Tuning{}, input.Errorf("this applies only to a simulated run").In(g.Key).
				Fix("add --simulate, or leave it out")
		}
	}
	f.local.Dir = cmp.Or(f.local.Dir, filepath.Join("rehearse-runs", spec.Name))
	f.local.Say = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), report.Plain(line)) }
	res, err := local.Run(cmd.Context(), *spec, f.local)
	return report.Tuning{Schema: result.Schema, Result: res}, err
}

func (f *tuneFlags) runSimulated(cmd *cobra.Command, s *scenario.Scenario) (report.Tuning, error) {
	if o := &f.local; o.Dir != "" || len(o.GPUs) > 0 || o.Prune || len(o.Command) > 0 {
		note(cmd, "A simulated run ignores --dir, --gpus, --prune and the command. "+
			"To replay a real run, set trial.model to its directory.")
	}
	res, err := f.simulate(cmd, s, scenario.Options{})
	if err != nil {
		return report.Tuning{}, err
	}
	return report.SimulatedTuning(res), nil
}
