package prometheus

import (
	"regexp"
	"strings"
)

// This file undoes what kube-state-metrics does to names: it turns punctuation into underscores.

// knownKeys are the labels and annotations that mean something to Rehearse, or that selectors often name.
var knownKeys = byMetricLabel(
	"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch",
	"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
	"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type",
	"karpenter.sh/capacity-type", "karpenter.sh/nodepool", "karpenter.k8s.aws/instance-gpu-name",
	"eks.amazonaws.com/capacityType", "k8s.amazonaws.com/accelerator", "kubernetes.azure.com/scalesetpriority",
	"cloud.google.com/gke-accelerator", "cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible",
	"nvidia.com/gpu.product", "nvidia.com/gpu.count", "nvidia.com/gpu.replicas", "nvidia.com/mig.strategy",
	"amd.com/gpu.product-name",
	"kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/priority-class", "kueue.x-k8s.io/pod-group-name",
	"kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology",
	"kueue.x-k8s.io/podset-unconstrained-topology",
	"scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name", "scheduling.volcano.sh/queue-name",
	"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io", "pod-group-name",
	"kai.scheduler/queue", "gpu-fraction", "jobset.sigs.k8s.io/jobset-name",
)

var (
	punctuation = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	camelHump   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	domain      = regexp.MustCompile(`^(.+?_(?:com|io|ai|org|net|sh))_(.+)$`)
	migProfile  = regexp.MustCompile(`^(mig_\d+g)_`)
)

func byMetricLabel(keys ...string) map[string]string {
	originals := map[string]string{}
	for _, key := range keys {
		flat := camelHump.ReplaceAllString(punctuation.ReplaceAllString(key, "_"), "${1}_${2}")
		originals[strings.ToLower(flat)] = key
	}
	return originals
}

// originalKey leaves an unknown key as it is, which is alike in a node's labels and in a pod's selector.
func originalKey(flat string) string {
	key, known := knownKeys[flat]
	if known {
		return key
	}
	return flat
}

// resourceName guesses a resource's name. A wrong guess is alike for nodes and pods, so they still match.
func resourceName(flat, unit string) string {
	parts := domain.FindStringSubmatch(flat)
	switch {
	case parts != nil:
		rest := migProfile.ReplaceAllString(parts[2], "${1}.")
		flat = strings.ReplaceAll(parts[1], "_", ".") + "/" + rest
	case unit == "integer":
		flat = strings.Replace(flat, "_", "/", 1)
	}
	return strings.ReplaceAll(flat, "_", "-")
}
