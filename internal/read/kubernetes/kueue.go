package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

const (
	kueueQueue    = kueueGroup + "/queue-name"
	kueuePodGroup = kueueGroup + "/pod-group-name"
)

// kueueTerms reads the labels of a job and the annotations of its pods' template.
func kueueTerms(job, template *metadata) (terms model.KueueTerms) {
	if cmp.Or(job.label(kueueQueue), template.label(kueueQueue)) == "" {
		return terms
	}
	const priorityClass = kueueGroup + "/priority-class"
	terms.Queued = true
	terms.PriorityClass = cmp.Or(job.label(priorityClass), template.label(priorityClass))
	terms.Topology = topologyOf(template)
	return terms
}

func topologyOf(template *metadata) model.Topology {
	const podSet = kueueGroup + "/podset-"
	required := template.label(podSet + "required-topology")
	return model.Topology{
		Level: cmp.Or(required, template.label(podSet+"preferred-topology")), Required: required != "",
		Anywhere: template.label(podSet+"unconstrained-topology") == "true",
	}
}

// workload has the fields that are read of Kueue's Workload, in v1beta1 and v1beta2.
type workload struct {
	Spec struct {
		QueueName, Priority                    text
		PriorityClassName, PriorityClassSource text
		PriorityClassRef                       struct{ Kind, Name text }
		PodSets                                []struct {
			Count, MinCount text
			Template        *podTemplate
			TopologyRequest struct{ Required, Preferred, Unconstrained text }
		}
	}
	Status struct {
		Admission struct {
			ClusterQueue      text
			PodSetAssignments []struct{ Flavors map[string]text }
		}
	}
}

func (d *dump) addWorkload(s state) {
	var w workload
	o, m := s.object, s.object.Metadata
	d.fail(input.DecodeJSON(o.raw, &w))
	p := &parent{created: d.time(m.CreationTimestamp), owner: m.controller(), original: true}
	p.queue, p.terms = string(w.Spec.QueueName), d.workloadTerms(&w)
	p.starts = withInstant(nil, d.time(o.condition("Admitted")))
	p.stops = withInstant(nil, d.time(o.condition("Evicted")))
	p.end = d.time(o.condition("Finished"))
	p.waiting = p.end == 0 && (p.starts == nil || p.stops != nil)
	p.ofPodGroup = m.label(kueueGroup+"/is-group-workload") == "true" ||
		p.owner.Kind == "Pod" && len(m.OwnerReferences) > 1 ||
		p.owner.Kind == "StatefulSet" || p.owner.Kind == "LeaderWorkerSet"
	for _, assignment := range w.Status.Admission.PodSetAssignments {
		p.flavors = slices.AppendSeq(p.flavors, maps.Values(assignment.Flavors))
	}
	m.Name = cmp.Or(p.owner.Name, m.Name) // which its pods are labelled with
	for _, set := range w.Spec.PodSets {
		d.addSet(p, &m, set.Template, d.count(set.Count))
		asked := set.TopologyRequest
		p.terms.Topology = cmp.Or(p.terms.Topology, model.Topology{
			Level: string(cmp.Or(asked.Required, asked.Preferred)), Required: asked.Required != "",
			Anywhere: isTrue(asked.Unconstrained),
		})
		if set.MinCount != "" {
			d.Note("Partial admission is not modelled: a job waits for all its pods.")
		}
	}
	d.keepParent(s, p)
}

func (d *dump) workloadTerms(w *workload) model.KueueTerms {
	spec := &w.Spec
	terms := model.KueueTerms{Queued: true, ClusterQueue: string(w.Status.Admission.ClusterQueue)}
	if spec.PriorityClassRef.Kind == "WorkloadPriorityClass" {
		terms.PriorityClass = string(spec.PriorityClassRef.Name)
	}
	if spec.PriorityClassSource == kueueGroup+"/workloadpriorityclass" {
		terms.PriorityClass = string(spec.PriorityClassName)
	}
	if spec.Priority != "" {
		terms.Priority.Value, terms.Priority.Known = value(d, spec.Priority, parse.Int), true
	}
	return terms
}
