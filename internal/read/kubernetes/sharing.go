package kubernetes

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// This file counts the GPUs that a pod asks for outside its resources.

// otherGPUs is what a pod asks of KAI and of DRA.
type otherGPUs struct {
	memory  int // MiB of each GPU, or 0
	devices int // how many GPUs it has a share of, or 0 for one
	claims  []claimUse
}

func (d *dump) otherGPUs(m, template *metadata, spec *podSpec) (g otherGPUs) {
	if memory := template.label("gpu-memory"); memory != "" {
		g.memory = mebibytes(memory)
	}
	if devices := template.label("gpu-fraction-num-devices"); devices != "" {
		g.devices = d.deviceCount(text(devices))
	}
	for _, c := range spec.ResourceClaims {
		g.claims = append(g.claims, claimUse{claimRef: c, namespace: m.namespace()})
	}
	return g
}

// mebibytes reads a size of GPU memory, or gives 0, since others than KAI use the same label for other things.
func mebibytes(size string) int {
	n, err := strconv.ParseUint(size, 10, 30)
	if err != nil {
		return 0
	}
	return int(n)
}

func (d *dump) deviceCount(field text) int {
	n := value(d, cmp.Or(field, "1"), parse.Count)
	if n > input.MaxGPUsPerNode {
		d.fail(input.Errorf("%d devices are more than the limit of %d on a node", n, input.MaxGPUsPerNode).
			Fix("check the count"))
	}
	return min(n, input.MaxGPUsPerNode)
}

// gpuSizes is what is known of the nodes' GPUs.
type gpuSizes struct {
	memory      map[string]int // MiB of each GPU, by node
	leastMemory int            // or 0
	mostDevices int            // on one node, through DRA
}

func (d *dump) gpuSizes() gpuSizes {
	sizes := gpuSizes{memory: map[string]int{}}
	for _, n := range d.nodes {
		if n.shape == nil || n.shape.gpuMemory == 0 {
			continue
		}
		memory := n.shape.gpuMemory
		sizes.memory[string(n.name)] = memory
		sizes.leastMemory = min(cmp.Or(sizes.leastMemory, memory), memory)
	}
	for _, offer := range d.devices.byNode() {
		sizes.mostDevices = max(sizes.mostDevices, len(offer.gpus))
	}
	return sizes
}

// allGPUs returns a pod's GPUs, however it asks for them.
func (d *dump) allGPUs(p *pod, sizes gpuSizes) model.Amount {
	gpus := p.resources.GPU
	if p.gpus.memory > 0 && gpus == 0 {
		gpus = d.shareOfMemory(p.gpus.memory, cmp.Or(sizes.memory[p.node], sizes.leastMemory))
	}
	if p.gpus.devices > 1 && gpus <= model.One {
		gpus *= model.Amount(p.gpus.devices)
		d.Note("A pod with shares of several GPUs takes their sum, rounded up to whole GPUs if that is above one.")
	}
	for _, use := range p.gpus.claims {
		gpus += d.claimed(use, sizes.mostDevices)
	}
	if gpus > model.One {
		gpus = (gpus + model.One - 1) / model.One * model.One
	}
	return gpus
}

func (d *dump) shareOfMemory(asked, whole int) model.Amount {
	if whole == 0 {
		d.Note("Pods that ask for gpu-memory take a whole GPU, since no node has the label %s.", gpuMemoryLabel)
		return model.One
	}
	return min(max(1, model.One*model.Amount(asked)/model.Amount(whole)), model.One)
}

// hamiGPUs returns how many physical GPUs HAMi has registered on a node, in either of its spellings.
func hamiGPUs(m *metadata) int {
	register := m.label("hami.io/node-nvidia-register")
	var devices []struct{}
	if json.Unmarshal([]byte(register), &devices) == nil {
		return len(devices)
	}
	return len(strings.FieldsFunc(register, func(r rune) bool { return r == ':' }))
}
