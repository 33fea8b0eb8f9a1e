package scenario

import (
	"math"

	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/policy"
)

const pluginName = "custom"

// Plugins are a library user's own rules. Each replaces the named one.
type Plugins struct {
	Order     *Order
	Placement policy.Placement

	training  *drr.Weights // of the agent being trained
	plainScan bool         // for tests that check the index against it
}

// Order is a queue order, and whether a job that does not fit holds up the rest.
type Order struct {
	policy.Order
	Blocking schedule.Blocking
}

// Plugins returns the scenario's plugins.
func (s *Scenario) Plugins() Plugins { return s.plugins }

// WithPlugins returns the scenario with other plugins.
func (s *Scenario) WithPlugins(p Plugins) *Scenario {
	next := *s
	next.plugins = p
	return &next
}

func pluginPolicy(o *Order) *policyPreset {
	build := func(w *wiring) (engine.Scheduler, error) {
		rank := func(j *engine.Job) int64 { return sortable(o.Rank(JobView(w.world.Oracle(), j))) }
		return ordered(rank, o.Blocking)(w)
	}
	return &policyPreset{Named: Named{Name: pluginName}, build: build, usesPriority: true}
}

// JobView describes a job to a library user.
func JobView(oracle engine.Oracle, job *engine.Job) policy.Job {
	j := oracle.Spec(job.Submission())
	view := policy.Job{
		ID: j.ID, Queue: j.Owner.Queue, User: j.Owner.User, Priority: j.Owner.Priority,
		Submit: j.Submit.Seconds(), Duration: seconds(j.Duration), TimeLimit: seconds(j.TimeLimit),
		Deadline: seconds(j.Deadline()), Bundles: job.Shape().Size, Resources: resourcesView(job.Shape().Sum),
	}
	if j.TimeLimit == 0 {
		view.TimeLimit = math.Inf(1)
	}
	return view
}

func seconds(t model.Time) float64 {
	if t >= model.Never {
		return math.Inf(1)
	}
	return t.Seconds()
}

func resourcesView(r model.Resources) policy.Resources {
	view := policy.Resources{GPU: r.GPU.Float(), CPU: r.CPU.Float(), Memory: float64(r.Memory)}
	if r.CPU > model.Unlimited/2 {
		view.CPU = math.Inf(1)
	}
	if r.Memory > model.Unlimited/2 {
		view.Memory = math.Inf(1)
	}
	return view
}

type pluginRule struct{ placement policy.Placement }

func (r pluginRule) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	node := policy.Node{
		Index: int(n.ID), Type: n.Group.Name, GPUModel: n.Group.GPUModel,
		Capacity: resourcesView(n.Group.Resources),
		Free:     resourcesView(model.Resources{CPU: n.CPU, Memory: n.Memory, GPU: n.GPU}),
		IdleGPUs: int(n.Whole), Bundles: int(n.Bundles),
	}
	return sortable(r.placement.Score(resourcesView(need.Resources), node)), n.Tightest(need.Share)
}

// sortable maps floats to integers in the same order. NaN counts as 0.
func sortable(f float64) int64 {
	if f == 0 || math.IsNaN(f) {
		return 0
	}
	bits := int64(math.Float64bits(math.Abs(f)))
	if f < 0 {
		return -bits
	}
	return bits
}
