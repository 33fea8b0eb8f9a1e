package scale

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/scale/situation"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// The autoscalers.
var (
	RayV2    = &control.Autoscaler{Name: "ray-v2", Alias: "ray", Build: buildRayV2, Answer: situation.RayV2.Answer}
	RayV1    = &control.Autoscaler{Name: "ray-v1", Build: buildRayV1, Answer: situation.RayV1.Answer}
	Cheapest = &control.Autoscaler{
		Name: "cheapest", Build: buildCheapest, Answer: situation.Cheapest.Answer, Placement: packTightly,
	}
	None = &control.Autoscaler{Name: "none", Amend: startAtMinimums}
)

// Part builds the chosen autoscaler, if it has anything to scale.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Build: func(w *control.Wiring) error {
	w.OnResult(func(res *result.Result) { noteLateBill(w, res) })
	if w.Autoscaler.Build != nil && w.TypesWhere(isScalable) != nil {
		return w.Autoscaler.Build(w)
	}
	isName := func(e config.Entry) bool { return e.Matches("autoscaler.name") }
	if w.Autoscaler.Build != nil && slices.ContainsFunc(w.Values.Given, isName) {
		w.Notef("No node type has a max, so the autoscaler has nothing to do; set nodes.NAME.max.")
	}
	if len(w.Capacity) > 0 {
		w.Notef("With no autoscaler, request_resources does nothing.")
	}
	w.Unread("with no autoscaler", "autoscaler.", "run.until",
		"nodes.*.startup_delay", "nodes.*.idle_timeout", "nodes.*.sold_out", "nodes.*.reported_memory")
	return nil
}}

// Settings is the keys that all autoscalers share.
type Settings struct {
	Interval, StartupDelay, IdleTimeout model.Time
	MaxWorkers                          *int
	UpscalingSpeed                      float64
	Until                               string
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add("run.until", &s.Until, "end the run when the work is done, "+
		"or go on until the autoscaler has removed all the nodes that it will").OneOf("done", "idle").Default("done")
	k = k.Under("autoscaler.")
	k.Add("interval", &s.Interval, "the time between its rounds").Default("5s").Min("1ms").Max("1d")
	k.Add("startup_delay", &s.StartupDelay,
		"from a node's launch until it takes work; nodes.NAME.startup_delay overrides it").Default("120s").Max("365d")
	k.Add("idle_timeout", &s.IdleTimeout,
		"how long a node may stay idle; nodes.NAME.idle_timeout overrides it, except under ray-v1").Default("5m")
	k.Add("max_workers", &s.MaxWorkers, "the most nodes of all autoscaled types together, the head aside").Min("0")
	k.Add("upscaling_speed", &s.UpscalingSpeed,
		"how many nodes of a type may be launched at a time, as a multiple of those running").Default("1").Min("0")
}

func (s *Settings) untilIdle() bool { return s.Until == "idle" }

// KeepAlive says whether an autoscaler's timers keep a run going once its work is done.
func (s *Settings) KeepAlive() engine.KeepAlive {
	if s.untilIdle() {
		return engine.Always
	}
	return engine.WhileJobsWait
}

func noteLateBill(w *control.Wiring, res *result.Result) {
	v := w.Engine.World()
	late := v.Now() - v.Began() - model.Seconds(res.Makespan)
	if late > 0 && res.CostUSD != nil && len(res.Dropped) > 0 && !config.Get[Settings](w.Values).untilIdle() {
		w.Notef("Nodes are billed for %v beyond the makespan, until the last job was given up.", late)
	}
}

func isScalable(t *model.NodeType) bool { return t.Max > 0 }

func buildRayV2(w *control.Wiring) error { return wire(w, rayV2Rules) }

func buildRayV1(w *control.Wiring) error {
	err := wire(w, rayV1Rules)
	if own := w.TypesWhere(func(t *model.NodeType) bool { return t.IdleTimeout != nil }); own != nil {
		w.Notef("Autoscaler ray-v1 ignores the idle timeout of %s, as Ray's does.", strings.Join(own, ", "))
	}
	if slices.ContainsFunc(w.Typical, func(t demand.Tally) bool { return len(t.Request.Where) > 0 }) {
		w.Notef("Here ray-v1 launches only types that meet a job's labels. Ray's v1 does not look at labels.")
	}
	return err
}

