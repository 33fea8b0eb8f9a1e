package kueue

import (
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

func defaultPodsReady() *PodsReady {
	return &PodsReady{
		Timeout: 30 * model.Minute, Backoff: model.Minute, MaxBackoff: model.Hour, MaxRetries: math.MaxInt,
	}
}

// configure reads the Configuration. In v1beta1 a feature is on only if it says so, and since then if it is there.
func (r *reader) configure(m *model.Manifest) {
	var c configuration
	r.decode(m, &c)
	old := strings.HasSuffix(m.APIVersion, "v1beta1")
	isOn := func(enable scalar) bool { return valueOr(r, enable, parse.Bool, !old) }
	if fair := c.FairSharing; fair != nil && isOn(fair.Enable) {
		r.FairStrategies = []string{FinalShare, InitialShare}
		for i, name := range fair.PreemptionStrategies {
			r.FairStrategies = append(r.FairStrategies[:i], r.oneOf("strategy", scalar(name), FinalShare, InitialShare))
		}
	}
	ready := c.WaitForPodsReady
	disabled := valueOr(r, c.FeatureGates["DisableWaitForPodsReady"], parse.Bool, false)
	switch {
	case disabled || ready == nil && old || ready != nil && !isOn(ready.Enable):
		r.PodsReady = nil
	case ready != nil:
		p, again := r.PodsReady, &ready.RequeuingStrategy
		if old {
			p.Timeout = 5 * model.Minute
		}
		p.Timeout = valueOr(r, ready.Timeout, parse.FiniteSpan, p.Timeout)
		p.Backoff = valueOr(r, again.BackoffBaseSeconds, parse.FiniteSpan, p.Backoff)
		p.MaxBackoff = valueOr(r, again.BackoffMaxSeconds, parse.FiniteSpan, p.MaxBackoff)
		p.MaxRetries = valueOr(r, again.BackoffLimitCount, parse.Count, p.MaxRetries)
		p.Blocks = valueOr(r, ready.BlockAdmission, parse.Bool, old)
		p.KeepsAge = r.oneOf("timestamp", again.Timestamp, "Eviction", "Creation") == "Creation"
	}
	r.Uncounted = c.Resources.ExcludeResourcePrefixes
	r.OnlyCovered = c.Resources.QuotaCheckStrategy == "IgnoreUndeclared"
	isGPU := func(class string) bool { return strings.HasPrefix(class, "gpu.") }
	r.DeviceGPUs = nil
	for _, mapping := range c.Resources.DeviceClassMappings {
		if slices.ContainsFunc(mapping.DeviceClassNames, isGPU) {
			r.DeviceGPUs = append(r.DeviceGPUs, mapping.Name)
		}
	}
	if len(c.Resources.Transformations) > 0 {
		r.note("Kueue's transformations of resources are not modelled.")
	}
	if valueOr(r, c.ManageJobsWithoutQueueName, parse.Bool, false) {
		r.note("Kueue would hold work that names no queue (manageJobsWithoutQueueName); here that runs with no quota.")
	}
}
