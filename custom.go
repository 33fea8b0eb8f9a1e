package rehearse

import (
	"math"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/policy"
)

// customName is what results call a program's own rule.
const customName = "custom"

func customPolicy(o policy.Order, blocking schedule.Blocking) *control.Policy {
	build := func(b *control.PolicyBuilder) (engine.Scheduler, error) {
		oracle := b.Oracle()
		rank := func(j *engine.Job) int64 { return heap.FloatKey(o.Rank(jobView(oracle, j))) }
		return schedule.NewOrdered(rank, blocking, b.Placer), nil
	}
	return &control.Policy{Name: customName, Custom: true, UsesPriority: true, Build: build}
}

// customPlacement asks every node, since a program's score may not be safe to index.
func customPlacement(p policy.Placement) *control.Placement {
	if p == nil {
		return nil
	}
	return &control.Placement{Name: customName, Placer: func(b *control.Builder) (*cluster.Placer, error) {
		return cluster.NewPlacer(b.Cluster, cluster.Scan{Cluster: b.Cluster, Rule: customRule{p}}), nil
	}}
}

func jobView(oracle engine.Oracle, job *engine.Job) policy.Job {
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

type customRule struct{ placement policy.Placement }

func (r customRule) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	node := policy.Node{
		Index: int(n.ID), Type: n.Group.Name, GPUModel: n.Group.GPUModel,
		Capacity: resourcesView(n.Group.Resources),
		Free:     resourcesView(model.Resources{CPU: n.CPU, Memory: n.Memory, GPU: n.GPU}),
		IdleGPUs: int(n.Whole), Bundles: int(n.Bundles),
	}
	return heap.FloatKey(r.placement.Score(resourcesView(need.Resources), node)), n.Tightest(need.Share)
}
