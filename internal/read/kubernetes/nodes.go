package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/price"
)

// The labels in which clouds and device plugins say how a node is bought, and which GPU it has.
var (
	marketLabels = []string{
		"karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType", "kubernetes.azure.com/scalesetpriority",
	}
	gpuModelLabels = []string{
		"nvidia.com/gpu.product", "cloud.google.com/gke-accelerator", "karpenter.k8s.aws/instance-gpu-name",
		"amd.com/gpu.product-name", "k8s.amazonaws.com/accelerator",
	}
)

func (d *dump) addNode(o *object) {
	m := &o.Metadata
	hasReadiness := slices.ContainsFunc(o.Status.Conditions, func(c condition) bool { return c.Type == "Ready" })
	cordoned, _ := parse.Bool(string(o.Spec.Unschedulable))
	if cordoned || hasReadiness && o.condition("Ready") == "" {
		d.unusable++
		return
	}
	has := o.Status.Allocatable
	if has == nil {
		has = o.Status.Capacity
	}
	if has == nil {
		d.fail(input.Errorf("the node has no status.allocatable"))
	}
	all := d.amounts(has)
	d.noteSharing(m, all)
	resources, _, err := all.resources()
	d.fail(err)
	instance := m.label("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
	labels, own := labelsOf(o)
	t := model.NodeType{Name: instance, Resources: resources, Labels: labels}
	// Nodes of one type differ by a few KiB, which should not part them.
	t.Resources.Memory -= t.Resources.Memory % model.MiB
	t.Spot = strings.EqualFold(m.label(marketLabels...), "spot") ||
		m.label("cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible") == "true"
	machine := price.Find(instance)
	if t.Resources.GPU > 0 {
		t.GPUModel = cmp.Or(m.label(gpuModelLabels...), machine.GPUModel)
	}
	if t.Resources.GPU == 0 || machine.GPUs > 0 { // an attached GPU costs extra
		t.Price = machine.Price(t.Spot)
	}
	if t.Price == nil && instance != "" {
		d.Note("No price is known for the instance type %s; set nodes.NAME.price.", instance)
	}
	err = d.nodes.Add(string(m.Name), t)
	d.fail(err)
	if err == nil {
		d.nodes.LabelLast(own)
	}
}

// noteSharing says when what a node offers is not whole GPUs.
func (d *dump) noteSharing(m *metadata, all amounts) {
	const gpu = "nvidia.com/gpu"
	product := m.label(gpu + ".product")
	if m.label("nvidia.com/mig.strategy") == "mixed" && m.label(gpu+".count") == "0" {
		delete(all, gpu) // left over from before the GPUs were divided
	}
	replicas, _ := parse.Count(m.label(gpu + ".replicas")) // 0 if it is absent
	if all.has(gpu) && (replicas > 1 || strings.HasSuffix(product, "-SHARED")) {
		d.Note("Some nodes share each GPU by time-slicing or MPS. " +
			"Each replica that they offer counts as a GPU, as it does for the scheduler, " +
			"and jobs do not slow one another.")
	}
	if all.has(gpu) && strings.Contains(product, "-MIG-") {
		d.Note("Some nodes offer MIG slices as GPUs, so each slice counts as one.")
	}
	for name := range all {
		if all.has(name) && (strings.HasPrefix(name, "nvidia.com/mig-") || name == gpu+".shared") {
			d.Note("MIG slices and shared GPUs that have resource names of their own are scheduled, " +
				"but are not in the figures for GPUs.")
		}
	}
}

// labelsOf returns the labels that nodes can have in common, taints included, and those that are its own.
func labelsOf(o *object) (common, own map[string]string) {
	common = map[string]string{}
	for key, value := range o.Metadata.Labels {
		endsKey := func(end string) bool { return strings.HasSuffix(key, end) }
		isName := value == o.Metadata.Name
		isSerial := slices.ContainsFunc([]string{"node-id", "instance-id", "timestamp"}, endsKey)
		switch {
		case key == model.Hostname && isName: // which goes without saying
		case key == model.Hostname || isName || isSerial:
			if own == nil {
				own = map[string]string{}
			}
			own[key] = string(value)
		default:
			common[key] = string(value)
		}
	}
	taints := map[string][]string{}
	for _, t := range o.Spec.Taints {
		label := model.Taints
		if t.Effect == "PreferNoSchedule" {
			label = model.SoftTaints
		}
		taints[label] = append(taints[label], string(t.Key+"="+t.Value+":"+t.Effect))
	}
	for label, list := range taints {
		slices.Sort(list)
		common[label] = strings.Join(list, ",")
	}
	return common, own
}
