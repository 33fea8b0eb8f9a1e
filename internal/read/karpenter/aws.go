package karpenter

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/price"
)

// This file describes the built-in machines as Karpenter's provider for AWS does.

// The prefixes of the labels that describe a machine, under Karpenter and under EKS Auto Mode.
const (
	awsPrefix      = "karpenter.k8s.aws/instance-"
	autoModePrefix = "eks.amazonaws.com/instance-"
)

const (
	archLabel = "kubernetes.io/arch"
	osLabel   = "kubernetes.io/os"
)

// usualPods is the kubelet's own limit.
const usualPods = 110

// familyParts finds the category and the generation, as g and 4 in g4dn.
var familyParts = regexp.MustCompile(`^([a-z]+)(?:-[0-9]+tb)?([0-9]+)`)

// awsName tells the names of its machines from those of other clouds.
var awsName = regexp.MustCompile(`^[a-z0-9-]+\.[a-z0-9-]+$`)

// xenFamilies are those from before the Nitro hypervisor.
var xenFamilies = strings.Fields("c1 c3 c4 d2 f1 g2 g3 g3s h1 i2 i3 m1 m2 m3 m4 p2 p3 r3 r4 t1 t2 x1 x1e")

func (c *nodeClass) instanceTypes(own price.List) (types []InstanceType) {
	machines := price.All("aws")
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if price.Find(name).Name == "" && awsName.MatchString(name) {
			machines = append(machines, own[name])
		}
	}
	for _, m := range machines {
		m = own.Find(m.Name)
		if m.CPUs == 0 {
			continue
		}
		t := InstanceType{Name: m.Name, Labels: awsLabels(&m), GPUModel: m.GPUModel}
		t.Capacity, t.Allocatable = c.sizes(&m)
		for _, spot := range []bool{false, true} {
			if p := m.Price(spot); p != nil {
				t.Offerings = append(t.Offerings, Offering{Spot: spot, Price: p})
			}
		}
		types = append(types, t)
	}
	return types
}

func awsLabels(m *price.Machine) map[string]string {
	labels := map[string]string{archLabel: cmp.Or(m.Arch, "amd64")}
	put := func(name, value string) {
		if value != "" && value != "0" {
			labels[awsPrefix+name] = strings.ToLower(strings.ReplaceAll(value, " ", "-"))
		}
	}
	family, size, _ := strings.Cut(m.Name, ".")
	put("family", family)
	put("size", size)
	if parts := familyParts.FindStringSubmatch(family); parts != nil {
		put("category", parts[1])
		put("generation", parts[2])
	}
	switch {
	case strings.Contains(size, "metal"):
		labels[awsPrefix+"hypervisor"] = ""
	case slices.Contains(xenFamilies, family):
		put("hypervisor", "xen")
	default:
		put("hypervisor", "nitro")
	}
	put("capability-flex", strconv.FormatBool(strings.Contains(family, "-flex")))
	put("cpu", strconv.Itoa(m.CPUs))
	put("cpu-manufacturer", m.CPUMaker)
	put("memory", strconv.Itoa(int(m.Memory/model.MiB)))
	put("local-nvme", strconv.Itoa(m.LocalNVMeGB))
	put("gpu-name", m.GPUModel)
	put("gpu-manufacturer", m.GPUMaker)
	put("gpu-count", strconv.Itoa(m.GPUs))
	put("gpu-memory", strconv.Itoa(int(m.GPUMemory/model.MiB)))
	put("accelerator-name", m.Accelerator)
	put("accelerator-count", strconv.Itoa(m.Accelerators))
	if m.NeuronCores > 0 {
		put("accelerator-manufacturer", "aws")
	}
	return labels
}

// sizes returns what a machine reports that it has, and what the kubelet leaves of that for pods.
func (c *nodeClass) sizes(m *price.Machine) (capacity, allocatable model.Resources) {
	slots := cmp.Or(m.PodSlots, usualPods)
	pods := cmp.Or(c.maxPods, slots)
	if c.kind == autoModeClass {
		pods = min(pods, usualPods)
	}
	if c.family == "bottlerocket" {
		slots = pods
	} else if c.podsPerCore > 0 {
		pods = min(pods, c.podsPerCore*m.CPUs)
	}
	disk := c.disk
	if c.localDisks && m.LocalNVMeGB > 0 {
		disk = model.Bytes(m.LocalNVMeGB) * 1e9
	}
	count := func(n int) model.Amount { return model.Amount(n) * model.One }
	capacity = model.Resources{CPU: count(m.CPUs), Memory: visibleMemory(m), GPU: count(m.GPUs)}
	capacity = capacity.WithNamed(model.Pods, count(pods)).WithNamed(model.Disk, DiskAmount(disk))
	if m.NeuronCores > 0 {
		capacity = capacity.WithNamed("aws.amazon.com/neuron", count(m.Accelerators))
		capacity = capacity.WithNamed("aws.amazon.com/neuroncore", count(m.NeuronCores))
	}
	kept := model.Resources{Memory: cmp.Or(c.memoryThreshold, &threshold{size: 100 * model.MiB}).of(capacity.Memory)}
	kept = kept.WithNamed(model.Disk, DiskAmount(cmp.Or(c.diskThreshold, &threshold{share: 0.1}).of(disk)))
	return capacity, less(less(less(capacity, kept), c.systemReserved), c.reserve(m.CPUs, slots))
}

// visibleMemory is what Karpenter expects the hypervisor and the kernel to leave.
func visibleMemory(m *price.Machine) model.Bytes {
	const overhead = 0.075
	mebibytes := m.Memory / model.MiB
	if m.Arch == "arm64" {
		mebibytes -= 64
	}
	return (mebibytes - model.Bytes(math.Ceil(float64(mebibytes)*overhead))) * model.MiB
}

// reserve returns what the kubelet keeps for itself on a machine with so many cores and slots for pods.
func (k *kubelet) reserve(cores, slots int) model.Resources {
	r := k.kubeReserved
	if !k.replaces["cpu"] {
		millis := 60 + 10*min(cores-1, 1) + 5*min(max(cores-2, 0), 2) + max(cores-4, 0)*5/2
		r.CPU = model.Amount(millis) * model.One / 1000
	}
	if !k.replaces["memory"] {
		r.Memory = model.Bytes(255+11*slots) * model.MiB
	}
	if !k.replaces[ephemeralStorage] {
		r = r.WithNamed(model.Disk, model.One)
	}
	return r
}
