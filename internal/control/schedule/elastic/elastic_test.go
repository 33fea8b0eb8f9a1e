package elastic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit/transcript"
)

// crowd returns more work than a few servers can do, in two queues that share some. None, half or all has deadlines.
func crowd(rng *rand.Rand) (jobs []model.Job) {
	var requests model.Requests
	var at model.Time
	owners, withDeadline := []*model.Owner{{Queue: "all"}, {Queue: "all"}, {Queue: "part"}}, rng.IntN(3)
	for len(jobs) < 120 {
		at += model.Time(rng.IntN(150)) * model.Second
		gpus := []model.Amount{0, model.One / 2, model.One, model.One, model.One, 2 * model.One, 4 * model.One}
		want := model.Resources{GPU: gpus[rng.IntN(len(gpus))], CPU: model.Amount(1+rng.IntN(5)) * model.One}
		r := model.Request{Bundles: []model.Bundle{{Resources: want, Count: 1}}, Exclusive: rng.IntN(30) == 0}
		if want.GPU == 4*model.One || rng.IntN(20) == 0 {
			r.Bundles[0].Count += rng.IntN(4)
		}
		if rng.IntN(2) == 0 {
			r.Models = []string{"a"}
		}
		for range []int{1, 1, 1, 6}[rng.IntN(4)] {
			j := model.Job{
				ID: fmt.Sprint(len(jobs)), Submit: at, Duration: model.Time(rng.IntN(3000)) * model.Second / 2,
				Request: requests.Intern(r), Owner: owners[rng.IntN(len(owners))],
			}
			if rng.IntN(2) < withDeadline {
				j.Extra = &model.Extra{Deadline: at + j.Duration.Scale(0.8+3*rng.Float64())}
			}
			if j.Extra != nil && rng.IntN(20) == 0 { // it is due as it arrives
				j.Duration, j.Extra.Deadline = 0, at
			}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// naive looks at every task and tries every class in every pass, and checks the books of running jobs.
type naive struct {
	*Scheduler
	t *testing.T
}

func (n naive) Schedule(p engine.Pass) {
	for _, q := range p.Queues() {
		own := &n.queues[q.ID()]
		for len(own.roster.settled) > 0 {
			own.roster.unsettle(own.roster.settled[0])
		}
		var held model.Amount
		var running []*engine.Job
		for _, j := range p.Running() {
			if j.Class().Queue() != q {
				continue
			}
			held += j.Shape().Sum.GPU
			if n.tasks[j.Index()] == nil {
				running = append(running, j)
			}
		}
		slices.SortFunc(running, byIndex)
		if held != own.held || !slices.Equal(running, own.fillers.running) {
			n.t.Fatalf("at %v the books of queue %d are wrong", p.Now(), q.ID())
		}
	}
	n.Scheduler.Schedule(p)
}

func play(t *testing.T, seed random.Seed, shortcuts bool) (events transcript.Lines) {
	rng := seed.Stream("crowd")
	server := model.Resources{GPU: 4 * model.One, CPU: 16 * model.One}
	ledger := cluster.New([]model.NodeType{
		{Name: "a", GPUModel: "a", Count: 5, Resources: server, Queues: []string{"all", "part"}},
		{Name: "b", GPUModel: "b", Count: 6, Resources: server, Queues: []string{"all"}},
	})
	c := ledger.Cluster()
	e, err := engine.New(ledger, crowd(rng), nil)
	if err != nil {
		t.Fatal(err)
	}
	settings := Settings{Scaling: []float64{0, 0, 0.8}[rng.IntN(3)]}
	settings.Slot = []model.Time{0, 0, model.Minute}[rng.IntN(3)]
	placer := cluster.NewPlacer(c, cluster.NewIndex(c, place.TightestRule{}))
	s := newScheduler([]Method{ElasticFlow, ElasticFlow, EDF}[rng.IntN(3)], settings, c, placer)
	s.oracle = e.World().Oracle()
	e.Stages.Scheduler, e.Stages.Smallest = s, s.sizer.Smallest
	if !shortcuts {
		s.buddy.repeatable = false
		e.Stages.Scheduler = naive{s, t}
	}
	e.Watch(s)
	e.Watch(&events)
	if err := e.Run(context.Background(), nil); err != nil {
		t.Fatal(err)
	}
	return events
}

func TestShortcutsChangeNoSchedule(t *testing.T) {
	for seed := range random.Seed(100) {
		if !slices.Equal(play(t, seed, true), play(t, seed, false)) {
			t.Errorf("seed %d: the schedule differs from that of passes that try everything", seed)
		}
	}
}
