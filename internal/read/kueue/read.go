package kueue

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/manifest"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

// Read returns what some manifests say of Kueue. Objects that they name but lack are the caller's to judge.
func Read(all model.Manifests) (*Site, error) {
	r := &reader{topologies: map[string][]string{}, Site: Site{
		Flavors: map[string]*Flavor{}, LocalQueues: map[LocalQueue]string{}, Priorities: map[string]int{},
		Namespaces: map[string]map[string]string{},
	}}
	r.PodsReady = defaultPodsReady()
	// A quota needs the Configuration, and a flavor its topology, which may come after them.
	for _, m := range slices.Concat(all.OfKind("Configuration"), all.OfKind("Topology"), all) {
		if m.IsForKarpenter() {
			continue
		}
		r.add(&m)
		if r.err != nil {
			return nil, input.Within(strings.TrimSpace(m.Kind+" "+m.Name), r.err).At(m.File, 0)
		}
	}
	return &r.Site, nil
}

type reader struct {
	Site
	topologies map[string][]string
	err        error // the first fault
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *reader) refuse(format string, args ...any) {
	if why := fmt.Sprintf(format, args...); !slices.Contains(r.Refused, why) {
		r.Refused = append(r.Refused, why)
	}
}

// valueOr reads a field that may be absent.
func valueOr[T any](r *reader, field scalar, read func(string) (T, error), absent T) T {
	if field == "" {
		return absent
	}
	v, err := read(string(field))
	r.fail(err)
	return v
}

// oneOf reads a word. The first is the default.
func (r *reader) oneOf(what string, field scalar, words ...string) string {
	if field != "" && !slices.Contains(words, string(field)) {
		r.fail(input.Unknown(what, string(field), words))
	}
	return cmp.Or(string(field), words[0])
}

func (r *reader) decode(m *model.Manifest, into any) { r.fail(input.DecodeJSON(m.JSON, into)) }

func (r *reader) add(m *model.Manifest) {
	if m.Kind == "Configuration" {
		r.configure(m)
	}
	if m.IsConfiguration() {
		return
	}
	var o object
	r.decode(m, &o)
	switch m.Kind {
	case "ClusterQueue":
		if m.Name == "" {
			r.fail(input.Errorf("it has no name").Fix("give it a metadata.name"))
		}
		queue := r.member(m, &o.Spec.memberSpec)
		queue.Policies = r.policies(m.Name, &o.Spec.memberSpec)
		r.Queues = append(r.Queues, queue)
	case "Cohort":
		r.Cohorts = append(r.Cohorts, r.member(m, &o.Spec.memberSpec))
	case "LocalQueue":
		r.LocalQueues[LocalQueue{cmp.Or(m.Namespace, "default"), m.Name}] = string(o.Spec.ClusterQueue)
		if cmp.Or(o.Spec.StopPolicy, "None") != "None" {
			r.note("The stopPolicy of a LocalQueue is not modelled.")
		}
	case "ResourceFlavor":
		r.Flavors[m.Name] = r.flavor(m.Name, &o)
	case "Topology":
		r.topologies[m.Name] = nil
		for _, level := range o.Spec.Levels {
			r.topologies[m.Name] = append(r.topologies[m.Name], string(level.NodeLabel))
		}
	case "WorkloadPriorityClass":
		r.Priorities[m.Name] = valueOr(r, o.Value, parse.Int, 0)
	case "Namespace":
		r.Namespaces[m.Name] = manifest.Texts(o.Metadata.Labels)
	}
}

func (r *reader) member(m *model.Manifest, spec *memberSpec) *Member {
	member := &Member{
		Name: m.Name, File: m.File, Parent: string(cmp.Or(spec.CohortName, spec.Cohort, spec.ParentName, spec.Parent)),
		Weight: valueOr(r, spec.FairSharing.Weight, weight, 1),
	}
	gpuNames := map[scalar]bool{}
	for _, written := range spec.ResourceGroups {
		var group ResourceGroup
		for _, covered := range written.CoveredResources {
			name := r.resourceName(string(covered))
			if name == GPU {
				gpuNames[covered] = true
			}
			if !slices.Contains(group.Resources, name) {
				group.Resources = append(group.Resources, name)
			}
		}
		for _, flavor := range written.Flavors {
			quotas := FlavorQuotas{string(flavor.Name), map[string]Quota{}}
			for _, given := range flavor.Resources {
				name := r.resourceName(string(given.Name))
				q := r.quota(m, member, name, given)
				if other, has := quotas.Quotas[name]; !has || q.Nominal > other.Nominal {
					quotas.Quotas[name] = q
				}
			}
			group.Flavors = append(group.Flavors, quotas)
		}
		member.Groups = append(member.Groups, group)
	}
	if len(gpuNames) > 1 {
		r.note("%s %s covers GPUs under several names, which are one resource here: a job may take any flavor "+
			"of the first group that has GPUs, up to the largest of that flavor's quotas.", m.Kind, m.Name)
	}
	return member
}

