package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/fault"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// AutoscalerSettings choose and tune the autoscaler.
type AutoscalerSettings struct {
	Name           string     `key:"name" main:"true" doc:"which nodes to buy and release; the default is ray-v2 if a node type has a max, or else none"`
	Interval       model.Time `key:"interval" default:"5s" min:"1ms" max:"1d" doc:"the time between its rounds"`
	StartupDelay   model.Time `key:"startup_delay" default:"120s" max:"365d" doc:"from a node's launch until it takes work; nodes.NAME.startup_delay overrides it"`
	IdleTimeout    model.Time `key:"idle_timeout" default:"5m" doc:"how long a node may stay idle; nodes.NAME.idle_timeout overrides it, except under ray-v1"`
	MaxWorkers     *int       `key:"max_workers" min:"0" doc:"the most nodes of all autoscaled types together, the head aside"`
	UpscalingSpeed float64    `key:"upscaling_speed" default:"1" min:"0" doc:"how many nodes of a type may be launched at a time, as a multiple of those running"`
}

// FaultSettings make nodes fail.
type FaultSettings struct {
	ReclaimRate float64    `key:"reclaim_rate" default:"0" min:"0" max:"60" doc:"how often the cloud takes back a spot node, per node and hour"`
	FailureRate float64    `key:"failure_rate" default:"0" min:"0" max:"60" doc:"how often any node fails, per node and hour"`
	Checkpoint  model.Time `key:"checkpoint" above:"0" doc:"the work between a job's checkpoints; without it, a job that loses a node starts again"`
	Retries     int        `key:"retries" default:"100" min:"0" max:"10000" doc:"how many lost nodes a job survives"`
	Repair      model.Time `key:"repair" default:"1h" max:"365d" doc:"how long a node that no autoscaler replaces is out of use"`
}

const noAutoscaler = "none"

// autoscalerPreset is one name that --autoscaler takes.
type autoscalerPreset struct {
	Named
	rules scale.Rules
}

var autoscalers = []autoscalerPreset{
	{Named{Name: "ray-v2", Alias: "ray"}, scale.RayV2},
	{Named{Name: "ray-v1"}, scale.RayV1},
	{Named{Name: "cheapest"}, scale.Cheapest},
	{Named: Named{Name: noAutoscaler}},
}

// Autoscalers lists the names that --autoscaler takes.
func Autoscalers() []string { return namesOf(autoscalers) }

func (s *AutoscalerSettings) preset() (*autoscalerPreset, error) {
	return find("autoscaler", cmp.Or(s.Name, autoscalers[0].Name), autoscalers)
}

// packFor returns the default placement, given the policy's own. Autoscaler
// cheapest replaces Ray's, which spreads work so that few nodes ever fall idle.
func (w *wiring) packFor(own string) string {
	if own != "ray-hybrid" || w.Placement != "" || !sameName(w.Autoscaler.Name, "cheapest") {
		return cmp.Or(own, defaultPlacement)
	}
	w.Notef("Autoscaler cheapest packs work by best-fit, so that nodes can go; give --placement ray-hybrid to keep Ray's.")
	return "best-fit"
}

