package kubernetes

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/model"
)

const kueueQueue = kueueGroup + "/queue-name"

// kueueTerms reads the labels of a job and the annotations of its pods' template.
func kueueTerms(job, template *metadata) (terms model.KueueTerms) {
	if cmp.Or(job.label(kueueQueue), template.label(kueueQueue)) == "" {
		return terms
	}
	const priorityClass, podSet = kueueGroup + "/priority-class", kueueGroup + "/podset-"
	terms.Queued = true
	terms.PriorityClass = cmp.Or(job.label(priorityClass), template.label(priorityClass))
	required := template.label(podSet + "required-topology")
	terms.Topology = model.Topology{
		Level: cmp.Or(required, template.label(podSet+"preferred-topology")), Required: required != "",
		Anywhere: template.label(podSet+"unconstrained-topology") == "true",
	}
	return terms
}
