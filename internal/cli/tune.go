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

// runsDir holds a directory for each experiment that is given none.
const runsDir = "rehearse-runs"

type tuneFlags struct {
	common
	typedFlags
	local                   local.Options
	simulated, status, yaml bool
}

func newTune() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [EXPERIMENT.yaml] [-- COMMAND...]",
		Short: "Search for a command's best hyperparameters on this machine, or simulate that",
		Long: `Run a command many times, in search of the values that give the best metric.
Name each parameter with --param, and write {NAME} in the command where its value
goes. The command prints its metric as NAME=VALUE, as in loss=0.25.

Or give a Katib Experiment, whose trials then run as local processes. A command
after -- replaces its template's.

After an interruption the same command resumes. With --simulate nothing is run:
trials are jobs on a simulated cluster, and their scores come from trial.model.`,
		Example: `  rehearse tune --param lr=log:1e-4..1 --minimise loss --trials 40 -- python train.py --lr {lr}
  rehearse tune --status
  rehearse tune examples/pbt/experiment.yaml
  rehearse tune mnist.yaml --gpus 0,1 -- python train.py '--lr=${trialParameters.lr}'
  rehearse tune mnist.yaml --simulate --cluster cluster.yaml --set trial.duration=20m`,
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			if len(own) > 1 || len(own) == 1 && f.isTyped() && !f.status {
				return fmt.Errorf("%q is one argument too many; give either --param or one experiment's file, "+
					"and put -- before the command", own[len(own)-1])
			}
			return nil
		},
		RunE: f.run,
	}
	f.common.bind(cmd)
	f.typedFlags.bind(cmd)
	settingFlag{&f.common, "trials", "tune.max_trials", oneValue}.bind(cmd, "run this `NUMBER` of trials", nil)
	flags := cmd.Flags()
	flags.BoolVar(&f.simulated, "simulate", false, "run the trials as jobs on a simulated cluster")
	flags.BoolVar(&f.status, "status", false, "show how the experiment in a directory stands, and run nothing")
	flags.BoolVar(&f.yaml, "yaml", false, "print the experiment of --param as a Katib Experiment, and run nothing")
	flags.StringVar(&f.local.Dir, "dir", "",
		"keep state, logs and checkpoints in this `DIR` (default rehearse-runs/NAME)")
	flags.StringSliceVar(&f.local.GPUs, "gpus", nil,
		"deal these `DEVICES` out to trials, such as 0,1,2,3; with 0,0 two trials share one")
	flags.BoolVar(&f.local.Prune, "prune", false, "delete checkpoints that no trial can need any more")
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return args, nil
	}
	return args[:dash], args[dash:]
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	own, command := splitAtDash(cmd, args)
	switch {
	case f.status && (f.simulated || f.yaml), f.simulated && f.yaml:
		return input.Errorf("give only one of --simulate, --status and --yaml")
	case f.status:
		return f.showStatus(cmd, own, command)
	}
	s, err := f.experiment(cmd, own, command)
	if err != nil {
		return err
	}
	if f.yaml {
		return f.printYAML(cmd, s)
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
	case f.simulated:
		return nil
	}
	return verdict(cmd, t.Result)
}

// experiment returns the scenario of the file, if own has one, or else of the flags.
func (f *tuneFlags) experiment(cmd *cobra.Command, own, command []string) (*scenario.Scenario, error) {
	if len(own) == 0 {
		return f.typedExperiment(cmd, command)
	}
	file := own[0]
	if file == "" {
		return nil, input.Errorf("the experiment's file name is empty")
	}
	f.local.Command = command
	f.given = append(f.given, &flagged{Setting: model.Setting{Key: "experiment", Value: file}, typed: file})
	return f.scenario(cmd, nil)
}

// realSpec refuses the settings that only a simulation reads.
func (f *tuneFlags) realSpec(s *scenario.Scenario) (*experiment.Spec, error) {
	spec, err := s.Experiment()
	if err != nil {
		return nil, err
	}
	for _, g := range f.given {
		if g.Key != "seed" && g.Key != "experiment" && !strings.HasPrefix(g.Key, "tune.") {
			return nil, input.Errorf("this applies only to a simulated run").In(g.Key).
				Fix("add --simulate, or leave it out")
		}
	}
	return spec, nil
}

// dirOf returns the directory of the experiment with a name.
func (f *tuneFlags) dirOf(name string) string {
	return cmp.Or(f.local.Dir, filepath.Join(runsDir, name))
}

func (f *tuneFlags) runForReal(cmd *cobra.Command, s *scenario.Scenario) (report.Tuning, error) {
	spec, err := f.realSpec(s)
	if err != nil {
		return report.Tuning{}, err
	}
	f.local.Dir = f.dirOf(spec.Name)
	f.local.Say = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), report.Plain(line)) }
	res, err := local.Run(cmd.Context(), *spec, f.local)
	return report.Tuning{Schema: result.Schema, Result: res}, err
}

func (f *tuneFlags) runSimulated(cmd *cobra.Command, s *scenario.Scenario) (report.Tuning, error) {
	const replay = "To replay a real run, set trial.model to its directory."
	switch o := &f.local; {
	case f.isTyped() && (o.Dir != "" || o.Prune):
		note(cmd, "A simulated run ignores --dir and --prune. "+replay)
	case !f.isTyped() && (o.Dir != "" || len(o.GPUs) > 0 || o.Prune || len(o.Command) > 0):
		note(cmd, "A simulated run ignores --dir, --gpus, --prune and the command. "+replay)
	}
	res, err := f.simulate(cmd, s, scenario.Options{})
	if err != nil {
		return report.Tuning{}, err
	}
	return report.SimulatedTuning(res), nil
}

// verdict returns an error if a real experiment came to no good. It first shows the output of a trial that did not.
func verdict(cmd *cobra.Command, res *experiment.Result) error {
	if res.Best != nil && res.Ending != experiment.TooManyFailures {
		return nil
	}
	report.FirstFailure(cmd.ErrOrStderr(), res)
	const again = "mend the cause and run the command again, which starts with the whole budget"
	switch {
	case res.Best != nil:
		return fmt.Errorf("too many trials failed; mend the cause, then give another --dir to start afresh, "+
			"or go on with --set tune.max_failed=%d", 2*res.Trials.Failed)
	case res.Ending == experiment.TooManyFailures:
		return fmt.Errorf("the first trials all ended with no score; %s; "+
			"to search on past them, add --set tune.max_failed=none", again)
	case res.Trials.Failed+res.Trials.Succeeded == 0 && res.Ending == experiment.OutOfTime:
		return fmt.Errorf("no trial had a score within tune.max_time; raise it to go on")
	}
	return fmt.Errorf("no trial had a score; %s", again)
}
