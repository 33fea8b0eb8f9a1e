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

// Source is an engine.Observer, which arms nodes as they join.
type Source struct {
	world   engine.World
	opts    Options
	streams map[*cluster.Group]*rand.Rand
	losses  map[engine.Index]int
	totals  result.Faults
}

// New returns the source of one run's faults.
func New(w engine.World, opts Options) *Source {
	return &Source{world: w, opts: opts, streams: map[*cluster.Group]*rand.Rand{}, losses: map[engine.Index]int{}}
}

// Observe implements engine.Observer. A Ray head is spared: losing it ends the cluster.
func (s *Source) Observe(_ engine.View, ev engine.Event) {
	n := ev.Node
	if ev.Kind != engine.NodeJoined || n.Group.Head && n == n.Group.Nodes[0] {
		return
	}
	if s.streams[n.Group] == nil {
		s.streams[n.Group] = s.opts.Seed.Stream("faults of " + n.Group.Name)
	}
	own := s.streams[n.Group]
	s.arm(n, rand.New(rand.NewPCG(own.Uint64(), own.Uint64())), 0)
}

// Report adds the totals so far to a result.
func (s *Source) Report(res *result.Result) { res.Faults = new(s.totals) }

// arm sets a node's next fault, counting from after a pause.
func (s *Source) arm(n *cluster.Node, rng *rand.Rand, pause model.Time) {
	rate := s.opts.FailureRate
	if n.Group.Spot {
		rate += s.opts.ReclaimRate
	}
	if rate == 0 {
		return
	}
	life := max(model.Hour.Scale(rng.ExpFloat64()/rate), 1)
	reclaimed := rng.Float64()*rate >= s.opts.FailureRate
	s.world.At(s.world.Now()+pause+life, engine.Incidental, func() {
		switch {
		case n.State == cluster.Gone:
		case !s.world.Working(): // repairs and replacements must not keep a finished run alive
			s.arm(n, rng, 0)
		case s.opts.Autoscaled && n.Group.Max > 0:
			why := s.count(reclaimed)
			s.world.Remove(n, why)
			s.interruptAll(n, why)
		default:
			s.world.Cordon(n)
			s.world.At(s.world.Now()+s.opts.Repair, engine.WhileJobsWait, func() { s.world.Uncordon(n) })
			s.interruptAll(n, s.count(reclaimed))
			s.arm(n, rng, s.opts.Repair)
		}
	})
}

// count adds a fault to the totals, and puts it into words.
func (s *Source) count(reclaimed bool) string {
	if reclaimed {
		s.totals.Reclaims++
		return "the spot node was reclaimed"
	}
	s.totals.Failures++
	return "the node failed"
}

func (s *Source) interruptAll(n *cluster.Node, why string) {
	for _, j := range slices.Clone(s.world.JobsOn(n)) {
		s.interrupt(j, why)
	}
}

func (s *Source) interrupt(j *engine.Job, why string) {
	// A policy that stops or moves a job saves it first, so no more than the
	// present attempt's work is at stake.
	var lost model.Time
	if !j.Endless() {
		oracle := s.world.Oracle()
		lost = max(oracle.Spec(j.Submission()).Duration-oracle.Remaining(j), 0)
		if s.opts.Checkpoint > 0 {
			lost %= s.opts.Checkpoint
		}
		lost = min(lost, (s.world.Now() - j.Since()).Scale(j.Rate()))
	}
	s.totals.Interruptions++
	s.totals.LostJobHours += lost.Hours() / j.Rate()
	s.totals.LostGPUHours += lost.Hours() / j.Rate() * j.Shape().Sum.GPU.Float()
	s.world.Fail(j, lost, why)
	s.losses[j.Index()]++
	if s.losses[j.Index()] > s.opts.Retries && j.Waiting() {
		const outOfRetries = "it lost a node and had used its %d retries; raise faults.retries or set faults.checkpoint"
		s.world.Reject(j, fmt.Sprintf(outOfRetries, s.opts.Retries))
	}
}
