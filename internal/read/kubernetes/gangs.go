package kubernetes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

var gangKeys = []string{
	kueuePodGroup, "scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name",
	"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io", "pod-group-name",
}

// gangName returns the gang that a pod names in its own fields or in a scheduler's label, or "".
func gangName(template *metadata, spec *podSpec) string {
	if ref := spec.WorkloadRef; ref.Name != "" {
		return strings.TrimSuffix(string(ref.Name+"-"+ref.PodGroup+"-"+ref.PodGroupReplicaKey), "-")
	}
	return cmp.Or(string(spec.SchedulingGroup.PodGroupName), template.label(gangKeys...))
}

// gangPolicy is Kubernetes' own. Under the basic one, pods are scheduled one by one.
type gangPolicy struct {
	Basic *struct{}
	Gang  struct{ MinCount text }
}

func (p gangPolicy) minimum() text {
	if p.Basic != nil {
		return "1"
	}
	return p.Gang.MinCount
}

// addMinimums reads the PodGroup of any scheduler, or the groups of Kubernetes' own Workload.
func (d *dump) addMinimums(s state) {
	var g struct {
		Spec struct {
			MinMember        text
			SchedulingPolicy gangPolicy
			PodGroups        []struct {
				Name   text
				Policy gangPolicy
			}
		}
	}
	d.fail(input.DecodeJSON(s.object.raw, &g))
	set := func(gang string, minimum text) {
		if minimum != "" && s.latest {
			d.minimums[gang] = max(1, value(d, minimum, parse.Count))
		}
	}
	set(s.String(), cmp.Or(g.Spec.MinMember, g.Spec.SchedulingPolicy.minimum()))
	for _, group := range g.Spec.PodGroups {
		set(s.String()+"-"+string(group.Name), group.Policy.minimum())
	}
}

// addWork turns the pods and their parents into jobs.
func (d *dump) addWork() error {
	d.choosePods()
	if err := d.addRequests(); err != nil {
		return err
	}
	d.addTraits()
	var earliest model.Time
	for _, p := range d.pods {
		earliest = earlier(earliest, p.created)
	}
	d.Dated = earliest > 0
	for i := range d.pods {
		d.pods[i].created = cmp.Or(d.pods[i].created, earliest) // a manifest has no date
	}
	slices.SortStableFunc(d.pods, byCreation)
	for _, group := range d.groups() {
		if err := d.addGroup(group); err != nil {
			return input.From(err).In(group[0].id)
		}
	}
	return nil
}

// choosePods fills d.pods with the pods and pod sets that stand for work, so that none is counted twice.
func (d *dump) choosePods() {
	families, flavors := d.families(), d.flavors()
	d.pods = make([]pod, 0, len(d.work))
	for _, f := range families {
		if f.queued() {
			continue
		}
		for _, p := range f.pods {
			if p.ended && !p.wasCancelled() && (p.end == 0 || p.start == 0) {
				d.Skip("pod that is over but has no start or end", 0)
			} else {
				d.pods = append(d.pods, p)
			}
		}
	}
	slices.SortFunc(d.pods, func(a, b pod) int { return cmp.Compare(a.position, b.position) })
	for _, f := range families {
		if f.queued() {
			d.addQueued(f, flavors)
		} else {
			d.addUnqueuedParents(f)
		}
	}
}

// addUnqueuedParents lets each Job whose pods are not in the file stand for them.
func (d *dump) addUnqueuedParents(f *family) {
	hasPods := map[text]bool{}
	for _, p := range f.pods {
		hasPods[p.kin.owner.Name] = true
	}
	for _, t := range f.parents {
		switch {
		case t.kind != "Job" && len(f.parents)+len(f.pods) > 1:
			d.SkipRedundant(string(t.kind)+" whose Jobs or pods are in the file", 0)
		case t.kind != "Job":
			d.Skip(string(t.kind)+" with no queue, whose pods are not in the file", 0)
		case len(t.parent.sets) == 0:
			d.SkipRedundant("Job that makes no pods", 0)
		case hasPods[t.name]:
			d.SkipRedundant("Job whose pods are in the file", 0)
		default:
			d.Note("A Job whose pods are not in the file is as many pods as it runs at once, " +
				"each for the whole of its time.")
			p := t.parent.sets[0]
			p.ended = t.parent.end > 0
			p.end = cmp.Or(t.parent.end, t.gone)
			p.interrupted = !p.ended && t.gone > 0
			p.start = t.parent.course(t.gone).start
			d.pods = append(d.pods, p)
		}
	}
}

