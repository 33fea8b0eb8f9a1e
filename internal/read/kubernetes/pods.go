package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

// pod is a pod, or a set of those that a parent would make. A time of 0 is unknown.
type pod struct {
	id       string
	gang     string // with its namespace, or empty
	position int    // in the file
	set      int    // its number in its parent, from 1, or 0 for a real pod
	count    int
	kin      kin
	owner    model.Owner

	created, start, end model.Time
	stopped             model.Time // when its deletion was asked for
	ended               bool
	interrupted         bool // it was deleted before it had ended
	placed              bool // start is when it got its node
	node                string
	queued              *course // that of the whole job, if Kueue queues it

	resources model.Resources
	gpus      otherGPUs
	placing
	original bool // Kueue has added nothing to its placing
	topology model.Topology
	// independent is set if nothing ties it to the other pods of its Job.
	independent bool
	request     *model.Request // nil until addRequests
	traits      *traits        // until addTraits has put them in the request
}

// kin is what a pod says of the job that it is a part of.
type kin struct {
	owner                   reference
	group, jobSet, workload text // group is Kueue's
	// gangTemplate is the gang of which its own is a replica, and minimum is from its own label, or 0.
	gangTemplate string
	minimum      int
}

// wasCancelled reports whether it was deleted while it waited.
func (p pod) wasCancelled() bool { return p.interrupted && p.start == 0 }

// daemon is a DaemonSet's or a static pod's place on a node, which one pod after another may fill.
type daemon struct{ node, name string }

// reservationNamespaces hold the pods with which KAI and Run:ai take a whole GPU on behalf of those that share it.
var reservationNamespaces = []text{"kai-resource-reservation", "runai-reservation"}

func (d *dump) addPod(s state) {
	o, m := s.object, &s.object.Metadata
	if cmp.Or(m.ownerOfKind("DaemonSet"), m.ownerOfKind("Node"), m.label("kubernetes.io/config.mirror")) != "" {
		d.addDaemon(s)
		return
	}
	if slices.Contains(reservationNamespaces, m.Namespace) || slices.Contains(reservationNamespaces, m.Labels["app"]) {
		if s.first {
			d.SkipRedundant("pod that reserves a GPU for the pods that share it", 0)
		}
		return
	}
	p := d.newPod(m, m, &o.Spec.podSpec)
	p.node, p.ended = string(o.Spec.NodeName), o.ended()
	p.start = d.time(cmp.Or(o.condition("PodScheduled"), o.Status.StartTime))
	p.placed = p.start > 0
	if p.ended {
		for _, c := range slices.Concat(o.Status.ContainerStatuses, o.Status.InitContainerStatuses) {
			p.end = max(p.end, d.time(c.State.Terminated.FinishedAt))
		}
	}
	p.kin.owner, p.kin.group = m.controller(), text(m.label(kueuePodGroup))
	p.kin.jobSet = text(m.label("jobset.sigs.k8s.io/jobset-name"))
	p.kin.workload = text(m.label(kueueGroup + "/workload"))
	p.original = p.created == 0 || slices.Contains(o.Spec.SchedulingGates, gate{kueueGroup + "/admission"})
	p.gpus.nameClaims(o.Status.ResourceClaimStatuses)
	if d.err == nil {
		d.keepPod(s, &p)
	}
}

// keepPod keeps the latest state, with the placing that the pod had while Kueue held it.
func (d *dump) keepPod(s state, p *pod) {
	newer, older := p, s.pod
	if older == nil {
		s.pod = p
		d.work = append(d.work, s.tracked)
		return
	}
	if !s.latest {
		newer, older = older, newer
	}
	if older.original {
		newer.placing, newer.topology, newer.original = older.placing, older.topology, true
	}
	s.pod = newer
}

// finalPod returns the pod once all is read. One that was deleted before it ended ends then.
func (t *tracked) finalPod(position int) pod {
	p := *t.pod
	p.position, p.stopped = position, cmp.Or(t.stopped, t.gone)
	p.interrupted = p.stopped > 0 && (p.end == 0 || p.stopped <= p.end)
	p.end = cmp.Or(p.end, t.gone)
	return p
}

func (d *dump) addDaemon(s state) {
	o, m := s.object, &s.object.Metadata
	if s.first {
		d.SkipRedundant("pod of a DaemonSet or of the node itself, counted as the node's overhead", 0)
	}
	needs := d.needs(&o.Spec.podSpec)
	if node := string(o.Spec.NodeName); d.err == nil && node != "" && !o.ended() {
		needs[model.Pods] = *resource.NewQuantity(1, resource.DecimalSI)
		d.daemons[daemon{node, m.qualify(cmp.Or(m.ownerOfKind("DaemonSet"), string(m.Name)))}] = needs
	}
}

// overhead returns what the daemons take on each node.
func (d *dump) overhead() (map[string]model.Resources, error) {
	sums := map[string]amounts{}
	for place, needs := range d.daemons {
		if sums[place.node] == nil {
			sums[place.node] = amounts{}
		}
		sums[place.node].add(needs)
	}
	overhead := map[string]model.Resources{}
	for _, node := range slices.Sorted(maps.Keys(sums)) {
		r, _, err := sums[node].resources()
		if err != nil {
			return nil, input.From(err).In("the DaemonSets on " + node)
		}
		overhead[node] = r
	}
	return overhead, nil
}

// newPod reads what pods and templates have in common. m is that of the pod itself, or of the template's owner.
func (d *dump) newPod(m, template *metadata, spec *podSpec) pod {
	needs := d.needs(spec)
	p := pod{
		id: m.qualify(string(m.Name)), gang: m.qualify(gangName(template, spec)), count: 1,
		created: d.time(m.CreationTimestamp), placing: spec.placing(), topology: topologyOf(template),
		gpus: d.otherGPUs(m, template, spec),
	}
	p.independent = p.gang == "" && spec.Subdomain == "" // a subdomain is how pods find each other
	if ref := spec.WorkloadRef; ref.Name != "" {
		p.kin.gangTemplate = m.qualify(string(ref.Name + "-" + ref.PodGroup))
	}
	if minimum := template.label("pod-group.scheduling.sigs.k8s.io/min-available"); minimum != "" {
		p.kin.minimum = value(d, text(minimum), parse.Count)
	}
	queueKeys := []string{kueueQueue, "scheduling.volcano.sh/queue-name", "kai.scheduler/queue"}
	namespace := string(m.namespace())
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
		if name == ephemeralStorage {
			d.Note("Pods ask for %s, which is not modelled except on the nodes of a NodePool.", name)
		} else {
			d.Note("Pods ask for %s, which is not modelled.", name)
		}
	}
	p.resources = r
	p.traits = d.traitsOf(m, template, spec, r)
	p.traits.Disk, p.traits.Protected = needs.disk(), protection(template)
	if len(spec.SchedulingGates) > 0 {
		d.Note("Gated pods and suspended Jobs are queued from their creation.")
	}
	return p
}

// addRequests gives each of d.pods its request, now that the nodes and the claims are known.
func (d *dump) addRequests() error {
	sizes := d.gpuSizes()
	for i := range d.pods {
		p := &d.pods[i]
		p.resources.GPU = d.allGPUs(p, sizes)
		if err := collect.CheckGPU(p.resources.GPU); err != nil {
			return input.From(err).In(p.id)
		}
		bundles := []model.Bundle{{Resources: p.resources, Count: 1}}
		p.request = d.Request(model.Request{Bundles: bundles, Where: p.where()})
	}
	return nil
}