func buildCheapest(w *control.Wiring) error {
	unpriced := w.TypesWhere(func(t *model.NodeType) bool { return isScalable(t) && t.Price == nil })
	if len(unpriced) == len(w.TypesWhere(isScalable)) {
		return input.Errorf("cheapest needs prices, and no type that it could launch has one").In("autoscaler").
			Fix("set nodes.%s.price, in dollars an hour", unpriced[0])
	}
	if len(unpriced) > 0 {
		w.Notef("Autoscaler cheapest launches %s only as a last resort, for want of a price.",
			strings.Join(unpriced, ", "))
	}
	if w.TypesWhere(func(t *model.NodeType) bool { return t.Speed != 0 }) == nil {
		w.Notef("Autoscaler cheapest takes jobs to run equally fast on any node that fits; " +
			"set nodes.NAME.speed where they do not.")
	}
	w.Notef("Autoscaler cheapest steers work to the nodes where it adds least to the bill, " +
		"and the placement chooses among those. It may release idle nodes before their timeout.")
	return wire(w, cheapestRules)
}

// packTightly replaces Ray's placement, which spreads work so that few nodes ever fall idle.
func packTightly(b *control.Builder, policyDefault *control.Placement) *control.Placement {
	if policyDefault != place.RayHybrid {
		return policyDefault
	}
	b.Notef("Autoscaler cheapest packs work by best-fit, so that nodes can go; " +
		"give --placement ray-hybrid to keep Ray's.")
	return place.BestFit
}

// startAtMinimums gives empty types their minimum, since no autoscaler is going to.
func startAtMinimums(in *assemble.Inputs) error {
	for i := range in.Nodes.Types {
		if t := &in.Nodes.Types[i]; t.Count == 0 && t.Min > 0 {
			t.Count = t.Min
			in.Notef("With no autoscaler, %s starts and stays at its minimum of %d.", t.Name, t.Min)
		}
	}
	return nil
}

func wire(w *control.Wiring, rules *Rules) error {
	s := config.Get[Settings](w.Values)
	least := 0
	for _, t := range w.Nodes.Types {
		least += t.Min
	}
	if s.MaxWorkers != nil && least > *s.MaxWorkers {
		return input.Errorf("the limit of %d is below the %d that the types' minimums add up to",
			*s.MaxWorkers, least).In("autoscaler.max_workers").Fix("raise it or lower nodes.NAME.min")
	}
	noteTiming(w)
	c := newController(&w.Cluster.Inventory, s, rules)
	if rules.learns {
		c.beThrifty(w)
	}
	c.planRequests(w.Engine.World().Clock(), w.Capacity)
	w.Engine.Watch(c)
	w.Engine.Stages.Autoscaler, w.Engine.Stages.MaxWorkers = c, c.MaxWorkers
	w.Request = c.Request
	w.OnResult(func(res *result.Result) {
		c.Report(w.Engine.World().View(), res)
		res.Autoscaler = w.Autoscaler.Name
	})
	return nil
}

// NoteStartupDelay is for a run that may launch a type with no delay of its own. It notes a default that stands in.
func NoteStartupDelay(w *control.Wiring) {
	if !w.Values.IsSet("autoscaler.startup_delay") {
		w.Notef("A launched node takes work after %v (autoscaler.startup_delay); measure yours.",
			config.Get[Settings](w.Values).StartupDelay)
	}
}

func noteTiming(w *control.Wiring) {
	if w.TypesWhere(func(t *model.NodeType) bool { return isScalable(t) && t.StartupDelay == nil }) != nil {
		NoteStartupDelay(w)
	}
	if len(w.Capacity) == 0 || len(w.Jobs) == 0 {
		return
	}
	// In a dated workload, a request at 0 is one with no time of its own.
	if first := w.Capacity[0].At; first < w.Jobs[0].Submit && (first > 0 || !w.Dated) {
		w.Notef("The run starts at the first submission, and an earlier request_resources takes effect then. " +
			"To start sooner, add a job of no duration.")
	}
	if w.Workload.Retimed() {
		w.Notef("Arrivals were re-timed, but request_resources keeps its own times.")
	}
}
