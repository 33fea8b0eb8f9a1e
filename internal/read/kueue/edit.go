package kueue

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// The fields that a what-if can set, with their places in an object's spec.
var (
	quotaFields = map[string]string{
		"quota": "nominalQuota", "borrowing_limit": "borrowingLimit", "lending_limit": "lendingLimit",
	}
	specFields = map[string]map[string]string{
		"ClusterQueue": {
			"cohort": "cohortName", "weight": "fairSharing.weight", "strategy": "queueingStrategy",
			"preempt_within_queue": "preemption.withinClusterQueue", "reclaim": "preemption.reclaimWithinCohort",
			"preempt_to_borrow":     "preemption.borrowWithinCohort.policy",
			"preempt_to_borrow_max": "preemption.borrowWithinCohort.maxPriorityThreshold",
			"when_can_borrow":       "flavorFungibility.whenCanBorrow",
			"when_can_preempt":      "flavorFungibility.whenCanPreempt", "preference": "flavorFungibility.preference",
		},
		"Cohort": {"parent": "parentName", "weight": "fairSharing.weight"},
	}
	// oldNames has what v1beta1 spells otherwise.
	oldNames = map[string]string{"cohortName": "cohort"}
)

// Fields lists what Edit can set of a ClusterQueue or a Cohort.
func Fields(kind string) []string {
	return append(slices.Sorted(maps.Keys(quotaFields)), slices.Sorted(maps.Keys(specFields[kind]))...)
}

type tree = manifest.Tree

// Edit returns the manifests with a field of some changed. The value none removes it. target is NAME
// or, for a quota or a limit, NAME/FLAVOR or NAME/FLAVOR/RESOURCE. A name or a flavor may be *.
func Edit(all model.Manifests, kind, target, field, value string) (model.Manifests, error) {
	if !slices.Contains(Fields(kind), field) {
		return nil, input.Unknown("field", field, Fields(kind))
	}
	name, within, _ := strings.Cut(target, "/")
	if within != "" && quotaFields[field] == "" {
		return nil, input.Errorf("%s is of a whole %s", field, kind).Fix("leave out /%s", within)
	}
	site, err := Read(all)
	if err != nil {
		return nil, err
	}
	return manifest.EditSpecs(all, kind, name, func(m *model.Manifest, spec tree) error {
		if key := quotaFields[field]; key != "" {
			return site.setQuota(m.Name, spec, within, key, value)
		}
		setField(m, spec, field, value)
		return nil
	})
}

func setField(m *model.Manifest, spec tree, field, value string) {
	path := strings.Split(specFields[m.Kind][field], ".")
	key := path[len(path)-1]
	if old := oldNames[key]; old != "" && strings.HasSuffix(m.APIVersion, "v1beta1") {
		key = old
	}
	put(manifest.Descend(spec, path[:len(path)-1]...), key, value)
}

// put writes a whole number as one, since not every field takes a string. A null makes kubectl apply remove a field.
func put(t tree, key, value string) {
	isName := key == "cohort" || strings.HasSuffix(key, "Name")
	switch {
	case value == "none":
		t[key] = nil
	case json.Valid([]byte(value)) && strings.Trim(value, "-0123456789") == "" && !isName:
		t[key] = json.Number(value)
	default:
		t[key] = value
	}
}

// setQuota takes GPUs unless a resource is named. A limit is for every flavor unless
// one is named, but a quota needs its flavor if there are several, lest it be multiplied.
func (c *Config) setQuota(name string, spec tree, within, key, value string) error {
	flavor, resource, named := strings.Cut(within, "/")
	if key == quotaFields["quota"] && value == "none" {
		return input.Errorf("a quota cannot be lifted").Fix("give a large one")
	}
	var has []string
	changed, names := 0, map[string]bool{}
	for _, group := range manifest.ObjectsIn(spec, "resourceGroups") {
		for _, f := range manifest.ObjectsIn(group, "flavors") {
			for _, quota := range manifest.ObjectsIn(f, "resources") {
				own, _ := f["name"].(string)
				written, _ := quota["name"].(string)
				has = append(has, own+"/"+written)
				isResource := written == resource || !named && c.resourceName(written) == GPU
				if isResource && slices.Contains([]string{"", "*", own}, flavor) {
					put(quota, key, value)
					changed++
					names[written] = true
				}
			}
		}
	}
	switch {
	case changed == 0:
		return manifest.Lacks{Why: input.Errorf("%s has no such quota", name).Fix("it has %s", strings.Join(has, ", "))}
	case len(names) > 1 && key == quotaFields["quota"]:
		return input.Errorf("%s has GPUs under several names", name).Fix("name one as %s/FLAVOR/RESOURCE", name)
	case changed > 1 && flavor == "" && key == quotaFields["quota"]:
		return input.Errorf("%s has several flavors", name).Fix("name one as %s/FLAVOR, or each as %[1]s/*", name)
	}
	return nil
}

// WithFairSharing returns the manifests with that turned on or off in the Configuration,
// which it adds if there is none.
func WithFairSharing(all model.Manifests, on bool) (model.Manifests, error) {
	const version = "config.kueue.x-k8s.io/v1beta2"
	m := model.Manifest{APIVersion: version, Kind: "Configuration"}
	m.JSON = []byte(`{"apiVersion":"` + version + `","kind":"Configuration"}`)
	if given := all.OfKind(m.Kind); len(given) > 0 {
		m = given[0]
	}
	edited, err := manifest.Change(&m, func(c tree) error {
		fair := manifest.Descend(c, "fairSharing")
		if strings.HasSuffix(m.APIVersion, "v1beta1") {
			fair["enable"] = true
		}
		if fair["preemptionStrategies"] == nil {
			fair["preemptionStrategies"] = []string{FinalShare, InitialShare}
		}
		if !on {
			delete(c, "fairSharing")
		}
		return nil
	})
	return all.With(edited), err
}
