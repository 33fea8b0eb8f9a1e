package schedule

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
)

// These policies are nothing but an order, and for some a placement.
var (
	FIFO      = &control.Policy{Name: "fifo", Build: InOrder(ByArrival, Strict), Deployed: true}
	Priority  = &control.Policy{Name: "priority", Build: InOrder(ByPriority, Strict), UsesPriority: true}
	SJF       = &control.Policy{Name: "sjf", Build: shortestFirst}
	FGD       = &control.Policy{Name: "fgd", Build: InOrder(ByArrival, Skipping), Placement: place.FGD}
	Lookahead = &control.Policy{Name: "lookahead", Build: InOrder(ByArrival, Skipping), Placement: place.Lookahead}
)

// InOrder is the Build of a policy that is an Ordered.
func InOrder(rank Rank, blocking Blocking) func(*control.PolicyBuilder) (engine.Scheduler, error) {
	return func(b *control.PolicyBuilder) (engine.Scheduler, error) {
		return NewOrdered(rank, blocking, b.Placer), nil
	}
}

func shortestFirst(b *control.PolicyBuilder) (engine.Scheduler, error) {
	oracle := b.Oracle()
	byDuration := func(j *engine.Job) int64 { return int64(oracle.Spec(j.Submission()).Duration) }
	return NewOrdered(byDuration, Strict, b.Placer), nil
}
