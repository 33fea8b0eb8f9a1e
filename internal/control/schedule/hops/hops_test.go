package hops

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit/transcript"
)

// crowd returns more work than a few servers can do, some of it in batches of like jobs.
func crowd(rng *rand.Rand) (jobs []model.Job) {
	var requests model.Requests
	var at model.Time
	for len(jobs) < 60 {
		at += model.Time(rng.IntN(200)) * model.Second
		gpus := []model.Amount{0, model.One / 200, model.One / 2, model.One, model.One, 2 * model.One, 4 * model.One}
		want := model.Resources{GPU: gpus[rng.IntN(len(gpus))], CPU: model.Amount(1+rng.IntN(8)) * model.One}
		r := model.Request{Bundles: []model.Bundle{{Resources: want, Count: []int{1, 1, 1, 2, 3}[rng.IntN(5)]}}}
		if rng.IntN(3) == 0 {
			r.Models = []string{"a"}
		}
		for range []int{1, 1, 1, 8}[rng.IntN(4)] {
			jobs = append(jobs, model.Job{
				ID: fmt.Sprint(len(jobs)), Submit: at, Duration: model.Time(10+rng.IntN(1500)) * model.Second,
				Request: requests.Intern(r), Owner: model.Nobody,
			})
		}
	}
	return jobs
}

// naive searches in full at every plan, and checks what the scheduler keeps against what it could work out afresh.
type naive struct {
	*Scheduler
	t *testing.T
}

func (n naive) Schedule(p engine.Pass) {
	for _, q := range p.Queues() {
		var want []*engine.Job
		fits := false
		for class := range q.Classes {
			want = slices.AppendSeq(want, class.Jobs)
			fits = fits || p.Fits(class.Shape())
			n.checkRuns(class)
		}
		slices.SortFunc(want, func(a, b *engine.Job) int {
			return cmp.Or(cmp.Compare(n.priority(b, p.Now()), n.priority(a, p.Now())), int(a.Index()-b.Index()))
		})
		if !slices.EqualFunc(n.waiting(p, q), want, func(en *entry, j *engine.Job) bool { return en.job == j }) {
			n.t.Fatalf("at %v the waiting jobs are out of order", p.Now())
		}
		if n.anyFits(p, q) != fits {
			n.t.Fatalf("at %v anyFits is not %v", p.Now(), fits)
		}
	}
	n.Scheduler.Schedule(p)
}

func (n naive) checkRuns(class *engine.Class) {
	s := class.Shape()
	for _, typ := range n.layouts.kindOf(class).types {
		var got [2]*cluster.Node
		if run := n.layouts.findRun(s, typ.groups); run != nil {
			got = [2]*cluster.Node{run[0].node, run[len(run)-1].node}
		}
		if want := tryEveryRun(n.layouts.c, s, typ); got != want {
			n.t.Fatalf("the run is from and to %v, want %v", got, want)
		}
	}
}

func tryEveryRun(c *cluster.Cluster, s *cluster.Shape, typ gpuType) (ends [2]*cluster.Node) {
	nodes := slices.DeleteFunc(slices.Clone(c.Nodes), func(n *cluster.Node) bool { return !typ.has(n.Group) })
	for length := 1; length <= len(nodes); length++ {
		for first := range len(nodes) - length + 1 {
			held := 0
			for _, n := range nodes[first : first+length] {
				if n.Fits(s.Parts[0].Need) {
					held += n.Copies(s.Parts[0].Need)
				}
			}
			if held >= s.Size {
				return [2]*cluster.Node{nodes[first], nodes[first+length-1]}
			}
		}
	}
	return ends
}

func play(t *testing.T, seed random.Seed, shortcuts bool) (events transcript.Lines) {
	rng := seed.Stream("crowd")
	server := model.Resources{GPU: 4 * model.One, CPU: 16 * model.One}
	ledger := cluster.New([]model.NodeType{
		{Name: "a", GPUModel: "a", Count: 4, Resources: server},
		{Name: "b", GPUModel: "b", Count: 2, Resources: server, Speed: []float64{0, 0, 0.5}[rng.IntN(3)]},
	})
	c := ledger.Cluster()
	e, err := engine.New(ledger, crowd(rng), nil)
	if err != nil {
		t.Fatal(err)
	}
	speeds := speed.New(random.Range{Low: 1, High: []float64{1, 1, 2}[rng.IntN(3)]}, &c.Inventory, seed)
	settings := Settings{Round: 6 * model.Minute, Restart: 8 * model.Second, Lambda: float64(rng.IntN(3))}
	placer := cluster.NewPlacer(c, cluster.NewIndex(c, place.TightestRule{}))
	s := newScheduler(settings, c, speeds, placer, e.World().Oracle())
	e.Stages.Scheduler = s
	if !shortcuts {
		s.assignment.repeatable = false
		e.Stages.Scheduler = naive{s, t}
	}
	e.Watch(&events)
	if err := e.Run(context.Background(), nil); err != nil {
		t.Fatal(err)
	}
	return events
}

func TestShortcutsChangeNoSchedule(t *testing.T) {
	for seed := range random.Seed(20) {
		if !slices.Equal(play(t, seed, true), play(t, seed, false)) {
			t.Errorf("seed %d: the schedule differs from that of a full search", seed)
		}
	}
}
