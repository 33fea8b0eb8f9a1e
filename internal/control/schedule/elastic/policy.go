package elastic

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// The two policies.
var (
	ElasticFlowPolicy = policy("elasticflow", ElasticFlow, &Settings{}, &Artifact{})
	EDFPolicy         = policy("edf", EDF, &Settings{})
)

// Settings is the keys that both policies read.
type Settings struct {
	Slot        model.Time
	MoveCost    *model.Time
	Scaling     float64
	Throughputs config.Path
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add("workload.throughputs", &s.Throughputs,
		"a folder of speed tables by GPU count, one for each model, for elasticflow and edf")
	k.Add("elasticflow.slot", &s.Slot,
		"the least time between decisions, and the unit in which GPUs are promised; the artifact has 60s").
		Default("0").Max("1d")
	k.Add("elasticflow.move_cost", &s.MoveCost,
		"what a move, resize or stop costs a job; by default 8s, but 0 for a job with a deadline").Max("1h")
	k.Add("elasticflow.scaling", &s.Scaling, "make jobs with no speed table elastic: "+
		"k times the instances run k to this power times as fast, such as 0.8").Default("0").Min("0").Max("1")
}

// Artifact is the keys that make ElasticFlow act as its authors' simulator does.
type Artifact struct{ JointAdmission, Overheads bool }

// Declare implements config.Section.
func (a *Artifact) Declare(k config.Keys) {
	k.Add("elasticflow.joint_admission", &a.JointAdmission,
		"admit or reject the arrivals of one decision together, as the artifact does")
	k.Add("elasticflow.overheads", &a.Overheads, "charge running jobs the artifact's overheads at every decision")
}

func policy(name string, method Method, settings ...config.Section) *control.Policy {
	build := func(b *control.PolicyBuilder) (_ engine.Scheduler, err error) {
		s := newScheduler(method, *config.Get[Settings](b.Settings), b.Cluster, b.Placer)
		if method == ElasticFlow {
			s.Artifact = *config.Get[Artifact](b.Settings)
		}
		if s.Throughputs != "" {
			s.sizer.Throughputs, err = b.Throughputs(s.Throughputs)
		}
		if err != nil {
			return nil, err
		}
		b.Resizes(s.sizer.Smallest)
		s.survey(b, name)
		return s, nil
	}
	return &control.Policy{
		Name: name, Settings: settings, Placement: place.Tightest, IgnoresPodRules: true, Build: build,
	}
}

// survey notes what the policy can do with these jobs, and takes the oracle if it will plan any.
func (s *Scheduler) survey(b *control.PolicyBuilder, name string) {
	unmatched := b.Count(func(j engine.Submission) bool { return j.Training() != nil && !s.sizer.Elastic(j) })
	if unmatched > 0 {
		b.Notef("Jobs whose model and batch size have no speed table in workload.throughputs (%d) "+
			"keep their recorded size.", unmatched)
	}
	resizes := b.Count(s.sizer.Elastic) > 0 || b.Open && s.Scaling > 0
	switch {
	case !resizes && b.Count(engine.Submission.HasDeadline) == 0:
		b.Notef("No job has a deadline or a speed curve, so %s rejects and resizes nothing, "+
			"and acts only by migration; workload.deadlines and elasticflow.scaling draw them.", name)
	case s.method == ElasticFlow:
		s.oracle = b.Oracle()
		b.Notef("ElasticFlow's admission counts GPUs only: not CPU, memory, GPU models, speed factors or overheads.")
	}
	b.OnResult(func(res result.Result) {
		if b.Clock.Autoscaled() && s.method == ElasticFlow && res.Jobs.Rejected > 0 {
			b.Notef("ElasticFlow admits by the nodes that are running, and a job that it rejects makes the " +
				"autoscaler launch nothing; raise nodes.NAME.count and min, or use policy edf, which rejects nothing.")
		}
		if b.Clock.Autoscaled() && resizes {
			b.Notef("The autoscaler launches nodes for an elastic job's smallest size only.")
		}
		if res.Migrations+res.Preemptions > 0 && s.MoveCost == nil && !s.Overheads {
			b.Notef("Moves, resizes and stops are free for jobs with a deadline "+
				"and cost others %v (elasticflow.move_cost).", DefaultMoveCost)
		}
	})
}
