package local

import (
	"math"
	"os/exec"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// leastProbation is few enough to waste little, and enough that a space in which a
// third of the values fail is given up only once in 240 times.
const leastProbation = 5

// prepare finds what can be known to be wrong before anything is written.
func (r *runner) prepare(spec *experiment.Spec) (err error) {
	if spec.Collector.Fault != nil {
		return spec.Collector.Fault
	}
	r.ledger, err = newLedger(spec)
	if err != nil {
		return err
	}
	r.command, err = newCommand(spec, r.Command)
	if err != nil {
		return err
	}
	if program := r.command.words[0]; !strings.Contains(program, experiment.PlaceholderPrefix) {
		if _, err := exec.LookPath(program); err != nil {
			return input.Errorf("the trials' program %s cannot be run here", parse.Quote(program)).At(spec.File, 0).
				Fix("install it, give another command after --, or add --simulate")
		}
	}
	r.devices, err = newDevices(r.GPUs, spec.Template.GPUs, spec.Parallel)
	if err != nil {
		return err
	}
	r.advise(spec)
	if r.devices.dealt && len(r.devices.free) < spec.Parallel {
		spec.Parallel = len(r.devices.free)
		r.sayf("note: There are GPUs for only %s at a time. To share one, repeat it, as in --gpus 0,0.",
			plural.Of(spec.Parallel, "trial"))
	}
	if !spec.Patient {
		spec.Probation = max(leastProbation, spec.Parallel)
	}
	return nil
}

func (r *runner) advise(spec *experiment.Spec) {
	for _, note := range slices.Concat(spec.Notes, spec.Template.Notes) {
		r.Say("note: " + note)
	}
	r.adviseOnCommand(spec)
	if spec.Template.GPUs > 0 && !r.devices.dealt {
		r.Say("note: Trials ask for GPUs, but none was found, so none is dealt out. List them with --gpus.")
	}
	if p := spec.Collector.Path; p != "" && !r.command.mentions(p) {
		r.sayf("note: The command does not mention %s. Trials must write their metrics to $REHEARSE_METRICS_FILE.",
			parse.Quote(p))
	}
	if dir := r.command.trialDir; r.run.Search.Inherits() && (dir == "" || !r.command.mentions(dir)) {
		r.Say("note: The command does not mention suggestion_trial_dir. " +
			"Trials must keep their checkpoints in $REHEARSE_CHECKPOINT_DIR.")
	}
	if r.run.Search.Inherits() && spec.Objective.Strategy != experiment.Latest {
		r.sayf("note: Trials are ranked by their %s report. "+
			"For PBT, the strategy latest is the score of the saved weights.", spec.Objective.Strategy)
	}
	if spec.MaxTrials == 0 && spec.MaxTime == 0 && r.run.Search.Size() == math.MaxInt {
		r.Say("note: There is no limit on trials, so the experiment may run until it is interrupted. " +
			"--trials sets one.")
	}
}

func (r *runner) adviseOnCommand(spec *experiment.Spec) {
	for _, p := range spec.Search.Parameters {
		if !r.command.passes(p.Name) {
			r.sayf("note: The command never gets the parameter %s, so searching it changes nothing.",
				parse.Quote(p.Name))
		}
	}
	if len(r.Command) > 0 || spec.Template.Verbatim {
		return
	}
	if note := wrappingNote(spec); note != "" {
		r.Say("note: " + note)
	}
}
