package engine

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// reckless proposes whatever its function says for every waiting job.
type reckless func(p Pass, j *Job)

func (reckless) Enqueue(View, *Job) {}

func (r reckless) Schedule(p Pass) {
	for p.Waiting() > 0 && p.Err() == nil {
		r(p, p.Queues()[0].classes[0].first)
	}
}

func play(t *testing.T, nodes model.NodeType, jobs []model.Job, stages Stages) (World, error) {
	t.Helper()
	e, err := New(cluster.New([]model.NodeType{nodes}), jobs, nil)
	if err != nil {
		t.Fatal(err)
	}
	e.Stages = stages
	return e.World(), e.Run(t.Context(), nil)
}

func gpus(n model.Amount) model.Resources { return model.Resources{GPU: n * model.One} }

func on(j *Job, nodes ...cluster.NodeID) (slots []cluster.Slot) {
	for _, n := range nodes {
		slots = append(slots, cluster.Slot{Need: j.Shape().Parts[0].Need, Node: n, Count: 1})
	}
	return slots
}

func TestImpossibleDecisionsAreRefused(t *testing.T) {
	for want, policy := range map[string]reckless{
		"has no room":           func(p Pass, j *Job) { p.Start(j, on(j, 0, 1)) }, // for the third job
		"1 of 2 bundles":        func(p Pass, j *Job) { p.Start(j, on(j, 0)) },
		"shares a node":         func(p Pass, j *Job) { p.Start(j, on(j, 0, 0)) },
		"it is waiting":         func(p Pass, j *Job) { p.Preempt(j, 0) },
		"it is running":         func(p Pass, j *Job) { p.Start(j, on(j, 0, 1)); p.Start(j, on(j, 0, 1)) },
		"what-if is still open": func(p Pass, j *Job) { p.Cluster().Try(); p.Start(j, on(j, 0, 1)) },
		"it is not admitted":    func(p Pass, j *Job) { p.Hold(j, Reason{}); p.Start(j, on(j, 0, 1)) },
		"it has been admitted":  func(p Pass, j *Job) { p.Gate().Hold(j, Reason{}) },
	} {
		gang := &model.Request{Strategy: model.StrictSpread, Bundles: []model.Bundle{{Resources: gpus(1), Count: 2}}}
		job := model.Job{Duration: model.Hour, Owner: model.Nobody, Request: gang}
		nodes := model.NodeType{Name: "n", Count: 2, Resources: gpus(2)}
		_, err := play(t, nodes, []model.Job{job, job, job}, Stages{Scheduler: policy})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}

func TestATotalIsNotCutForATypeThatHasNoNodes(t *testing.T) {
	absent := model.NodeType{Name: "absent", Resources: gpus(8)}
	small := model.NodeType{Name: "small", Count: 2, Resources: gpus(4)}
	total := &model.Request{Total: true, Bundles: []model.Bundle{{Resources: gpus(8), Count: 1}}}
	for _, types := range [][]model.NodeType{{absent, small}, {small, absent}} {
		c := cluster.New(types).Cluster()
		if shape := c.Shape(total, c.Pool("")); !c.Fits(shape) {
			t.Errorf("with %s listed first, the job is cut into %d and does not fit", types[0].Name, shape.Size)
		}
	}
}

// restless asks for another round for ever, and starts nothing.
type restless struct{}

func (restless) Enqueue(View, *Job) {}
func (restless) Schedule(p Pass)    { p.Wake(p.Now() + model.Second) }

func TestEndlessRoundsAreRefused(t *testing.T) {
	job := model.Job{Owner: model.Nobody, Request: &model.Request{Bundles: []model.Bundle{{Count: 1}}}}
	w, err := play(t, model.NodeType{Name: "n", Count: 1}, []model.Job{job}, Stages{Scheduler: restless{}})
	if !input.IsBad(err) || w.Now() != input.MaxQuietInstants*model.Second {
		t.Errorf("got %v at %v, want a refusal at the limit", err, w.Now())
	}
}
