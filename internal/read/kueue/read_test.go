package kueue

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

const twoFlavors = `{"apiVersion":"kueue.x-k8s.io/v1beta1","kind":"ClusterQueue",
"metadata":{"name":"a","uid":"1","resourceVersion":"7"},"status":{"pendingWorkloads":3},
"spec":{"cohort":"all","resourceGroups":[{"coveredResources":["memory","nvidia.com/gpu"],"flavors":[
{"name":"new","resources":[{"name":"memory","nominalQuota":"1000000000Gi"},{"name":"nvidia.com/gpu","nominalQuota":2}]},
{"name":"old","resources":[{"name":"nvidia.com/gpu","nominalQuota":"8","borrowingLimit":"1"}]}]}]}}`

func queueOf(text string) model.Manifests {
	return model.Manifests{{APIVersion: "kueue.x-k8s.io/v1beta1", Kind: "ClusterQueue", Name: "a", JSON: []byte(text)}}
}

func TestEdit(t *testing.T) {
	for _, c := range []struct{ target, field, value, want string }{
		{"a/old", "quota", "6", "nominalQuota: 6\n"},
		{"*", "cohort", "other", "  cohort: other\n"},
		{"a", "cohort", "2026", "  cohort: \"2026\"\n"},
		{"*/older", "quota", "6", "no such quota"},
		{"a", "cohort", "none", "would refuse its limits"},
		{"a", "lending_limit", "3", "lendingLimit of nvidia.com/gpu is above its nominalQuota"},
		{"a", "preempt_to_borrow", "LowerPriority", "but no reclaimWithinCohort"},
		{"a", "borrowing_limit", "none", "borrowingLimit: null\n"},
		{"a/new/memory", "quota", "1Ti", "nominalQuota: 1Ti\n"},
		{"a", "preempt_to_borrow_max", "-5", "maxPriorityThreshold: -5\n"},
		{"a", "quota", "6", "a has several flavors"},
		{"a/old", "quota", "none", "cannot be lifted"},
		{"a/older", "quota", "6", "no such quota"},
		{"a/old", "reclaim", "Any", "of a whole ClusterQueue"},
		{"a", "reclaim", "Always", "reclaimWithinCohort"},
		{"b", "quota", "6", "unknown ClusterQueue"},
	} {
		var text []byte
		edited, err := Edit(queueOf(twoFlavors), "ClusterQueue", c.target, c.field, c.value)
		if err == nil {
			text, err = Edited(edited)
		}
		got := string(text)
		if err != nil {
			got = err.Error()
		}
		hasServers := strings.Contains(got, "resourceVersion") || strings.Contains(got, "status")
		if !strings.Contains(got, c.want) || hasServers {
			t.Errorf("%s.%s=%s gives\n%s\nwant %q, and nothing of the server's",
				c.target, c.field, c.value, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(twoFlavors, "ClusterQueue")
	f.Add(`{"waitForPodsReady":{"enable":true,"timeout":"5m"},"fairSharing":{"enable":true}}`, "Configuration")
	f.Add(`{"spec":{"nodeTaints":[{"key":"a"}],"topologyName":"t"}}`, "ResourceFlavor")
	f.Fuzz(func(t *testing.T, text, kind string) {
		site, err := Read(model.Manifests{{Kind: kind, Name: "a", JSON: []byte(text)}})
		if err != nil {
			return
		}
		for _, q := range site.Queues {
			for _, group := range q.Groups {
				for _, flavor := range group.Flavors {
					for _, quota := range flavor.Quotas {
						if quota.Nominal < 0 || quota.Nominal > Unbounded {
							t.Fatalf("a quota of %d", quota.Nominal)
						}
					}
				}
			}
		}
	})
}
