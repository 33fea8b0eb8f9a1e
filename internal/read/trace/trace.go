// Package trace reads the public research traces: Alibaba's, Helios, Acme,
// Philly, Microsoft's ITP and the Standard Workload Format.
package trace

import (
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
)

// readNodes reads a table that has a node to a row.
func readNodes(t *table.Table, name table.Column, describe func() model.NodeType) (*model.Document, error) {
	var nodes collect.Nodes
	for t.Next() {
		node := describe()
		if t.OK() {
			t.Fail(name, nodes.Add(t.Text(name), node))
		}
	}
	return t.Cluster(&model.Cluster{Types: nodes.Types()})
}

func single(r model.Resources, count int) model.Request {
	return model.Request{Bundles: []model.Bundle{{Resources: r, Count: count}}}
}

// total returns the request of a job of which only the sum over all nodes is known.
func total(sum model.Resources) model.Request {
	return model.Request{Bundles: []model.Bundle{{Resources: sum, Count: 1}}, Total: true}
}

// totals reads such requests from a table.
func totals(t *table.Table, gpu, cpu table.Column) func() *model.Request {
	return table.Cached(t, func() *model.Request {
		sum := model.Resources{GPU: table.Value(t, gpu, parse.Amount), CPU: table.Optional(t, cpu, parse.Amount, 0)}
		t.Fail(gpu, collect.CheckGPU(sum.GPU))
		t.Fail(gpu, collect.CheckBundles(max(1, int(sum.GPU/model.One))))
		return t.Request(total(sum))
	}, gpu, cpu)
}

func wholeGPUs(s string) (model.Amount, error) {
	if _, err := parse.Count(s); err != nil {
		return 0, err
	}
	return parse.Amount(s)
}

// onlyFinalState is shared by the jobs that have no other Extra, of which there may be millions.
var onlyFinalState = [...]*model.Extra{
	model.NoFinalState: nil,
	model.Succeeded:    {FinalState: model.Succeeded},
	model.Failed:       {FinalState: model.Failed},
	model.TimedOut:     {FinalState: model.TimedOut},
	model.Cancelled:    {FinalState: model.Cancelled},
}

// setFinalState must be the last change to the job's Extra.
func setFinalState(job *model.Job, state model.FinalState) {
	if job.Extra == nil {
		job.Extra = onlyFinalState[state]
	} else {
		job.Extra.FinalState = state
	}
}
