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

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Settings is the faults.* keys.
type Settings struct {
	ReclaimRate, FailureRate float64
	Checkpoint, Repair       model.Time
	Retries                  int
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("faults.")
	k.Add("reclaim_rate", &s.ReclaimRate, "how often the cloud takes back a spot node, per node and hour").
		Default("0").Min("0").Max("60")
	k.Add("failure_rate", &s.FailureRate, "how often any node fails, per node and hour").Default("0").Min("0").Max("60")
	k.Add("checkpoint", &s.Checkpoint,
		"the work between a job's checkpoints; without it, a job that loses a node starts again").Above("0")
	k.Add("retries", &s.Retries, "how many lost nodes a job survives").Default("100").Min("0").Max("10000")
	k.Add("repair", &s.Repair, "how long a node that no autoscaler replaces is out of use").Default("1h").Max("365d")
}

// Part is the component.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Build: func(w *control.Wiring) error {
	opts := config.Get[Settings](w.Values)
	if opts.ReclaimRate > 0 && w.TypesWhere(func(t *model.NodeType) bool { return t.Spot }) == nil {
		w.Notef("faults.reclaim_rate does nothing, as no node type is spot; set nodes.NAME.spot.")
	}
	w.OnResult(func(*result.Result) {
		hadSpotNodes := func(g *cluster.Group) bool { return g.Spot && len(g.Nodes) > 0 }
		if opts.ReclaimRate == 0 && slices.ContainsFunc(w.Cluster.Groups, hadSpotNodes) {
			w.Notef("Spot nodes were never reclaimed; set faults.reclaim_rate to see what that would cost.")
		}
	})
	if opts.ReclaimRate+opts.FailureRate == 0 {
		const why = "unless faults.failure_rate or faults.reclaim_rate is set"
		w.Unread(why, "faults.repair")
		if !w.Evicts {
			w.Unread(why, "faults.checkpoint", "faults.retries")
		}
		return nil
	}
	if opts.Checkpoint == 0 {
		w.Notef("A job that loses a node starts again from nothing; set faults.checkpoint if it saves its work.")
	}
	w.Draws("the faults")
	s := &source{
		world: w.Engine.World(), opts: opts, seed: w.Seed, setAway: w.SetAway,
		streams: map[*cluster.Group]*rand.Rand{}, losses: map[engine.Index]int{},
	}
	w.Engine.Watch(s)
	w.OnResult(func(res *result.Result) { res.Faults = new(s.totals) })
	return nil
}}

// source is an engine.Observer, which arms nodes as they join.
type source struct {
	world   engine.World
	opts    *Settings
	seed    random.Seed
	streams map[*cluster.Group]*rand.Rand
	losses  map[engine.Index]int
	totals  result.Faults
	setAway func(engine.View, *cluster.Node, bool)
}

// Observe implements engine.Observer. A Ray head is spared: losing it ends the cluster.
func (s *source) Observe(_ engine.View, ev engine.Event) {
	n := ev.Node
	if ev.Kind != engine.NodeJoined || n.Group.Head && n == n.Group.Nodes[0] {
		return
	}
	if s.streams[n.Group] == nil {
		s.streams[n.Group] = s.seed.Stream("faults of " + n.Group.Name)
	}
	own := s.streams[n.Group]
	s.arm(n, rand.New(rand.NewPCG(own.Uint64(), own.Uint64())), 0)
}

// arm sets a node's next fault, counting from after a pause.
func (s *source) arm(n *cluster.Node, rng *rand.Rand, pause model.Time) {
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
		case s.world.Autoscaled() && n.Group.Max > 0:
			why := s.count(reclaimed)
			s.world.Remove(n, why)
			s.interruptAll(n, why)
		default:
			s.world.Cordon(n)
			s.world.At(s.world.Now()+s.opts.Repair, engine.WhileJobsWait, func() { s.world.Uncordon(n) })
			s.interruptAll(n, s.count(reclaimed))
			if reclaimed {
				s.unbill(n)
			}
			s.arm(n, rng, s.opts.Repair)
		}
	})
}

// unbill stops paying for a reclaimed node until it is replaced.
func (s *source) unbill(n *cluster.Node) {
	s.setAway(s.world.View(), n, true)
	s.world.At(s.world.Now()+s.opts.Repair, engine.Incidental, func() { s.setAway(s.world.View(), n, false) })
}

// count adds a fault to the totals, and puts it into words.
func (s *source) count(reclaimed bool) string {
	if reclaimed {
		s.totals.Reclaims++
		return "the spot node was reclaimed"
	}
	s.totals.Failures++
	return "the node failed"
}

func (s *source) interruptAll(n *cluster.Node, why string) {
	for _, j := range slices.Clone(s.world.JobsOn(n)) {
		s.interrupt(j, why)
	}
}

// LostWork returns the work that a running job must do again if it loses a node now.
func (s *Settings) LostWork(w engine.World, j *engine.Job) model.Time {
	if j.Endless() {
		return 0
	}
	oracle := w.Oracle()
	lost := max(oracle.Spec(j.Submission()).Duration-oracle.Remaining(j), 0)
	if s.Checkpoint > 0 {
		lost %= s.Checkpoint
	}
	// A policy that stops or moves a job saves it first, so no more than the
	// present attempt's work is at stake.
	return min(lost, (w.Now() - j.Since()).Scale(j.Rate()))
}

func (s *source) interrupt(j *engine.Job, why string) {
	lost := s.opts.LostWork(s.world, j)
	s.totals.Interruptions++
	s.totals.LostJobHours += lost.Hours() / j.Rate()
	s.totals.LostGPUHours += lost.Hours() / j.Rate() * j.Shape().Sum.GPU.Float()
	s.world.Fail(j, lost, why)
	s.losses[j.Index()]++
	if s.losses[j.Index()] > s.opts.Retries && j.Waiting() {
		const outOfRetries = "it lost a node and had used its %s; raise faults.retries or set faults.checkpoint"
		s.world.Reject(j, fmt.Sprintf(outOfRetries, plural.Of(s.opts.Retries, "retry")))
	}
}
