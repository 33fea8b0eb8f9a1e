package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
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

const gpuMemoryLabel = "nvidia.com/gpu.memory" // in MiB

// leavingTaints mark a node that is on its way out, or in.
var leavingTaints = []text{
	"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"karpenter.sh/disrupted", "karpenter.sh/disruption",
}

// node is one life of a node. A time of 0 is unknown, or has not come.
type node struct {
	*tracked
	shape *nodeShape // nil if it was never seen usable
	// seen is when it was last known to be usable, and closed is when a watch saw that end.
	created, seen, closed model.Time
	listedClosed          bool       // a dump has it as unusable in its latest state
	left                  model.Time // set by findDepartures
}

// nodeShape is a node as it was while it worked.
type nodeShape struct {
	model.NodeType // named by its instance type, and with no price
	own            map[string]string
	gpuMemory      int // MiB, or 0
	leaving        bool
}

func (d *dump) addNode(s state) {
	o := s.object
	if s.node == nil {
		s.node = &node{tracked: s.tracked, created: stampOrZero(o.Metadata.CreationTimestamp)}
		d.nodes = append(d.nodes, s.node)
	}
	n := s.node
	if len(d.nodes) > input.MaxNodes {
		d.fail(collect.TooManyNodes())
	}
	hasReadiness := slices.ContainsFunc(o.Status.Conditions, func(c condition) bool { return c.Type == "Ready" })
	cordoned, _ := parse.Bool(string(o.Spec.Unschedulable))
	if cordoned || hasReadiness && o.condition("Ready") == "" {
		switch {
		case !s.latest:
		case d.listing != nil:
			n.listedClosed = true
		default:
			n.closed = cmp.Or(n.closed, s.at)
		}
		return
	}
	if s.latest {
		n.closed, n.listedClosed = 0, false
	}
	n.seen = max(n.seen, s.at)
	if d.listing != nil {
		d.listing.nodes = append(d.listing.nodes, n)
	}
	shape := d.shapeOf(o)
	if n.shape == nil || shape.replaces(n.shape, s.latest) {
		n.shape = shape
	}
}

// replaces passes over the states of a node that is starting or shutting down, when it is tainted or shows no GPUs.
func (s *nodeShape) replaces(other *nodeShape, isNewer bool) bool {
	hasGPUs := s.Resources.GPU > 0
	switch {
	case hasGPUs != (other.Resources.GPU > 0):
		return hasGPUs
	case s.leaving != other.leaving:
		return other.leaving
	}
	return isNewer
}

func (d *dump) shapeOf(o *object) *nodeShape {
	m := &o.Metadata
	has := o.Status.Allocatable
	if has == nil {
		has = o.Status.Capacity
	}
	if has == nil {
		d.fail(input.Errorf("the node has no status.allocatable"))
	}
	if m.Name == "" {
		d.fail(input.Errorf("the node has no name"))
	}
	all := d.amounts(has)
	d.noteSharing(m, all)
	resources, _, err := all.resources()
	d.fail(cmp.Or(err, collect.CheckNodeGPU(resources.GPU)))
	s := &nodeShape{gpuMemory: mebibytes(m.label(gpuMemoryLabel))}
	s.Name = m.label("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
	s.Resources, s.GPUModel = resources, m.label(gpuModelLabels...)
	s.Labels, s.own = labelsOf(o)
	// Nodes of one type differ by a few KiB, which should not part them.
	s.Resources.Memory -= s.Resources.Memory % model.MiB
	s.Spot = strings.EqualFold(m.label(marketLabels...), "spot") ||
		m.label("cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible") == "true"
	s.leaving = slices.ContainsFunc(o.Spec.Taints, func(t taint) bool { return slices.Contains(leavingTaints, t.Key) })
	return s
}

// nodeType adds the GPUs that DRA offers, which may be those that a device plugin offers too, and the price.
func (d *dump) nodeType(s *nodeShape, dra offer) model.NodeType {
	t, machine := s.NodeType, d.prices.Find(s.Name)
	t.Resources.GPU = max(t.Resources.GPU, model.Amount(len(dra.gpus))*model.One)
	t.GPUModel = ""
	if t.Resources.GPU > 0 {
		t.GPUModel = cmp.Or(s.GPUModel, dra.product, machine.GPUModel)
	}
	if t.Resources.GPU == 0 || machine.GPUs > 0 { // an attached GPU costs extra
		t.Price = machine.Price(t.Spot)
	}
	if t.Price == nil && s.Name != "" {
		d.Note("No price is known for the instance type %s; set nodes.NAME.price.", s.Name)
	}
	return t
}

// cluster returns nil if there is no usable node. Of nodes that had one name in turn, the last gives the type.
func (d *dump) cluster() (*model.Cluster, error) {
	var names []string
	byName, unusable := map[string][]*node{}, 0
	for _, n := range d.nodes {
		name := string(n.name)
		if n.shape == nil {
			unusable++
			continue
		}
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], n)
	}
	var nodes collect.Nodes
	offers := d.devices.byNode()
	for _, name := range names {
		namesakes := byName[name]
		slices.SortStableFunc(namesakes, byAge)
		last := namesakes[len(namesakes)-1]
		if err := nodes.Add(name, d.nodeType(last.shape, offers[last.name])); err != nil {
			return nil, input.From(err).In("Node " + name)
		}
		nodes.LabelLast(last.shape.own)
		nodes.DateLast(last.created)
	}
	d.NoteCount("Nodes that are cordoned or not ready are left out: %d.", unusable)
	if len(names) == 0 {
		return nil, nil
	}
	c := &model.Cluster{Types: nodes.Types()}
	if d.followsNodes() {
		d.addStays(c, byName)
	}
	return c, nil
}

func byAge(a, b *node) int {
	return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.seen, b.seen))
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
	if physical := hamiGPUs(m); physical > 0 && all.has(gpu) {
		d.Note("Under HAMi, a node's %s: %v stands for physical GPUs (%d) that pods share. "+
			"Each part counts as a GPU here, and jobs do not slow one another.", gpu, new(all[gpu]), physical)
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
