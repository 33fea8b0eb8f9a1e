package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file makes one job of a family that Kueue queues.

// addQueued adds the pod sets of a family's job to d.pods.
func (d *dump) addQueued(f *family, flavors flavors) {
	slices.SortStableFunc(f.pods, byCreation)
	slices.SortStableFunc(f.workloads, func(a, b *tracked) int { return cmp.Compare(a.created(), b.created()) })
	parts := []*family{f}
	if f.top.kind == podGroup && len(f.pods) > 0 {
		parts = f.uses()
	}
	for _, part := range parts {
		d.addQueuedJob(part, flavors)
	}
}

// uses divides a pod group whose name was used again after all its pods had run to their ends.
func (f *family) uses() (all []*family) {
	var over model.Time
	for _, p := range f.pods {
		if len(all) == 0 || p.created >= over {
			all = append(all, &family{top: f.top})
			over = 0
		}
		use := all[len(all)-1]
		use.pods = append(use.pods, p)
		over = max(over, cmp.Or(p.end, model.Never))
		if p.interrupted {
			over = model.Never
		}
	}
	for _, w := range f.workloads {
		i := len(all) - 1
		for i > 0 && all[i].pods[0].created > w.created() {
			i--
		}
		all[i].workloads = append(all[i].workloads, w)
	}
	return all
}

// workload returns the latest, or nil.
func (f *family) workload() *tracked {
	if len(f.workloads) == 0 {
		return nil
	}
	return f.workloads[len(f.workloads)-1]
}

// heads returns the highest parents that have pod sets: one, or the Jobs of an owner that is not in the file.
func (f *family) heads() (heads []*tracked) {
	for _, t := range f.parents {
		if len(t.parent.sets) == 0 {
			continue
		}
		if t.identity == f.top || t.kind == "JobSet" {
			return []*tracked{t}
		}
		// A Job that was made again under its name takes the place of the first.
		heads = slices.DeleteFunc(heads, func(other *tracked) bool { return other.name == t.name })
		heads = append(heads, t)
	}
	return heads
}

func (d *dump) addQueuedJob(f *family, flavors flavors) {
	runs := splitRuns(f.pods)
	var lastRun []pod
	if len(runs) > 0 {
		lastRun = firstWave(runs[len(runs)-1])
	}
	sets := d.setsOf(f, lastRun, flavors)
	if len(sets) == 0 {
		d.Skip(string(f.top.kind)+" with no pod template, whose Workload and pods are not in the file", 0)
		return
	}
	c := f.course(runs)
	if c.placed && c.start == 0 {
		d.Skip("pod that is over but has no start or end", 0)
		return
	}
	created, owner := f.created(), f.owner(sets, lastRun)
	if f.top.kind == podGroup && len(runs) > 0 { // Kueue waits for the whole group
		wave := firstWave(runs[0])
		c.hold = max(0, wave[len(wave)-1].created-created)
	}
	if len(f.parents)+len(f.workloads) == 0 && f.top.kind != podGroup && f.top.kind != "Pod" {
		d.Note("Some queued pods' Jobs and Workloads are not in the file, so their wait for admission is missing.")
	}
	for _, set := range sets {
		set.independent = set.independent && f.top.kind == "Job" && owner.Kueue.Topology == model.Topology{}
		set.gang, set.created, set.owner, set.queued = f.top.String(), created, owner, &c
		d.pods = append(d.pods, set)
	}
	for range len(f.parents) + len(f.workloads) + len(f.pods) - 1 {
		d.SkipRedundant("Workload, Job or pod that is part of a job that Kueue queues", 0)
	}
}

// setsOf returns the job's pod sets as they were before Kueue admitted it.
func (d *dump) setsOf(f *family, lastRun []pod, flavors flavors) []pod {
	var sets []pod
	var admittedTo []text
	if w := f.workload(); w != nil {
		sets, admittedTo = slices.Clone(w.parent.sets), w.parent.flavors
	}
	if len(sets) == 0 {
		sets = d.setsOfHeads(f, flavors, admittedTo)
	}
	if len(sets) == 0 {
		for _, p := range lastRun {
			if !p.original {
				p.placing = d.withoutAdmission(p, flavors, admittedTo)
			}
			sets = append(sets, p)
		}
	}
	if !flavors.applied && len(lastRun) > 0 {
		// With nothing to add its tolerations again, the job could not run where it did.
		for i := range sets {
			sets[i].placing = sets[i].alsoTolerating(lastRun)
		}
	}
	return sets
}

func (d *dump) setsOfHeads(f *family, flavors flavors, admittedTo []text) (sets []pod) {
	for _, head := range f.heads() {
		if head.kind == "RayJob" {
			d.Note("A RayJob whose Workload is not in the file is its head and workers, without its submitter.")
		}
		for _, set := range head.parent.sets {
			if !head.parent.original {
				set.placing = d.withoutAdmission(set, flavors, admittedTo)
			}
			sets = append(sets, set)
		}
	}
	return sets
}

// created returns when the first of the family was made, or 0.
func (f *family) created() (at model.Time) {
	for _, t := range slices.Concat(f.parents, f.workloads) {
		at = earlier(at, t.created())
	}
	for _, p := range f.pods {
		at = earlier(at, p.created)
	}
	return at
}

// owner takes what the Workload says, then what the parents do, and last what the pods do.
func (f *family) owner(sets, lastRun []pod) model.Owner {
	owner := lead(sets).owner
	if len(lastRun) > 0 { // only a real pod has the value of its PriorityClass
		owner = lead(lastRun).owner
	}
	var queue string
	terms := model.KueueTerms{Queued: true}
	take := func(itsQueue string, its model.KueueTerms) {
		queue = cmp.Or(queue, itsQueue)
		terms.ClusterQueue = cmp.Or(terms.ClusterQueue, its.ClusterQueue)
		terms.PriorityClass = cmp.Or(terms.PriorityClass, its.PriorityClass)
		terms.Priority = cmp.Or(terms.Priority, its.Priority)
		terms.Topology = cmp.Or(terms.Topology, its.Topology)
	}
	if w := f.workload(); w != nil {
		take(w.parent.queue, w.parent.terms)
	}
	for _, t := range f.parents {
		take(t.parent.queue, t.parent.terms)
	}
	for _, p := range sets {
		terms.Topology = cmp.Or(terms.Topology, p.topology)
		terms.PriorityClass = cmp.Or(terms.PriorityClass, p.owner.Kueue.PriorityClass)
	}
	owner.Queue, owner.Kueue = cmp.Or(queue, owner.Queue), terms
	return owner
}
