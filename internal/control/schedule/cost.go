package schedule

import (
	"fmt"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// RestartCost is the work that a preemption adds to a job, by the job's size.
type RestartCost struct {
	OneGPU, OneNode, ManyNodes model.Time
}

// Charge returns the cost of preempting a running job. It ends the run if the job could then never finish.
// That is not refused sooner, since a run that preempts no such job is right whatever the cost.
func (c RestartCost) Charge(p engine.Pass, j *engine.Job) model.Time {
	cost := c.of(j)
	if cost == model.Never && !j.Endless() {
		p.Abort(input.Errorf("at a cost of never, job %s would not end once preempted", parse.Quote(j.ID())).
			In("preemption.cost").Fix("write a time such as 30s, or choose a policy that does not preempt"))
	}
	return cost
}

func (c RestartCost) of(j *engine.Job) model.Time {
	switch {
	case cluster.CountNodes(j.Slots()) > 1:
		return c.ManyNodes
	case j.Shape().Sum.GPU > model.One:
		return c.OneNode
	}
	return c.OneGPU
}

// UnmarshalText reads one span for all sizes, or three joined by slashes.
func (c *RestartCost) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), "/")
	if len(parts) != 1 && len(parts) != 3 {
		return fmt.Errorf("%q is neither one time nor three, as in 7s/30s/60s", text)
	}
	for i, field := range []*model.Time{&c.OneGPU, &c.OneNode, &c.ManyNodes} {
		var err error
		*field, err = parse.Span(parts[i%len(parts)])
		if err != nil {
			return err
		}
	}
	return nil
}

func (c RestartCost) String() string {
	if c.OneGPU == c.OneNode && c.OneNode == c.ManyNodes {
		return c.OneGPU.String()
	}
	return fmt.Sprintf("%v for one GPU, %v within a node and %v across nodes", c.OneGPU, c.OneNode, c.ManyNodes)
}

// Preemption is the setting of the policies that are a Preemptive.
type Preemption struct{ cost RestartCost }

// Declare implements config.Section.
func (p *Preemption) Declare(k config.Keys) {
	k.Add("preemption.cost", &p.cost, "the work that a preemption adds: one time, "+
		"or three for a job of one GPU, one node and several nodes").Default("7s/30s/60s")
}

// NewRestartCost returns the cost of a preemption, and says what it was if any happen.
func NewRestartCost(b *control.PolicyBuilder) RestartCost {
	cost := config.Get[Preemption](b.Settings).cost
	b.OnResult(func(res result.Result) {
		if res.Preemptions > 0 {
			b.Notef("A preempted job keeps its progress and pays %v (preemption.cost).", cost)
		}
	})
	return cost
}
