package local

import (
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// prepare finds what can be known to be wrong before anything is written.
func (r *runner) prepare(spec *experiment.Spec) (err error) {
	if spec.Collector.Fault != nil {
		return spec.Collector.Fault
	}
	if spec.Collector.Patterns == nil {
		spec.Collector.Patterns = []*regexp.Regexp{usualPattern}
	}
	r.run, err = experiment.New(spec)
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
	r.devices, err = newDevices(r.GPUs, spec.Template.GPUs)
	if err != nil {
		return err
	}
	r.advise(spec)
	if d := r.devices; d.each > 0 && len(d.free)/d.each < spec.Parallel {
		spec.Parallel = len(d.free) / d.each
		r.sayf("note: There are GPUs for only %d trials at a time.", spec.Parallel)
	}
	return nil
}

func (r *runner) advise(spec *experiment.Spec) {
	for _, note := range slices.Concat(spec.Notes, spec.Template.Notes) {
		r.Say("note: " + note)
	}
	if spec.Template.GPUs > 0 && r.devices.each == 0 {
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
	if spec.MaxTrials == 0 && r.run.Search.Size() == math.MaxInt {
		r.Say("note: There is no maxTrialCount, so the experiment may run until it is interrupted.")
	}
}
