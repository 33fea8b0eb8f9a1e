package assemble

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/curves"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// TrialSettings say what a simulated trial does and needs, and how long things take.
type TrialSettings struct {
	ModelName, Where string
	Curve            training.CurveOptions

	Duration, Startup, TimeLimit        model.Time
	Begin, SuggestDelay, CheckpointCopy model.Time
	Spread, FailureRate                 float64

	GPUs, CPUs *model.Amount
	Memory     *model.Bytes
	GPUModel   string
	Owner      model.Owner
}

func (t *TrialSettings) declare(k config.Keys) {
	k.Add("model", &t.ModelName,
		"where scores come from: synthetic, simple-pbt, a NAME_curves.csv or the --dir of a real run").
		Default("synthetic").MayNameFile()
	k.Add("where", &t.Where, "keep the recorded configurations with these values, as in workload=ogbg")
	k.Add("reports", &t.Curve.Reports, "how many times a synthetic trial reports").Default("20").Min("1").Max("10000")
	k.Add("noise", &t.Curve.Noise, "the relative noise in a synthetic trial's reports").
		Default("0.05").Min("0").Max("2")
	k.Add("drift", &t.Curve.Drift,
		"how far the synthetic model's best values move during training, as a share of their ranges").
		Default("0.1").Min("0").Max("1")

	k.Add("duration", &t.Duration, "how long a full trial trains, where the model has no times").
		Default("10m").Above("0").Max("365d")
	k.Add("duration_spread", &t.Spread, "the deviation of the logarithm of a trial's length; the mean is kept").
		Default("0").Min("0").Max("3")
	k.Add("startup", &t.Startup, "how long a trial holds its resources before it trains").Default("0s").Max("365d")
	k.Add("time_limit", &t.TimeLimit, "the time limit that trials declare, which backfill plans by").
		Above("0").Max("365d")
	k.Add("begin", &t.Begin, "how long after the workload's first submission the experiment begins").
		Default("0s").Max("3650d")
	k.Add("suggest_delay", &t.SuggestDelay, "from a free slot until the next trial is submitted").
		Default("0s").Max("365d")
	k.Add("checkpoint_copy", &t.CheckpointCopy, "a further delay for a trial that starts from a parent's checkpoint").
		Default("0s").Max("365d")
	k.Add("failure_rate", &t.FailureRate, "the chance that a trial crashes, at a random point").
		Default("0").Min("0").Max("1")

	k.Add("gpus", &t.GPUs, "replaces the GPUs of each of a trial's pods")
	k.Add("cpus", &t.CPUs, "replaces the CPUs of each of a trial's pods")
	k.Add("memory", &t.Memory, "replaces the memory of each of a trial's pods")
	k.Add("gpu_model", &t.GPUModel, "the only kind of GPU that trials accept")
	k.Add("queue", &t.Owner.Queue, "the queue that trials are sent to")
	k.Add("user", &t.Owner.User, "whose jobs trials are")
	k.Add("priority", &t.Owner.Priority, "the priority of trials").Default("0")
}

// Trials is an experiment made ready for simulation. Its ModelName is the one that results give.
type Trials struct {
	TrialSettings
	Spec    *experiment.Spec
	Model   training.Model
	Request *model.Request
}

// Job returns a trial as the engine sees it.
func (t *Trials) Job(id string, work model.Time) model.Job {
	return model.Job{ID: id, Duration: work, TimeLimit: t.TimeLimit, Request: t.Request, Owner: &t.Owner}
}

