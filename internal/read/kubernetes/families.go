package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file finds which objects are parts of the same job.

// reference names an object in the same namespace. Its UID may be empty.
type reference struct{ Kind, Name, UID, Controller text }

// controller returns the owner that manages an object, or else its first, or the zero value.
func (m *metadata) controller() reference {
	if len(m.OwnerReferences) == 0 {
		return reference{}
	}
	i := slices.IndexFunc(m.OwnerReferences, func(r reference) bool { return isTrue(r.Controller) })
	return m.OwnerReferences[max(0, i)]
}

// podGroup stands for the kind of a Kueue pod group, which is no object.
const podGroup = "pod group"

// family is a top owner and all that stems from it. The top owner itself may not be in the file.
type family struct {
	top       identity
	parents   []*tracked // without Workloads
	workloads []*tracked
	pods      []pod
}

// queued reports whether Kueue queues the family.
func (f *family) queued() bool {
	labelled := func(p pod) bool { return p.owner.Kueue.Queued }
	hasQueue := func(t *tracked) bool { return t.parent.queue != "" || slices.ContainsFunc(t.parent.sets, labelled) }
	return len(f.workloads) > 0 || slices.ContainsFunc(f.parents, hasQueue) || slices.ContainsFunc(f.pods, labelled)
}

// lineage finds objects by what their children call them. The keys of its maps have no instance.
type lineage struct {
	byName map[identity][]*tracked
	// wrapped has the owners of Workloads, which are jobs of whatever kind they are.
	wrapped map[identity]bool
	rayJobs map[identity]*tracked // by their clusters
	groups  map[identity]bool
}

func nameOf(kind, namespace, name text) identity {
	return identity{kind: kind, namespace: namespace, name: name}
}

func (t *tracked) created() model.Time {
	switch {
	case t.pod != nil:
		return t.pod.created
	case t.parent != nil:
		return t.parent.created
	}
	return 0
}

func newLineage(work []*tracked) *lineage {
	l := &lineage{
		byName: map[identity][]*tracked{}, wrapped: map[identity]bool{},
		rayJobs: map[identity]*tracked{}, groups: map[identity]bool{},
	}
	for _, t := range work {
		name := nameOf(t.kind, t.namespace, t.name)
		l.byName[name] = append(l.byName[name], t)
		if t.pod != nil && t.pod.kin.group != "" {
			l.groups[nameOf(podGroup, t.namespace, t.pod.kin.group)] = true
		}
		if t.parent != nil && t.parent.rayCluster != "" {
			l.rayJobs[nameOf("RayCluster", t.namespace, t.parent.rayCluster)] = t
		}
	}
	for _, t := range work {
		if t.kind == "Workload" && t.parent.owner.Name != "" && !l.isOfGroup(t) {
			l.addOwnerOf(t)
		}
	}
	return l
}

// addOwnerOf makes the owner of a Workload known, even if it is not in the file.
func (l *lineage) addOwnerOf(w *tracked) {
	owner := w.parent.owner
	name := nameOf(owner.Kind, w.namespace, owner.Name)
	l.wrapped[name] = true
	if l.find(w, owner) == nil {
		l.byName[name] = append(l.byName[name], absent(w, owner))
	}
}

// absent stands for an owner that is not in the file.
func absent(child *tracked, r reference) *tracked {
	return &tracked{identity: identity{r.Kind, child.namespace, r.Name, r.UID}, uid: r.UID}
}

func (l *lineage) isOfGroup(w *tracked) bool {
	return w.parent.ofPodGroup || l.groups[nameOf(podGroup, w.namespace, w.name)]
}

// find returns what a child refers to, or nil. Where uids do not tell namesakes apart, it is the last before the child.
func (l *lineage) find(child *tracked, r reference) (found *tracked) {
	for _, t := range l.byName[nameOf(r.Kind, child.namespace, r.Name)] {
		switch {
		case t.uid != "" && r.UID != "" && t.uid != r.UID:
		case found == nil:
			found = t
		case t.created() > child.created():
		case t.created() > found.created() || found.created() > child.created():
			found = t
		}
	}
	return found
}

// ownerOf returns the job that an object is a part of, or nil. It passes over links that the file lacks.
func (l *lineage) ownerOf(t *tracked) *tracked {
	var kin kin
	switch {
	case t.pod != nil:
		kin = t.pod.kin
	case t.parent != nil:
		kin.owner = t.parent.owner
	}
	name := nameOf(kin.owner.Kind, t.namespace, kin.owner.Name)
	if !slices.Contains(jobKinds, name.kind) && !l.wrapped[name] {
		return nil
	}
	return cmp.Or(
		l.find(t, kin.owner),
		l.rayJobs[name],
		l.find(t, reference{Kind: "JobSet", Name: kin.jobSet}),
		l.find(t, reference{Kind: "TrainJob", Name: kin.jobSet}),
		l.find(t, reference{Kind: "Workload", Name: kin.workload}),
		absent(t, kin.owner),
	)
}

func (l *lineage) topOf(t *tracked) identity {
	const deepest = 8 // which ends a cycle of owners
	for range deepest {
		if t.pod != nil && t.pod.kin.group != "" {
			return nameOf(podGroup, t.namespace, t.pod.kin.group)
		}
		if t.kind == "Workload" && t.parent != nil && l.isOfGroup(t) {
			return nameOf(podGroup, t.namespace, t.name)
		}
		owner := l.ownerOf(t)
		if owner == nil {
			break
		}
		t = owner
	}
	return t.identity
}

// families returns them in the order of the file.
func (d *dump) families() (all []*family) {
	l, byTop := newLineage(d.work), map[identity]*family{}
	for i, t := range d.work {
		top := l.topOf(t)
		f := byTop[top]
		if f == nil || top.name == "" {
			f = &family{top: top}
			byTop[top] = f
			all = append(all, f)
		}
		switch {
		case t.pod != nil:
			f.pods = append(f.pods, t.finalPod(i))
		case t.kind == "Workload":
			f.workloads = append(f.workloads, t)
		default:
			f.parents = append(f.parents, t)
		}
	}
	return all
}