// groups returns the pods of each job. Those of a gang that were there together make one.
func (d *dump) groups() (groups [][]pod) {
	open := map[string]int{} // each gang's latest group
	for i, p := range d.pods {
		last, isOpen := open[p.gang]
		alone := d.pods[i : i+1 : i+1] // not a copy, since most pods stay so
		switch {
		case p.queued != nil && i > 0 && d.pods[i-1].queued == p.queued:
			last = len(groups) - 1
			groups[last] = append(groups[last], p)
		case p.queued != nil || p.gang == "":
			groups = append(groups, alone)
		case isOpen && ranTogether(groups[last][0], p):
			groups[last] = append(groups[last], p)
		default:
			open[p.gang] = len(groups)
			groups = append(groups, alone)
		}
	}
	var jobs [][]pod
	for _, group := range groups {
		jobs = append(jobs, d.byMinimum(group)...)
	}
	slices.SortStableFunc(jobs, func(a, b []pod) int { return byCreation(a[0], b[0]) })
	return jobs
}

// ranTogether reports whether neither of two pods had ended before the other began.
func ranTogether(a, b pod) bool {
	before := func(x, y pod) bool {
		return x.end > 0 && x.end <= max(y.created, y.start) && (x.start == 0 || x.start != y.start)
	}
	return !before(a, b) && !before(b, a)
}

// byMinimum keeps as a gang only as many pods as must start together: those that started first. The rest go singly.
func (d *dump) byMinimum(group []pod) (jobs [][]pod) {
	first := group[0]
	minimum := cmp.Or(d.minimums[first.gang], d.minimums[first.kin.gangTemplate], first.kin.minimum)
	if first.queued != nil || first.gang == "" || minimum == 0 {
		return [][]pod{group}
	}
	slices.SortStableFunc(group, func(a, b pod) int {
		return cmp.Compare(cmp.Or(a.start, model.Never), cmp.Or(b.start, model.Never))
	})
	size := 0
	for count := 0; minimum > 1 && count < minimum && size < len(group); size++ {
		count += group[size].count
	}
	if size > 0 {
		slices.SortStableFunc(group[:size], byCreation)
		jobs = append(jobs, group[:size])
	}
	for _, p := range group[size:] {
		d.Note("Pods beyond the minimum of their PodGroup are jobs of their own.")
		p.gang = ""
		jobs = append(jobs, []pod{p})
	}
	return jobs
}

// lead returns the pod with the most GPUs, which speaks for the gang in whose it is.
func lead(group []pod) pod {
	return slices.MaxFunc(group, func(a, b pod) int { return cmp.Compare(a.resources.GPU, b.resources.GPU) })
}

func (d *dump) addGroup(group []pod) error {
	first, owner := group[0], lead(group).owner
	owner.Kueue.ByLabel = true
	job := model.Job{
		ID: cmp.Or(first.gang, first.id), Submit: first.created, Request: first.request, Owner: d.Owner(owner),
	}
	if first.queued != nil {
		d.record(&job, *first.queued)
	} else {
		c := courseOf(group, group)
		c.hold = group[len(group)-1].created - first.created
		d.record(&job, c)
	}
	if first.gang != "" {
		gang := gangOf(kindsOf(group))
		job.Request = d.Request(gang)
		job.Extra.Independent = first.queued != nil && first.independent && len(gang.Bundles) == 1 && gang.Size() > 1
		return cmp.Or(collect.CheckBundles(gang.Size()), d.Add(job, 0))
	}
	for i := range first.count {
		if first.count > 1 {
			job.ID = first.id + "-" + strconv.Itoa(i)
		}
		if err := d.Add(job, 0); err != nil {
			return err
		}
	}
	return nil
}

// kindsOf counts the pods of each request. Pod sets stay apart even if they are alike, since each gets its own flavor.
func kindsOf(group []pod) (kinds []*model.Request, counts map[*model.Request]int) {
	counts = map[*model.Request]int{}
	for _, p := range group {
		kind := p.request
		if p.queued != nil && p.set > 0 {
			kind = new(*p.request)
		}
		if counts[kind] == 0 {
			kinds = append(kinds, kind)
		}
		counts[kind] += p.count
	}
	return kinds, counts
}
