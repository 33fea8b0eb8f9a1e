package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/trials"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/curves"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// TrialSettings say what a simulated trial does and needs.
type TrialSettings struct {
	Model   string  `key:"model" default:"synthetic" doc:"where scores come from: synthetic, simple-pbt, a NAME_curves.csv or the --dir of a real run"`
	Where   string  `key:"where" doc:"keep the recorded configurations with these values, as in workload=ogbg"`
	Reports int     `key:"reports" default:"20" min:"1" max:"10000" doc:"how many times a synthetic trial reports"`
	Noise   float64 `key:"noise" default:"0.05" min:"0" max:"2" doc:"the relative noise in a synthetic trial's reports"`
	Drift   float64 `key:"drift" default:"0.1" min:"0" max:"1" doc:"how far the synthetic model's best values move during training, as a share of their ranges"`

	trials.Timing `key:""`

	GPUs     *model.Amount `key:"gpus" doc:"replaces the GPUs of each of a trial's pods"`
	CPUs     *model.Amount `key:"cpus" doc:"replaces the CPUs of each of a trial's pods"`
	Memory   *model.Bytes  `key:"memory" doc:"replaces the memory of each of a trial's pods"`
	GPUModel string        `key:"gpu_model" doc:"the only kind of GPU that trials accept"`
	Queue    string        `key:"queue" doc:"the queue that trials are sent to"`
	User     string        `key:"user" doc:"whose jobs trials are"`
	Priority int           `key:"priority" default:"0" doc:"the priority of trials"`
}

// WithExperiment returns the scenario with an experiment that is in memory, for
// use where no file is given.
func (s *Scenario) WithExperiment(f *katib.File) *Scenario {
	next := *s
	next.experiment = f
	return &next
}

// Experiment returns the scenario's experiment under its tune.* settings and
// seed, or nil if it has none. Real and simulated runs both get theirs here.
func (s *Scenario) Experiment() (*experiment.Spec, error) {
	asked, err := s.Peek()
	if err != nil {
		return nil, err
	}
	file := s.experiment
	if asked.Experiment != "" {
		type experimentAt config.Path
		file, err = remember(s.files, experimentAt(asked.Experiment), func() (*katib.File, error) {
			return katib.Load(string(asked.Experiment), s.files.stdin)
		})
	}
	if file == nil {
		return nil, err
	}
	return file.Prepare(asked.Tune, asked.Seed)
}

// takeExperiment plans the trials, if there are any. It returns the cluster, which
// for an experiment on its own is a slot for each parallel trial.
func (s *Setup) takeExperiment(nodes *model.Cluster, jobs *model.Workload, all []model.Setting) (*model.Cluster, error) {
	spec, err := s.scenario.Experiment()
	if spec == nil {
		for _, g := range s.given {
			if err == nil && (strings.HasPrefix(g.Key, "tune.") || strings.HasPrefix(g.Key, "trial.")) {
				err = input.Errorf("there is no experiment for this setting to change").At(g.File, g.Line).In(g.Key).Fix("give one with --set experiment=FILE")
			}
		}
		return nodes, err
	}
	search, err := tune.New(spec.Search)
	if err != nil {
		return nil, err
	}
	s.Notes = append(s.Notes, spec.Notes...)
	if spec.MaxTrials == 0 && search.Size() > experiment.MaxTrials {
		spec.MaxTrials = 10_000
		s.Notef("The experiment has no maxTrialCount, so it is cut off at %d trials; set tune.max_trials.", spec.MaxTrials)
	}
	if _, fixed := spec.Search.Algorithm.Settings[tune.SettingSeed]; fixed {
		s.Notef("The experiment sets random_state, so the seed changes the trials' luck but not the algorithm's.")
	}
	s.trials = &trials.Plan{
		Timing: s.Trial.Timing, Spec: spec, Seed: s.Seed,
		Owner: &model.Owner{Queue: s.Trial.Queue, User: s.Trial.User, Priority: s.Trial.Priority},
	}
	if err := cmp.Or(s.takeTrialRequest(&spec.Template), s.takeTrialModel(search)); err != nil {
		return nil, err
	}
	ownNodes := slices.ContainsFunc(all, func(g model.Setting) bool {
		name, _, ok := splitNodeKey(g.Key)
		return ok && name != "*" && !strings.HasPrefix(name, slotType)
	})
	if nodes == nil && jobs == nil && !ownNodes {
		s.Notef("With no cluster, each parallel trial has a slot of its own; nodes.slot.price gives a slot's price an hour.")
		return slots(s.trials.Request, spec.Parallel), nil
	}
	if jobs != nil {
		s.Notef("The experiment's cost is the whole cluster's bill while it runs, other jobs' nodes included.")
	}
	return nodes, nil
}

const slotType = "slot"

func slots(r *model.Request, parallel int) *model.Cluster {
	c := &model.Cluster{}
	for i, b := range r.Bundles {
		t := model.NodeType{Name: slotType, Resources: b.Resources, Count: parallel * b.Count}
		if i > 0 {
			t.Name = fmt.Sprint(slotType, i+1)
		}
		t.Resources.GPU = model.Units(math.Ceil(b.GPU.Float()))
		if len(r.Models) > 0 {
			t.GPUModel = r.Models[0]
		}
		c.Types = append(c.Types, t)
	}
	return c
}

