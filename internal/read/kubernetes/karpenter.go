package kubernetes

import (
	"cmp"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// This file reads what only Karpenter needs of pods and DaemonSets.

const ephemeralStorage = "ephemeral-storage"

func (a amounts) disk() model.Bytes { return model.Bytes(new(a[ephemeralStorage]).Value()) }

// protection reads do-not-disrupt, which is true or a duration. Like Karpenter, it ignores any other value.
func protection(m *metadata) model.Time {
	value := m.Annotations["karpenter.sh/do-not-disrupt"]
	if value == "true" {
		return model.Never
	}
	span, _ := time.ParseDuration(string(value))
	return max(0, model.Time(span.Microseconds()))
}

// PodOf returns the pod of a DaemonSet or a Pod, with the nodes that it accepts.
func PodOf(m *model.Manifest) (model.Bundle, error) {
	var o struct {
		Metadata metadata
		Spec     struct {
			podSpec
			Template *struct{ Spec podSpec }
		}
	}
	d := newDump(false)
	d.fail(input.DecodeJSON(m.JSON, &o))
	spec := &o.Spec.podSpec
	if o.Spec.Template != nil {
		spec = &o.Spec.Template.Spec
	}
	needs := d.needs(spec)
	asked, _, err := needs.resources()
	if err := cmp.Or(d.err, err); err != nil {
		return model.Bundle{}, input.From(err).At(m.File, m.Line).In(m.Kind + " " + m.Name)
	}
	pod := &model.Pod{Disk: needs.disk(), Protected: protection(&o.Metadata)}
	return model.Bundle{Resources: asked, Count: 1, Where: spec.placing().where(), Pod: pod}, nil
}
