package engine

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// reckless proposes whatever its function says for every waiting job.
type reckless func(e *Engine, j *Job)

func (reckless) Enqueue(*Engine, *Job) {}

func (r reckless) Schedule(e *Engine) {
	for e.Waiting > 0 && e.Err() == nil {
		r(e, e.Queues[0].Classes[0].First)
	}
}

func TestImpossibleDecisionsAreRefused(t *testing.T) {
	on := func(j *Job, nodes ...cluster.NodeID) (slots []cluster.Slot) {
		for _, n := range nodes {
			slots = append(slots, cluster.Slot{Need: j.Shape.Parts[0].Need, Node: n, Count: 1})
		}
		return slots
	}
	for want, policy := range map[string]reckless{
		"has no room":       func(e *Engine, j *Job) { e.Start(j, on(j, 0, 1)) }, // for the third job
		"1 of 2 bundles":    func(e *Engine, j *Job) { e.Start(j, on(j, 0)) },
		"shares a node":     func(e *Engine, j *Job) { e.Start(j, on(j, 0, 0)) },
		"it is waiting":     func(e *Engine, j *Job) { e.Preempt(j, 0) },
		"it is running":     func(e *Engine, j *Job) { e.Start(j, on(j, 0, 1)); e.Start(j, on(j, 0, 1)) },
		"trial is still op": func(e *Engine, j *Job) { e.Cluster.Try(); e.Start(j, on(j, 0, 1)) },
	} {
		gpus := func(n model.Amount) model.Resources { return model.Resources{GPU: n * model.One} }
		job := model.Job{Duration: model.Hour, Owner: model.Nobody,
			Request: &model.Request{Strategy: model.StrictSpread, Bundles: []model.Bundle{{Resources: gpus(1), Count: 2}}}}
		e, err := New(Config{Cluster: cluster.New([]model.NodeType{{Name: "n", Count: 2, Resources: gpus(2)}}), Jobs: []model.Job{job, job, job}, Scheduler: policy})
		if err == nil {
			err = e.Run(t.Context(), nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}

// restless asks for another round for ever, and starts nothing.
type restless struct{}

func (restless) Enqueue(*Engine, *Job) {}
func (restless) Schedule(e *Engine)    { e.Wake(e.Now() + model.Second) }

func TestEndlessRoundsAreRefused(t *testing.T) {
	job := model.Job{Owner: model.Nobody, Request: &model.Request{Bundles: []model.Bundle{{Count: 1}}}}
	e, err := New(Config{Cluster: cluster.New([]model.NodeType{{Name: "n", Count: 1}}), Jobs: []model.Job{job}, Scheduler: restless{}})
	if err != nil {
		t.Fatal(err)
	}
	if err := e.Run(t.Context(), nil); !input.IsBad(err) || e.Now() != input.MaxQuietInstants*model.Second {
		t.Errorf("got %v at %v, want a refusal at the limit", err, e.Now())
	}
}
