// Package fault makes nodes fail and spot nodes be reclaimed.
//
// Each node draws its time to the next fault, an exponential, from a stream of
// its type's own. The n-th node of a type therefore lasts as long under any
// policy, and comparisons face the same luck.
package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Options say how often faults happen and what they cost.
type Options struct {
	// The rates are per node and hour. Only spot nodes are reclaimed.
	ReclaimRate, FailureRate float64
	// Checkpoint is the work between a job's checkpoints. With 0 it has none and
	// starts again.
	Checkpoint model.Time
	// Retries is how many lost nodes a job survives.
	Retries int
	// Repair is how long a node that no autoscaler replaces is out of use.
	Repair model.Time
	// Autoscaled says that an autoscaler replaces the nodes of types with a maximum.
	Autoscaled bool
	Seed       random.Seed
}

// Source is an engine.Source and an engine.Observer.
type Source struct {
	opts    Options
	streams map[*cluster.Group]*rand.Rand
	losses  map[engine.Index]int
	totals  result.Faults
}

// New returns the source of one run's faults.
func New(opts Options) *Source {
	return &Source{opts: opts, streams: map[*cluster.Group]*rand.Rand{}, losses: map[engine.Index]int{}}
}

// Begin implements engine.Source. Nodes are armed as they join.
func (*Source) Begin(*engine.Engine) {}

// Elapse implements engine.Observer.
func (*Source) Elapse(*engine.Engine, model.Time) {}

// Observe implements engine.Observer. A Ray head is spared: losing it ends the cluster.
func (s *Source) Observe(e *engine.Engine, ev engine.Event) {
	if n := ev.Node; ev.Kind == engine.NodeJoined && (!n.Group.Head || n != n.Group.Nodes[0]) {
		if s.streams[n.Group] == nil {
			s.streams[n.Group] = s.opts.Seed.Stream("faults of " + n.Group.Name)
		}
		own := s.streams[n.Group]
		s.arm(e, n, rand.New(rand.NewPCG(own.Uint64(), own.Uint64())), 0)
	}
}

// Report adds the totals so far to a result.
func (s *Source) Report(_ *engine.Engine, res *result.Result) { res.Faults = new(s.totals) }

// arm sets a node's next fault, counting from after a pause.
func (s *Source) arm(e *engine.Engine, n *cluster.Node, rng *rand.Rand, pause model.Time) {
	rate := s.opts.FailureRate
	if n.Group.Spot {
		rate += s.opts.ReclaimRate
	}
	if rate == 0 {
		return
	}
	life, reclaimed := max(model.Hour.Scale(rng.ExpFloat64()/rate), 1), rng.Float64()*rate >= s.opts.FailureRate
	e.At(e.Now()+pause+life, engine.Incidental, func() {
		switch {
		case n.State == cluster.Gone:
		case !e.Working(): // repairs and replacements must not keep a finished run alive
			s.arm(e, n, rng, 0)
		case s.strike(e, n, reclaimed):
			s.arm(e, n, rng, s.opts.Repair)
		}
	})
}

// strike takes a node down and reports whether it will be repaired.
func (s *Source) strike(e *engine.Engine, n *cluster.Node, reclaimed bool) (repaired bool) {
	why := "the node failed"
	if reclaimed {
		why = "the spot node was reclaimed"
		s.totals.Reclaims++
	} else {
		s.totals.Failures++
	}
	repaired = !s.opts.Autoscaled || n.Group.Max == 0
	if repaired {
		e.Cordon(n)
		e.At(e.Now()+s.opts.Repair, engine.WhileJobsWait, func() { e.Uncordon(n) })
	} else {
		e.Remove(n, why)
	}
	for _, j := range slices.Clone(e.JobsOn(n)) {
		s.interrupt(e, j, why)
	}
	return repaired
}

func (s *Source) interrupt(e *engine.Engine, j *engine.Job, why string) {
	// A policy that stops or moves a job saves it first, so no more than the
	// present spell's work is at stake.
	var lost model.Time
	if j.Duration < model.Never {
		lost = max(j.Duration-j.Remaining(e.Now()), 0)
		if s.opts.Checkpoint > 0 {
			lost %= s.opts.Checkpoint
		}
		lost = min(lost, (e.Now() - j.Since).Scale(j.Rate))
	}
	s.totals.Interruptions++
	s.totals.LostJobHours += lost.Hours() / j.Rate
	s.totals.LostGPUHours += lost.Hours() / j.Rate * j.Shape.Sum.GPU.Float()
	e.Fail(j, lost, why)
	s.losses[j.Index]++
	if s.losses[j.Index] > s.opts.Retries && j.Waiting() {
		e.Reject(j, fmt.Sprintf("it lost a node and had used its %d retries; raise faults.retries or set faults.checkpoint", s.opts.Retries))
	}
}
