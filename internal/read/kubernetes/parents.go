package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// This file reads the objects that stand for several pods.

// jobKinds are those whose pods and children are parts of one job.
var jobKinds = []text{
	"Job", "JobSet", "TrainJob", "RayJob", "RayCluster",
	"PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob",
}

// parent is one of the jobKinds, or a Workload.
type parent struct {
	created model.Time
	owner   reference
	// sets has a pod for each template, with its count.
	sets []pod
	// original is set if they are as their author wrote them, with nothing that Kueue added.
	original bool
	queue    string // the LocalQueue, or empty
	terms    model.KueueTerms
	progress

	flavors    []text // those that a Workload was last admitted to
	ofPodGroup bool   // it is a Workload that is named after a group of pods
	rayCluster text   // the one that a RayJob made
}

// progress is how far a parent has got. A time of 0 is unknown, or has not come.
type progress struct {
	// starts and stops are when it was seen to be admitted and evicted, each in order.
	starts, stops []model.Time
	end           model.Time
	waiting       bool // it is suspended, or not admitted
}

func withInstant(instants []model.Time, at model.Time) []model.Time {
	i, known := slices.BinarySearch(instants, at)
	if known || at == 0 {
		return instants
	}
	return slices.Insert(instants, i, at)
}

// jobSpec is that of a Job.
type jobSpec struct {
	Parallelism, Completions text
	Template                 *podTemplate
}

type podTemplate struct {
	Metadata metadata
	Spec     podSpec
}

// replicated is a template and its count, in Kubeflow's jobs and in Ray's groups.
type replicated struct {
	Replicas, NumOfHosts, Suspend text
	Template                      *podTemplate
}

type raySpec struct {
	HeadGroupSpec    *replicated
	WorkerGroupSpecs []replicated
}

// composite has the fields that are read of the jobKinds other than Job.
type composite struct {
	Spec struct {
		Suspend   text
		RunPolicy struct{ Suspend text }

		ReplicatedJobs []struct {
			Replicas text
			Template struct{ Spec jobSpec }
		}

		PyTorchReplicaSpecs, TFReplicaSpecs, MPIReplicaSpecs map[string]replicated
		XGBReplicaSpecs, PaddleReplicaSpecs, JAXReplicaSpecs map[string]replicated

		raySpec
		RayClusterSpec raySpec
	}
	Status struct{ EndTime, RayClusterName text }
}

func (d *dump) addJob(s state) {
	o := s.object
	if o.Spec.Template == nil {
		d.fail(input.Errorf("the Job has no spec.template").
			Fix("only batch/v1 Jobs are read; for other kinds, give their pods"))
		return
	}
	p := d.newParent(s, o.Spec.Suspend, o.jobEnd())
	d.addSet(p, &o.Metadata, o.Spec.Template, d.podsAtOnce(&o.Spec.jobSpec))
	if d.err == nil && s.parent == nil && len(p.sets) > 0 {
		d.made += p.sets[0].count
	}
	d.keepParent(s, p)
}

func (d *dump) podsAtOnce(spec *jobSpec) int {
	parallelism := cmp.Or(spec.Parallelism, "1")
	return min(d.count(parallelism), d.count(cmp.Or(spec.Completions, parallelism)))
}

// count reads a number of pods, which is 1 if it is absent. Two of them can be multiplied.
func (d *dump) count(field text) int {
	n := value(d, cmp.Or(field, "1"), parse.Count)
	if n > 0 {
		d.fail(collect.CheckBundles(n))
	}
	return min(n, input.MaxBundles)
}

