// Package karpenter buys and removes nodes as Karpenter does. Package plan holds its decisions; this
// one turns NodePools into types of node, says when the decisions fall, carries them out and records why.
package karpenter

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/fault"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/karpenter"
)

// Autoscaler is the component that decides.
var Autoscaler = &control.Autoscaler{
	Name: "karpenter", ImpliedIf: "there is a NodePool", Build: build, Timings: timings, KeepsPodsApart: true,
}

// timings bounds the work. On a few dozen jobs the luck of ties moves the bill by a tenth.
// A handful of jobs is read one by one, and is easier to follow in one timing.
func timings(jobs int) int {
	const fewestJobs, maxTimings, jobsInAll = 24, 15, 5_000
	if jobs < fewestJobs {
		return 1
	}
	return min(maxTimings, jobsInAll/jobs)
}

// Part adds the NodePools' types of node to the cluster, for any autoscaler. It must come before those that read types.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Amend: amend, Build: func(w *control.Wiring) error {
	if w.Autoscaler != Autoscaler {
		w.Unread("except under autoscaler karpenter", prefix+"spot_to_spot", prefix+"do_not_disrupt",
			poolFamily+".*.consolidat", poolFamily+".*.budget", poolFamily+".*.expire_after", poolFamily+".*.weight")
	}
	if !slices.ContainsFunc(w.Manifests.OfKind("NodePool"), func(m model.Manifest) bool { return m.File != "" }) {
		w.Unread("without a NodePool", prefix+"instance_types", poolFamily+".*.capacity_type")
	}
	return nil
}}

const (
	prefix     = "karpenter."
	poolFamily = prefix + "nodepool"
)

// Settings is the karpenter.* keys.
type Settings struct {
	InstanceTypes config.Path
	SpotToSpot    bool
	DoNotDisrupt  string
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add(prefix+"instance_types", &s.InstanceTypes,
		"a JSON list of the machines that NodePools choose from, in place of the built-in list of AWS's")
	k.Add(prefix+"spot_to_spot", &s.SpotToSpot, "Karpenter's feature gate SpotToSpotConsolidation")
	k.Add(prefix+"do_not_disrupt", &s.DoNotDisrupt,
		"which jobs Karpenter must not evict: those whose pods are annotated so, also those with GPUs, or all").
		OneOf("annotated", "gpu", "all").Default("annotated")
	k.Family(config.Family{
		Prefix: poolFamily, Pattern: "NAME.FIELD", Fields: spec.Fields(),
		Doc: "changes a NodePool, or all with * for NAME; none removes a limit or a weight. FIELD is " +
			strings.Join(spec.Fields(), ", "),
		Remedy: "write the name and then a field, as in " + poolFamily + ".gpu.consolidate_after",
	})
}

func build(w *control.Wiring) error {
	site, _ := spec.Read(w.Manifests) // amend has checked them
	named := namedResources(w)
	if len(named) > plan.MaxNamed {
		return input.Errorf("jobs ask for %s, and karpenter follows at most %d resources besides CPU, memory and GPUs",
			strings.Join(named, ", "), plan.MaxNamed).Fix("take those that never run short out of the jobs")
	}
	own, shared := config.Get[Settings](w.Values), config.Get[scale.Settings](w.Values)
	books := plan.New(w.Nodes.Types, site.Pools, named)
	if err := checkLifetimes(books, shared.StartupDelay); err != nil {
		return err
	}
	books.SpotToSpot = own.SpotToSpot
	o := options{
		Settings: shared, faults: config.Get[fault.Settings](w.Values), protects: own.DoNotDisrupt,
		luck: w.Seed.Stream("karpenter timing " + strconv.Itoa(max(1, w.Timing.Number))), maxWorkers: math.MaxInt32,
	}
	if shared.MaxWorkers != nil {
		o.maxWorkers = *shared.MaxWorkers
	}
	c := newController(w.Engine.World(), books, o)
	c.kinds = newKinds(books, w.Cluster)
	stages := &w.Engine.Stages
	stages.Autoscaler, stages.MaxWorkers = c, c.maxWorkers
	stages.Scheduler = listener{stages.Scheduler, c}
	w.Engine.Watch(c)
	w.Evicts = true
	w.Draws("Karpenter's ties")
	noteGaps(w, books)
	w.OnResult(func(res *result.Result) {
		c.report(res)
		c.noteEvictions(w)
		noteArm(w)
		res.Autoscaler = w.Autoscaler.Name
	})
	return nil
}

// namedResources lists those that jobs ask for and some node has. A program may yet ask for any other.
func namedResources(w *control.Wiring) (names []string) {
	var offered []string
	for _, t := range w.Nodes.Types {
		for _, n := range t.Resources.Named {
			if !slices.Contains(offered, n.Name) {
				offered = append(offered, n.Name)
			}
		}
	}
	if len(offered) <= plan.MaxNamed {
		return offered
	}
	for j := range w.EveryJob {
		for _, n := range j.Request.Sum().Named {
			if slices.Contains(offered, n.Name) && !slices.Contains(names, n.Name) {
				names = append(names, n.Name)
			}
		}
	}
	return names
}

func noteGaps(w *control.Wiring, books *plan.Cluster) {
	unmeasured := func(o *plan.Offer) bool { return o.Launchable() && o.StartupDelay == nil }
	if slices.ContainsFunc(books.Offers, unmeasured) {
		scale.NoteStartupDelay(w)
	}
	for _, o := range books.Offers {
		switch {
		case o.Max > 0 && o.Pool == nil:
			w.Notef("Karpenter leaves %s as it is, since no NodePool has it.", o.Name)
		case o.Launchable() && o.Price == nil:
			w.Notef("Karpenter launches %s only as a last resort, for want of a price.", o.Name)
		}
	}
	if !w.Dated && slices.ContainsFunc(books.Pools, func(p *plan.Pool) bool { return p.HasSchedule() }) {
		w.Notef("The workload has no dates, so for the budgets' schedules its time 0 is a Thursday at 00:00 UTC.")
	}
	if len(w.Capacity) > 0 {
		w.Notef("Karpenter knows nothing of request_resources.")
	}
	w.Unread("under autoscaler karpenter",
		"autoscaler.interval", "autoscaler.upscaling_speed", "nodes.*.reported_memory")
	w.Unread("under autoscaler karpenter; set karpenter.nodepool.NAME.consolidate_after",
		"autoscaler.idle_timeout", "nodes.*.idle_timeout")
}

// noteArm is for pools that leave the architecture open, which is seldom meant.
func noteArm(w *control.Wiring) {
	for _, g := range w.Cluster.Groups {
		if len(g.Nodes) > g.Count && g.Labels["kubernetes.io/arch"] == "arm64" {
			w.Notef("NodePool %s launched Arm nodes; if the images do not run there, "+
				"require kubernetes.io/arch to be amd64.", g.Labels[spec.PoolLabel])
		}
	}
}

// Inspect adds a file's NodePools to its inspection, with what is not modelled of them.
func Inspect(in *result.Inspection, manifests model.Manifests) error {
	site, err := spec.Read(manifests)
	if err != nil {
		return err
	}
	for _, p := range site.Pools {
		types, err := site.NodeTypes(p, spec.Market{})
		if err != nil {
			return err
		}
		in.Understood = append(in.Understood, p.Describe(len(types)))
	}
	in.Notes = append(in.Notes, site.Notes...)
	return nil
}
