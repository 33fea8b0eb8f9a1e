package kubernetes

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

// pod is a pod, or one of those that a Job would make. A time of 0 is unknown.
type pod struct {
	id                  string
	of                  identity // of the pod or the Job
	ended               bool
	gang, job           string // with their namespace, or empty
	created, start, end model.Time
	placed              bool // start is when it got its node
	count               int
	node                string
	request             *model.Request
	owner               model.Owner
	traits              *traits // until addTraits has put them in the request
}

var gangKeys = []string{
	"kueue.x-k8s.io/pod-group-name", "scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name",
	"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io", "pod-group-name",
}

func (d *dump) addPod(o *object) {
	m := &o.Metadata
	if cmp.Or(m.ownerOfKind("DaemonSet"), m.ownerOfKind("Node"), m.label("kubernetes.io/config.mirror")) != "" {
		d.addOverhead(o)
		return
	}
	p := d.newPod(o, m, &o.Spec.podSpec)
	p.job, p.node = m.qualify(m.ownerOfKind("Job")), string(o.Spec.NodeName)
	p.start = d.time(cmp.Or(o.condition("PodScheduled"), o.Status.StartTime))
	p.placed = p.start > 0
	if p.ended {
		for _, c := range slices.Concat(o.Status.ContainerStatuses, o.Status.InitContainerStatuses) {
			p.end = max(p.end, d.time(c.State.Terminated.FinishedAt))
		}
	}
	switch {
	case d.err != nil:
		return
	case p.ended && (p.end == 0 || p.start == 0):
		d.Skip("pod that is over but has no start or end", 0)
	default:
		d.pods = append(d.pods, p)
	}
	d.hasPods[p.job] = true
}

func (d *dump) addOverhead(o *object) {
	d.SkipRedundant("pod of a DaemonSet or of the node itself, counted as the node's overhead", 0)
	needs := d.needs(&o.Spec.podSpec)
	if node := string(o.Spec.NodeName); d.err == nil && node != "" && !o.ended() {
		needs[model.Pods] = *resource.NewQuantity(1, resource.DecimalSI)
		needs.add(d.overhead[node])
		d.overhead[node] = needs
	}
}

func (d *dump) addJob(o *object) {
	if o.Spec.Template == nil {
		d.fail(input.Errorf("the Job has no spec.template").
			Fix("only batch/v1 Jobs are read; for other kinds, give their pods"))
		return
	}
	p := d.newPod(o, &o.Spec.Template.Metadata, &o.Spec.Template.Spec)
	parallelism := cmp.Or(o.Spec.Parallelism, "1")
	p.job = p.id
	p.count = min(value(d, parallelism, parse.Count), value(d, cmp.Or(o.Spec.Completions, parallelism), parse.Count))
	p.start, p.end = d.time(o.Status.StartTime), d.time(o.jobEnd())
	if o.Metadata.label(kueueQueue) != "" {
		p.gang = p.id
		d.admittedWhole[p.id] = p.owner
	}
	if d.err == nil && p.count == 0 {
		d.SkipRedundant("Job that makes no pods", 0)
		return
	}
	d.fail(collect.CheckBundles(p.count))
	if d.err == nil {
		d.jobs = append(d.jobs, p)
		d.made += p.count
	}
}

// newPod reads what pods and Jobs' templates have in common.
func (d *dump) newPod(o *object, template *metadata, spec *podSpec) pod {
	m := &o.Metadata
	needs := d.needs(spec)
	p := pod{
		id: m.qualify(string(m.Name)), gang: m.qualify(template.label(gangKeys...)), count: 1,
		of: o.identity(), created: d.time(m.CreationTimestamp), ended: o.ended(),
	}
	queueKeys := []string{kueueQueue, "scheduling.volcano.sh/queue-name", "kai.scheduler/queue"}
	namespace := string(cmp.Or(m.Namespace, "default"))
	p.owner = model.Owner{
		Queue: cmp.Or(m.label(queueKeys...), template.label(queueKeys...), namespace), Account: namespace,
		QOS: string(spec.PriorityClassName), Priority: value(d, cmp.Or(spec.Priority, "0"), parse.Int),
		NonPreempting: spec.PreemptionPolicy == "Never", Unranked: spec.Priority == "",
		Kueue: kueueTerms(m, template),
	}
	if fraction := template.label("gpu-fraction"); fraction != "" {
		share := value(d, text(fraction), parse.Amount)
		needs[gpuResources[0]] = *resource.NewScaledQuantity(int64(share), quantity.AmountScale)
	}
	if d.err != nil {
		return p
	}
	r, others, err := needs.resources()
	d.fail(err)
	for _, name := range others {
		d.Note("Pods ask for %s, which is not modelled.", name)
	}
	if len(spec.ResourceClaims) > 0 {
		d.Note("Some pods get devices through DRA claims, which a dump of pods does not count; they have no GPUs here.")
	}
	p.traits = d.traitsOf(m, template, spec, r)
	if len(spec.SchedulingGates) > 0 {
		d.Note("Gated pods and suspended Jobs are queued from their creation.")
	}
	p.request = d.Request(model.Request{Bundles: []model.Bundle{{Resources: r, Count: 1}}, Where: spec.where()})
	return p
}