func (d *dump) addComposite(s state) {
	var c composite
	o, spec := s.object, &c.Spec
	d.fail(input.DecodeJSON(o.raw, &c))
	end := cmp.Or(o.jobEnd(), o.condition("Completed", "Succeeded"), c.Status.EndTime)
	p := d.newParent(s, cmp.Or(spec.Suspend, spec.RunPolicy.Suspend), end)
	p.rayCluster = c.Status.RayClusterName
	for _, job := range spec.ReplicatedJobs {
		each := &job.Template.Spec
		d.addSet(p, &o.Metadata, each.Template, d.count(job.Replicas)*d.podsAtOnce(each))
	}
	for _, roles := range []map[string]replicated{
		spec.PyTorchReplicaSpecs, spec.TFReplicaSpecs, spec.MPIReplicaSpecs,
		spec.XGBReplicaSpecs, spec.PaddleReplicaSpecs, spec.JAXReplicaSpecs,
	} {
		for _, role := range slices.Sorted(maps.Keys(roles)) {
			d.addSet(p, &o.Metadata, roles[role].Template, d.count(roles[role].Replicas))
		}
	}
	d.addRaySets(p, &o.Metadata, &spec.raySpec)
	d.addRaySets(p, &o.Metadata, &spec.RayClusterSpec)
	d.keepParent(s, p)
}

func (d *dump) addRaySets(p *parent, m *metadata, spec *raySpec) {
	if spec.HeadGroupSpec != nil {
		d.addSet(p, m, spec.HeadGroupSpec.Template, 1)
	}
	for _, g := range spec.WorkerGroupSpecs {
		if !isTrue(g.Suspend) {
			d.addSet(p, m, g.Template, d.count(g.Replicas)*max(1, d.count(g.NumOfHosts)))
		}
	}
}

// newParent reads what the jobKinds have in common.
func (d *dump) newParent(s state, suspend, end text) *parent {
	o, m := s.object, &s.object.Metadata
	p := &parent{created: d.time(m.CreationTimestamp), owner: m.controller()}
	p.queue, p.terms = m.label(kueueQueue), kueueTerms(m, m)
	p.end = d.time(end)
	p.waiting = isTrue(suspend) && p.end == 0
	start := d.time(cmp.Or(o.Status.StartTime, o.conditionOf("False", "Suspended")))
	if p.waiting {
		p.stops = withInstant(nil, d.suspendedAt(s))
	} else {
		p.starts = withInstant(nil, start)
	}
	// Kueue suspends an evicted Job first, and takes its additions off afterwards.
	restored := isTrue(suspend) && m.label(kueueGroup+"/stopping") == ""
	p.original = restored || suspend == "" && start == 0
	if p.queue != "" && m.label(kueueGroup+"/elastic-job") == "true" {
		d.Note("Elastic jobs keep one size here.")
	}
	return p
}

// suspendedAt returns when a running parent was suspended, or 0 if this state does not show that.
func (d *dump) suspendedAt(s state) model.Time {
	at := d.time(s.object.condition("Suspended"))
	if at == 0 && s.latest && s.parent != nil && !s.parent.waiting {
		return s.at
	}
	return at
}

func (d *dump) addSet(p *parent, m *metadata, template *podTemplate, count int) {
	if template == nil || count == 0 {
		return
	}
	set := d.newPod(m, &template.Metadata, &template.Spec)
	set.count, set.set = count, len(p.sets)+1
	d.fail(collect.CheckBundles(count))
	p.sets = append(p.sets, set)
}

// keepParent merges a state with those before it. The first sets that Kueue had not touched are kept.
func (d *dump) keepParent(s state, p *parent) {
	if d.err != nil {
		return
	}
	newer, older := p, s.parent
	if older == nil {
		s.parent = p
		d.work = append(d.work, s.tracked)
		return
	}
	if !s.latest || older.end > 0 && p.end == 0 {
		newer, older = older, newer
	}
	if older.original && len(older.sets) > 0 {
		newer.sets, newer.original = older.sets, true
	}
	for _, at := range older.starts {
		newer.starts = withInstant(newer.starts, at)
	}
	for _, at := range older.stops {
		newer.stops = withInstant(newer.stops, at)
	}
	if newer.flavors == nil {
		newer.flavors = older.flavors
	}
	newer.terms.ClusterQueue = cmp.Or(newer.terms.ClusterQueue, older.terms.ClusterQueue)
	newer.rayCluster = cmp.Or(newer.rayCluster, older.rayCluster)
	s.parent = newer
}