func (r *reader) quota(m *model.Manifest, of *Member, resource string, given resourceQuota) Quota {
	read := func(text string) (Units, error) { return units(resource, text) }
	q := Quota{
		valueOr(r, given.NominalQuota, read, 0),
		valueOr(r, given.BorrowingLimit, read, Unbounded), valueOr(r, given.LendingLimit, read, Unbounded),
	}
	if given.BorrowingLimit+given.LendingLimit != "" && of.Parent == "" {
		r.refuse("%s %s is in no cohort, so Kueue would refuse its limits on borrowing and lending; "+
			"they have no effect here.", m.Kind, m.Name)
	}
	if m.Kind == "ClusterQueue" && given.LendingLimit != "" && q.LendingLimit > q.Nominal {
		r.refuse("Kueue would refuse ClusterQueue %s, whose lendingLimit of %s is above its nominalQuota.",
			m.Name, given.Name)
	}
	return q
}

func weight(text string) (float64, error) {
	amount, err := quantity.Amount(text)
	return amount.Float(), err
}

func units(resource, text string) (Units, error) {
	q, err := quantity.ParseAny(text)
	size := q.AsApproximateFloat64()
	if resource != Memory {
		size *= float64(model.One)
	}
	return Units(math.Round(min(size, float64(Unbounded)))), err
}

func (r *reader) policies(name string, spec *memberSpec) Policies {
	const tryNext, mayStop = "TryNextFlavor", "MayStopSearch"
	preemption, fungibility := &spec.Preemption, &spec.FlavorFungibility
	never, lower := string(Never), string(LowerPriority)
	p := Policies{
		Strict:  r.oneOf("queueingStrategy", spec.QueueingStrategy, "BestEffortFIFO", "StrictFIFO") == "StrictFIFO",
		Stopped: cmp.Or(spec.StopPolicy, "None") != "None",
		WithinQueue: Preemption(r.oneOf("withinClusterQueue", preemption.WithinClusterQueue,
			never, lower, string(LowerOrNewerEqualPriority))),
		Reclaim: Preemption(r.oneOf("reclaimWithinCohort", preemption.ReclaimWithinCohort, never, lower, string(Any))),

		BorrowToPreempt: r.oneOf("borrowWithinCohort", preemption.BorrowWithinCohort.Policy, never, lower) == lower,
		Threshold:       valueOr(r, preemption.BorrowWithinCohort.MaxPriorityThreshold, parse.Int, math.MaxInt),

		NextIfBorrowing:  r.oneOf("whenCanBorrow", fungibility.WhenCanBorrow, mayStop, tryNext, "Borrow") == tryNext,
		NextIfPreempting: r.oneOf("whenCanPreempt", fungibility.WhenCanPreempt, tryNext, mayStop, "Preempt") == tryNext,
		PrefersOwnQuota: r.oneOf("preference", fungibility.Preference,
			"BorrowingOverPreemption", "PreemptionOverBorrowing") == "PreemptionOverBorrowing",
	}
	if p.BorrowToPreempt && p.Reclaim == Never {
		r.refuse("Kueue would refuse ClusterQueue %s, which has borrowWithinCohort but no reclaimWithinCohort.", name)
	}
	if written := spec.NamespaceSelector; written != nil {
		selector := model.Selector{}
		for _, key := range slices.Sorted(maps.Keys(written.MatchLabels)) {
			selector = append(selector, model.Match{Key: key, Values: []string{string(written.MatchLabels[key])}})
		}
		for _, e := range written.MatchExpressions {
			match := model.Match{Key: string(e.Key), Values: e.Values}
			if e.Operator == "NotIn" || e.Operator == "DoesNotExist" {
				match.Op = model.IsNot
			}
			selector = append(selector, match)
		}
		p.Admits = &selector
	}
	if spec.AdmissionChecks != nil || spec.AdmissionChecksStrategy != nil {
		r.note("The admission checks of ClusterQueue %s are not modelled: they pass at once.", name)
	}
	if spec.AdmissionScope != nil {
		r.note("The order by past usage within ClusterQueue %s is not modelled.", name)
	}
	return p
}

func (r *reader) flavor(name string, o *object) *Flavor {
	f := &Flavor{Name: name, Labels: manifest.Texts(o.Spec.NodeLabels)}
	for _, t := range o.Spec.NodeTaints {
		if t.Effect != "PreferNoSchedule" {
			f.Taints = append(f.Taints, string(t.Key+"="+t.Value+":"+t.Effect))
		}
	}
	for _, t := range o.Spec.Tolerations {
		if t.Operator == "Exists" {
			t.Value = "*"
		}
		f.Tolerations = append(f.Tolerations, string(cmp.Or(t.Key, "*")+"="+t.Value+":"+cmp.Or(t.Effect, "*")))
	}
	topology := string(o.Spec.TopologyName)
	f.Levels = r.topologies[topology]
	if topology != "" && f.Levels == nil {
		r.note("No file has the Topology %s, so the pods of flavor %s go wherever there is room.", topology, name)
	}
	return f
}