func (in *Inputs) takeTrialRequest(template *experiment.Template) error {
	t, r := in.Trials, template.Request
	given := t.GPUs != nil || t.CPUs != nil || t.Memory != nil
	if template.RequestFault != nil && !given {
		return template.RequestFault
	}
	r.Bundles = slices.Clone(r.Bundles)
	if template.RequestFault != nil || len(r.Bundles) == 0 {
		r.Bundles = []model.Bundle{{Count: 1}}
	}
	if t.GPUs != nil && *t.GPUs > model.One && *t.GPUs%model.One != 0 {
		return input.Errorf("%v is neither a whole number nor a share of one GPU", *t.GPUs).In("trial.gpus")
	}
	for i := range r.Bundles {
		b := &r.Bundles[i]
		b.GPU = *cmp.Or(t.GPUs, &b.GPU)
		b.CPU = *cmp.Or(t.CPUs, &b.CPU)
		b.Memory = *cmp.Or(t.Memory, &b.Memory)
	}
	if sum := r.Sum(); sum.GPU == 0 && sum.CPU == 0 && sum.Memory == 0 && !given {
		for i := range r.Bundles {
			r.Bundles[i].GPU = model.One
		}
		in.Notef("The trial template asks for no resources, so each pod is taken to need one GPU; set trial.gpus.")
	} else if sum.GPU == 0 && t.GPUs == nil {
		in.Notef("The trial template asks for no GPU; set trial.gpus to give it some.")
	}
	if t.GPUModel != "" {
		r.Models = []string{t.GPUModel}
	}
	t.Request = &r
	return nil
}

func (in *Inputs) takeTrialModel(search *tune.Search) (err error) {
	t, timed := in.Trials, false
	unread := []string{"trial.reports", "trial.noise", "trial.drift"}
	switch t.ModelName {
	case "synthetic":
		budget, _ := search.Budget()
		t.Model = training.Synthetic(search.Space, search.Direction, budget, t.Curve, in.Seed)
		unread = []string{"trial.where"}
		in.Notef("Scores are synthetic: a made-up learning curve from 0 to 1, not a prediction for your model. " +
			"Set trial.model to recorded curves for that.")
	case "simple-pbt":
		t.Model, err = training.SimplePBT(search.Space, search.Direction)
		unread = append(unread, "trial.where")
		in.Notef("Scores come from simple-pbt, the toy problem of Katib's example, which reports once for each trial.")
	default:
		timed, err = in.takeCurves(search)
		t.ModelName = "recorded"
	}
	if in.Values.IsSet("trial.time_limit") {
		in.Notef("trial.time_limit is what the scheduler plans by; a trial that runs longer is not ended.")
	}
	if timed {
		unread = append(unread, "trial.duration")
	} else if !in.Values.IsSet("trial.duration") {
		in.Notef("A trial is taken to train for %v; set trial.duration.", t.Duration)
	}
	for _, key := range unread {
		if in.Values.IsSet(key) {
			in.Notef("%s has no effect on this trial model.", key)
		}
	}
	return err
}

// takeCurves has trials replay recorded curves, and reports whether those have times.
func (in *Inputs) takeCurves(search *tune.Search) (timed bool, err error) {
	var numeric []string
	for _, p := range search.Space {
		if p.Kind == tune.Double || p.Kind == tune.Int {
			numeric = append(numeric, p.Name)
		}
	}
	type curvesAt struct{ path, metric, numeric string }
	key := curvesAt{metric: in.Trials.Spec.Objective.Name, numeric: parse.Join(numeric)}
	for _, e := range in.Values.Given {
		if e.Key == "trial.model" {
			key.path = string(config.Resolve(in.Trials.ModelName, e.File))
		}
	}
	set, err := Memoise(in.Files, key, func() (*curves.Set, error) {
		return curves.Read(key.path, key.metric, numeric)
	})
	if err != nil {
		return false, err
	}
	budget, _ := search.Budget()
	placed, notes, err := set.In(search.Space, budget, in.Trials.Where)
	if err != nil {
		return false, err
	}
	in.Trials.Model = training.Recorded(search.Space, budget, placed)
	in.Notef("Each trial replays the %s of the nearest of %d recorded configurations.", set.Metric, len(placed))
	in.Notes = append(in.Notes, notes...)
	if search.Inherits() {
		in.Notef("Recorded curves cannot judge PBT: a child replays a curve whatever its parent learned. " +
			"Trust this run's times, but not its scores.")
	}
	return placed[0].Times != nil, nil
}

// expectTrials adds the trials to the demand that placements may know in advance.
func (in *Inputs) expectTrials() {
	if t := in.Trials; t != nil {
		tally := demand.Tally{Request: t.Request, Queue: t.Owner.Queue, Jobs: max(t.Spec.MaxTrials, 1)}
		in.Typical = append(slices.Clip(in.Typical), tally)
	}
}
