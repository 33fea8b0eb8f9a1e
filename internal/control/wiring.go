package control

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Wiring is one run under construction, as a Part sees it. Policies and
// placements see only a Builder.
type Wiring struct {
	assemble.Inputs // the notes are this run's own
	Choice
	Cluster *cluster.Cluster
	Mix     demand.Mix
	Waste   *demand.Waste

	// These are for the caller of Wire to set.
	Engine *engine.Engine
	Timing Timing
	// Open is set if a program may submit more jobs than the inputs have.
	Open bool
	// Cost returns the bill so far, or nil unless every node has had a price.
	Cost func() *float64
	// SetAway stops or starts the bill of a node that stays in the cluster.
	SetAway func(_ engine.View, _ *cluster.Node, away bool)

	// These are set by ChosenPolicy.
	Placer        *cluster.Placer
	PlacementName string
	// ReplaysRecord and PlansReservations are set if the policy asked for the record, or for the reservations.
	ReplaysRecord, PlansReservations bool
	// Lacks lists what the policy's real scheduler knew and this run does not.
	Lacks []string

	// SpeedBasis returns the speed at which a job takes its duration: that of the hardware on record, or 1.
	SpeedBasis func(*engine.Job) float64

	// Evicts is set if the autoscaler takes nodes from running jobs.
	Evicts bool
	// Request replaces the standing request_resources. It is nil without an autoscaler.
	Request func([]model.Bundle)

	placement     *Placement // the one in use
	unread        []unread
	policyNotes   []string
	knowsRunTimes bool
	finish        []func(*result.Result)
	closePolicy   func() error // or nil
}

// Timing is one of a policy's Timings. The zero value is for a run that was played only once.
type Timing struct {
	Number int // from 1
	// Tried sums up all that were played. It is nil while they are.
	Tried *result.Timings
}

// NewWiring begins a run on an empty cluster.
func NewWiring(in *assemble.Inputs, chosen Choice, c *cluster.Cluster) *Wiring {
	w := &Wiring{Inputs: *in, Choice: chosen, Cluster: c, Mix: demand.NewMix(c, in.Typical)}
	w.Waste = demand.NewWaste(c, w.Mix)
	w.Notes = slices.Clone(in.Notes)
	w.SpeedBasis = func(*engine.Job) float64 { return 1 }
	return w
}

// Wire builds every part.
func (w *Wiring) Wire() error {
	for _, part := range w.catalog.Parts {
		if part.Build == nil {
			continue
		}
		if err := part.Build(w); err != nil {
			return err
		}
	}
	return nil
}

// WirePacking builds only the placement, for a cluster with no engine.
func (w *Wiring) WirePacking() error {
	err := w.wirePlacement(w.Policy.Placement)
	w.noteIdleInPacking()
	return err
}

// PolicyNotef adds a note whose subject is the run's policy. The format gives the rest of the sentence.
func (w *Wiring) PolicyNotef(format string, args ...any) {
	note := "Policy " + w.Policy.Name + " " + fmt.Sprintf(format, args...)
	w.Notef("%s", note)
	if !slices.Contains(w.policyNotes, note) {
		w.policyNotes = append(w.policyNotes, note)
	}
}

// OnResult has f called when the run is over, to add figures to the result or notes to the wiring.
func (w *Wiring) OnResult(f func(*result.Result)) { w.finish = append(w.finish, f) }

// Close lets go of what the policy holds outside the run, however that ended. Later calls do nothing more.
func (w *Wiring) Close() error {
	if w.closePolicy == nil {
		return nil
	}
	return w.closePolicy()
}

// Complete adds to a result what the inputs and the components have to say.
func (w *Wiring) Complete(res *result.Result) {
	res.Policy, res.Placement = w.Policy.Name, w.PlacementName
	res.Detail.Dated, res.Detail.Types = w.Dated, w.Nodes.Types
	res.Detail.TimeZone = w.Workload.TimeZone
	res.Timings = w.Timing.Tried
	for _, finish := range w.finish {
		finish(res)
	}
	res.Skipped = append(res.Skipped, w.Skipped...)
	res.Notes = append(append([]string{}, w.Notes...), res.Notes...)
	res.PolicyNotes, res.KnowsRunTimes, res.Random = w.policyNotes, w.knowsRunTimes, w.Random
}

// ChosenPolicy is the part that builds the run's placement and policy.
var ChosenPolicy = &Part{Build: func(w *Wiring) error {
	b := &PolicyBuilder{Builder: w.builder(), Clock: w.Engine.World().Clock(), Open: w.Open, Dated: w.Dated}
	preferred := w.Policy.Placement
	if w.Placement == nil && w.Autoscaler.Placement != nil {
		preferred = w.Autoscaler.Placement(b.Builder, preferred)
	}
	if err := b.usePlacement(preferred); err != nil {
		return err
	}
	if w.Policy.ChoosesNodes && w.Placement == nil {
		b.Placer, w.PlacementName = nil, w.Policy.Name
	}
	if !w.Policy.UsesPriority && b.PrioritiesDiffer() {
		w.Notef("Jobs have priorities, which policy %s ignores.", w.Policy.Name)
	}
	w.wirePodRules(b)
	scheduler, err := w.Policy.Build(b)
	if err != nil {
		return err
	}
	w.Engine.Stages.Scheduler = scheduler
	w.Engine.Stages.Admitter, _ = scheduler.(engine.Admitter)
	if observer, ok := scheduler.(engine.Observer); ok {
		w.Engine.Watch(observer)
	}
	return nil
}}

// wirePodRules says who will not honour the rules between pods.
func (w *Wiring) wirePodRules(b *PolicyBuilder) {
	const rules = "host ports, required pod affinity and anti-affinity, and topology spread"
	ruled := b.Count(func(j engine.Submission) bool { return j.Request().Ruled() })
	if ruled == 0 {
		return
	}
	if w.Policy.IgnoresPodRules {
		w.Cluster.IgnorePodRules()
		w.PolicyNotef("ignores %s, which bear on %s.", rules, plural.Of(ruled, "job"))
		return
	}
	w.OnResult(func(*result.Result) {
		switch {
		case w.Engine.Stages.Autoscaler == nil:
		case w.Autoscaler.KeepsPodsApart:
			w.Notef("Of %s, the autoscaler plans only for the ports and anti-affinity of pods that are alike.", rules)
		default:
			w.Notef("The autoscaler sees only room, so it buys no node for a pod that waits because of %s.", rules)
		}
	})
}

// wirePlacement builds the placement that the user named, or else the preferred one, which may be nil.
func (w *Wiring) wirePlacement(preferred *Placement) (err error) {
	if p := w.nodesBy; p != nil && w.Placement == nil && (p != w.Policy || w.Engine == nil) {
		return input.Errorf("%s's choice of nodes is part of a replay under policy %s", p.StandsFor, p.Name).
			In("placement").Fix("give another placement, such as %s", p.Placement.Name)
	}
	w.placement = cmp.Or(w.Placement, preferred, w.catalog.DefaultPlacement)
	w.PlacementName = w.placement.Name
	if w.placement.Rule == nil {
		w.Placer, err = w.placement.Placer(w.builder())
		return err
	}
	w.Placer = cluster.NewPlacer(w.Cluster, cluster.NewIndex(w.Cluster, w.placement.Rule(w.builder())))
	return nil
}
