package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// greedy starts what fits on the first node, and logs each start and each job that is dropped.
type greedy struct{ log []string }

func (*greedy) Enqueue(View, *Job) {}

func (g *greedy) Schedule(p Pass) {
	for _, class := range append([]*Class{}, p.Queues()[0].classes...) {
		for class.First() != nil && p.Fits(class.Shape()) {
			p.Start(class.First(), on(class.First(), 0))
		}
	}
}

func (g *greedy) Observe(v View, ev Event) {
	if ev.Kind == Started || ev.Kind == Dropped {
		g.log = append(g.log, fmt.Sprintf("%s:%v@%d", ev.Job.ID(), ev.Job.State(), v.Now()))
	}
}

func TestThrottlesDependenciesAndCancellations(t *testing.T) {
	var requests model.Requests
	job := func(id string, size model.Amount, duration model.Time, extra model.Extra) model.Job {
		r := requests.Intern(model.Request{Bundles: []model.Bundle{{Count: 1, Resources: gpus(size)}}})
		return model.Job{ID: id, Duration: duration, Request: r, Owner: model.Nobody, Extra: &extra}
	}
	var plain model.Extra
	inPairs := model.Extra{Array: &model.Array{Throttle: 2}}
	after := func(id string, await model.Await) model.Extra {
		return model.Extra{Conditions: []model.Condition{{IDs: []string{id}, Await: await}}}
	}
	endOfAOrStartOfB := []model.Condition{{IDs: []string{"a"}}, {IDs: []string{"b"}, Await: model.AnyStart, Delay: 3}}
	for want, jobs := range map[string][]model.Job{
		"a:running@0 b:running@0 c:running@5 d:running@9": {
			job("a", 1, 9, inPairs), job("b", 1, 5, inPairs), job("c", 1, 7, inPairs), job("d", 1, 1, inPairs),
		},
		"a:running@0 b:running@0 c:unschedulable@0": {
			job("a", 1, model.Never, inPairs), job("b", 1, model.Never, inPairs), job("c", 1, 1, inPairs),
		},
		"a:running@0 b:running@9 c:running@9": {
			job("a", 4, 9, plain), job("b", 2, 5, plain), job("c", 1, 1, after("b", model.AnyStart)),
		},
		"a:running@0 b:cancelled@3 d:unschedulable@3 c:running@3": {
			job("a", 3, 9, plain), job("b", 2, 5, model.Extra{Cancelled: 3}),
			job("c", 1, 1, after("b", model.AnyEnd)), job("d", 1, 1, after("b", model.Completion)),
		},
		"a:running@0 b:running@0 d:running@3 c:running@9": {
			job("a", 1, 9, plain), job("b", 1, 5, plain), job("c", 1, 1, model.Extra{Conditions: endOfAOrStartOfB}),
			job("d", 1, 1, model.Extra{Conditions: endOfAOrStartOfB, Either: true}),
		},
		"a:running@0 b:running@3": {job("a", 4, 9, model.Extra{Cancelled: 3}), job("b", 2, 5, plain)},
	} {
		e, err := New(cluster.New([]model.NodeType{{Name: "n", Count: 1, Resources: gpus(4)}}), jobs, nil)
		if err != nil {
			t.Fatal(err)
		}
		g := &greedy{}
		e.Stages.Scheduler = g
		e.Watch(g)
		if err := e.Run(t.Context(), nil); err != nil || strings.Join(g.log, " ") != want {
			t.Errorf("got %v, %v; want %s", g.log, err, want)
		}
	}
}