func (s *Setup) takeTrialRequest(template *experiment.Template) error {
	t, r := &s.Trial, template.Request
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
		b.GPU, b.CPU, b.Memory = *cmp.Or(t.GPUs, &b.GPU), *cmp.Or(t.CPUs, &b.CPU), *cmp.Or(t.Memory, &b.Memory)
	}
	if sum := r.Sum(); sum.GPU == 0 && sum.CPU == 0 && sum.Memory == 0 && !given {
		for i := range r.Bundles {
			r.Bundles[i].GPU = model.One
		}
		s.Notef("The trial template asks for no resources, so each pod is taken to need one GPU; set trial.gpus.")
	} else if sum.GPU == 0 && t.GPUs == nil {
		s.Notef("The trial template asks for no GPU; set trial.gpus to give it some.")
	}
	if t.GPUModel != "" {
		r.Models = []string{t.GPUModel}
	}
	s.trials.Request = &r
	return nil
}

func (s *Setup) takeTrialModel(search *tune.Search) (err error) {
	plan, t := s.trials, &s.Trial
	budget, _ := search.Budget()
	timed, unread := false, []string{"trial.reports", "trial.noise", "trial.drift", "trial.where"}
	plan.ModelName = t.Model
	switch t.Model {
	case "synthetic":
		plan.Model = training.Synthetic(search.Space, search.Direction, budget, training.CurveOptions{Reports: t.Reports, Noise: t.Noise, Drift: t.Drift}, s.Seed)
		unread = unread[3:]
		s.Notef("Scores are synthetic: a made-up learning curve from 0 to 1, not a prediction for your model. Set trial.model to recorded curves for that.")
	case "simple-pbt":
		plan.Model, err = training.SimplePBT(search.Space, search.Direction)
		s.Notef("Scores come from simple-pbt, the toy problem of Katib's example, which reports once for each trial.")
	default:
		plan.ModelName, unread = "recorded", unread[:3]
		timed, err = s.takeCurves(search)
	}
	if s.Gave("trial.time_limit") {
		s.Notef("trial.time_limit is what the scheduler plans by; a trial that runs longer is not ended.")
	}
	if timed {
		unread = append(unread, "trial.duration")
	} else if !s.Gave("trial.duration") {
		s.Notef("A trial is taken to train for %v; set trial.duration.", t.Duration)
	}
	for _, key := range unread {
		if s.Gave(key) {
			s.Notef("%s has no effect on this trial model.", key)
		}
	}
	return err
}

func (s *Setup) takeCurves(search *tune.Search) (timed bool, err error) {
	var numeric []string
	for _, p := range search.Space {
		if p.Kind == tune.Double || p.Kind == tune.Int {
			numeric = append(numeric, p.Name)
		}
	}
	type curvesAt struct{ path, metric, numeric string }
	key := curvesAt{metric: s.trials.Spec.Objective.Name, numeric: fmt.Sprintf("%q", numeric)}
	for _, g := range s.given {
		if g.Key == "trial.model" {
			key.path = string(config.Resolve(s.Trial.Model, g.File))
		}
	}
	set, err := remember(s.scenario.files, key, func() (*curves.Set, error) { return curves.Read(key.path, key.metric, numeric) })
	if err != nil {
		return false, err
	}
	budget, _ := search.Budget()
	placed, notes, err := set.In(search.Space, budget, s.Trial.Where)
	if err != nil {
		return false, err
	}
	s.trials.Model = training.Recorded(search.Space, budget, placed)
	s.Notef("Each trial replays the %s of the nearest of %d recorded configurations.", set.Metric, len(placed))
	s.Notes = append(s.Notes, notes...)
	if search.Inherits() {
		s.Notef("Recorded curves cannot judge PBT: a child replays a curve whatever its parent learned. Trust this run's times, but not its scores.")
	}
	return placed[0].Times != nil, nil
}

// everyJob visits the workload's jobs, and then one that stands for the trials.
func (s *Setup) everyJob(yield func(model.Job) bool) {
	for _, j := range s.Jobs {
		if !yield(j) {
			return
		}
	}
	if s.trials != nil {
		yield(s.trials.Job("", s.trials.Duration))
	}
}

func (s *Setup) anyJob(test func(model.Job) bool) bool {
	for j := range s.everyJob {
		if test(j) {
			return true
		}
	}
	return false
}

// expectTrials adds the trials to the demand that placements may know in advance.
func (s *Setup) expectTrials() {
	if p := s.trials; p != nil {
		s.Typical = append(slices.Clip(s.Typical), demand.Tally{Request: p.Request, Queue: p.Owner.Queue, Jobs: max(p.Spec.MaxTrials, 1)})
	}
}

func wireExperiment(w *wiring) error {
	if w.trials == nil {
		return nil
	}
	source, err := trials.New(w.world, w.trials, func() *float64 { return w.recorder.Cost(w.world.View()) })
	w.engine.Watch(source)
	w.engine.Stages.Begin = append(w.engine.Stages.Begin, source.Begin)
	w.finish = append(w.finish, func(res *result.Result) {
		var refusal string
		res.Experiment, refusal = source.Result()
		if refusal != "" {
			w.Notef("A trial asks for %v, and can never run: %s.", w.trials.Request, refusal)
		}
	})
	return err
}