// typesWhere names the node types that pass a test.
func (s *Setup) typesWhere(test func(*model.NodeType) bool) (names []string) {
	for i := range s.Nodes.Types {
		if t := &s.Nodes.Types[i]; test(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// startAtMinimums gives empty types their minimum if no autoscaler is going to.
func (s *Setup) startAtMinimums() {
	for i := range s.Nodes.Types {
		if t := &s.Nodes.Types[i]; sameName(s.Autoscaler.Name, noAutoscaler) && t.Count == 0 && t.Min > 0 {
			t.Count = t.Min
			s.Notef("With no autoscaler, %s starts and stays at its minimum of %d.", t.Name, t.Min)
		}
	}
}

func wireAutoscaler(w *wiring) error {
	a := &w.Autoscaler
	preset, err := a.preset()
	if err != nil {
		return err
	}
	scalable := w.typesWhere(func(t *model.NodeType) bool { return t.Max > 0 })
	if preset.Name == noAutoscaler || len(scalable) == 0 {
		if preset.Name != noAutoscaler && a.Name != "" {
			w.Notef("No node type has a max, so the autoscaler has nothing to do; set nodes.NAME.max.")
		}
		if len(w.capacity) > 0 {
			w.Notef("With no autoscaler, request_resources does nothing.")
		}
		return nil
	}
	opts := scale.Options{
		Rules: preset.rules, Interval: a.Interval, MaxWorkers: -1, UpscalingSpeed: a.UpscalingSpeed,
		StartupDelay: a.StartupDelay, IdleTimeout: a.IdleTimeout, Capacity: w.capacity, UntilIdle: w.Until == "idle",
	}
	if a.MaxWorkers != nil {
		least := 0
		for _, t := range w.Nodes.Types {
			least += t.Min
		}
		opts.MaxWorkers = *a.MaxWorkers
		if least > opts.MaxWorkers {
			return input.Errorf("the limit of %d is below the %d that the types' minimums add up to", opts.MaxWorkers, least).
				In("autoscaler.max_workers").Fix("raise it or lower nodes.NAME.min")
		}
	}
	if preset.rules == scale.Cheapest {
		if err := w.checkCheapest(len(scalable)); err != nil {
			return err
		}
	}
	w.noteScaling(preset)

	w.controller = scale.New(&w.cluster.Inventory, opts)
	w.engine.Watch(w.controller)
	w.engine.Stages.Autoscaler, w.engine.Stages.MaxWorkers = w.controller, w.controller.MaxWorkers
	w.finish = append(w.finish, func(res *result.Result) {
		w.controller.Report(w.world.View(), res)
		res.Autoscaler = preset.Name
	})
	return nil
}

func (w *wiring) checkCheapest(scalable int) error {
	switch unpriced := w.typesWhere(func(t *model.NodeType) bool { return t.Max > 0 && t.Price == nil }); {
	case len(unpriced) == scalable:
		return input.Errorf("cheapest needs prices, and no type that it could launch has one").In("autoscaler").
			Fix("set nodes.%s.price, in dollars an hour", unpriced[0])
	case len(unpriced) > 0:
		w.Notef("Autoscaler cheapest launches %s only as a last resort, for want of a price.", strings.Join(unpriced, ", "))
	}
	if w.typesWhere(func(t *model.NodeType) bool { return t.Speed != 0 }) == nil {
		w.Notef("Autoscaler cheapest takes jobs to run equally fast on any node that fits; set nodes.NAME.speed where they do not.")
	}
	return nil
}

func (w *wiring) noteScaling(preset *autoscalerPreset) {
	if !w.Gave("autoscaler.startup_delay") && w.typesWhere(func(t *model.NodeType) bool { return t.Max > 0 && t.StartupDelay == nil }) != nil {
		w.Notef("A launched node takes work after %v (autoscaler.startup_delay); measure yours.", w.Autoscaler.StartupDelay)
	}
	if len(w.capacity) > 0 && len(w.Jobs) > 0 {
		if first := w.capacity[0].At; first > 0 && first < w.Jobs[0].Submit || first == 0 && !w.Dated && w.Jobs[0].Submit > 0 {
			w.Notef("The run starts at the first submission, and an earlier request_resources takes effect then. To start sooner, add a job of no duration.")
		}
		if w.Workload.Load != 1 || w.Workload.Interarrival > 0 {
			w.Notef("Arrivals were re-timed, but request_resources keeps its own times.")
		}
	}
	if preset.rules != scale.RayV1 {
		return
	}
	if own := w.typesWhere(func(t *model.NodeType) bool { return t.IdleTimeout != nil }); own != nil {
		w.Notef("Autoscaler ray-v1 ignores the idle timeout of %s, as Ray's does.", strings.Join(own, ", "))
	}
	for _, t := range w.Typical {
		if len(t.Request.Where) > 0 {
			w.Notef("Here ray-v1 launches only types that meet a job's labels. Ray's v1 does not look at labels.")
			break
		}
	}
}

// RequestResources replaces the standing request_resources of a run.
func (r *Run) RequestResources(bundles []model.Bundle) error {
	if r.wiring.controller == nil {
		return input.Errorf("the run has no autoscaler to ask for resources").Fix("give a node type a max")
	}
	r.wiring.controller.Request(bundles)
	r.World().Reschedule() // so that the next step gives the autoscaler its turn
	return nil
}

// Cost returns the bill so far, or nil unless every node has had a price.
func (r *Run) Cost() *float64 { return r.recorder.Cost(r.World().View()) }

func wireFaults(w *wiring) error {
	f := &w.Faults
	if f.ReclaimRate > 0 && w.typesWhere(func(t *model.NodeType) bool { return t.Spot }) == nil {
		w.Notef("faults.reclaim_rate does nothing, as no node type is spot; set nodes.NAME.spot.")
	}
	w.finish = append(w.finish, func(_ *result.Result) {
		if f.ReclaimRate == 0 && slices.ContainsFunc(w.cluster.Groups, func(g *cluster.Group) bool { return g.Spot && len(g.Nodes) > 0 }) {
			w.Notef("Spot nodes were never reclaimed; set faults.reclaim_rate to see what that would cost.")
		}
	})
	if f.ReclaimRate+f.FailureRate == 0 {
		return nil
	}
	if f.Checkpoint == 0 {
		w.Notef("A job that loses a node starts again from nothing; set faults.checkpoint if it saves its work.")
	}
	source := fault.New(w.world, fault.Options{
		ReclaimRate: f.ReclaimRate, FailureRate: f.FailureRate, Checkpoint: f.Checkpoint, Retries: f.Retries,
		Repair: f.Repair, Autoscaled: w.controller != nil, Seed: w.Seed,
	})
	w.engine.Watch(source)
	w.finish = append(w.finish, source.Report)
	return nil
}
