package ray

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

const (
	// taskMemory is the share of RAM that Ray offers to tasks. The rest is its
	// object store.
	taskMemory       = 0.7
	acceleratorLabel = "ray.io/accelerator-type"
	neuronCores      = "neuron_cores"
	neuronType       = "accelerator_type:aws-neuron-core"
)

// machine is what a node_config rents.
type machine struct {
	price.Machine
	name    string
	listed  bool // its size is known
	spot    bool
	price   *model.Price
	tpuHead string
}

func (r *clusterReader) find(m *machine) {
	m.Machine = r.prices.Lookup(r.cloud, m.name)
	m.listed = m.CPUs > 0
	m.price = m.Price(m.spot)
}

func (r *clusterReader) machine(config yamldoc.Value) (m machine) {
	is := func(v yamldoc.Value, word string) bool { return strings.EqualFold(r.Text(v), word) }
	switch r.cloud {
	case "aws":
		m.name = r.Text(config.Get("InstanceType"))
		m.spot = is(config.Get("InstanceMarketOptions", "MarketType"), "spot")
		r.find(&m)
	case "azure":
		arm := config.Get("azure_arm_parameters")
		m.name, m.spot = r.Text(arm.Get("vmSize")), is(arm.Get("priority"), "spot")
		r.find(&m)
	case "gcp":
		options := []yamldoc.Value{config.Get("scheduling"), config.Get("schedulingConfig")}
		if options[0].IsList() {
			options = r.List(options[0])
		}
		for _, o := range options {
			m.spot = m.spot || is(o.Get("preemptible"), "true") || is(o.Get("provisioningModel"), "spot")
		}
		name, tpu := r.Text(config.Get("machineType")), config.Get("acceleratorConfig")
		switch {
		case name != "":
			m.name = path.Base(name)
			r.find(&m)
			r.attachGPUs(&m, config.Get("guestAccelerators"))
		case r.Text(config.Get("acceleratorType")) != "":
			m.name = r.Text(config.Get("acceleratorType"))
			m.tpuHead = "TPU-" + m.name + "-head"
		case tpu.Exists():
			m.name = strings.Replace(strings.ToLower(r.Text(tpu.Get("type"))), "v5lite_pod", "v5litepod", 1)
			m.tpuHead = tpuHead(m.name, r.chips(tpu.Get("topology")))
		}
	}
	return m
}

// attachGPUs adds GCP's guest accelerators to a machine that has none built in.
func (r *clusterReader) attachGPUs(m *machine, accelerators yamldoc.Value) {
	if m.GPUs > 0 {
		return
	}
	for _, a := range r.List(accelerators) {
		name := path.Base(r.Text(a.Get("acceleratorType")))
		count := min(yamldoc.Read(r, a.Get("acceleratorCount"), parse.Count, 1), input.MaxGPUsPerNode+1)
		card := r.prices.Lookup(r.cloud, name)
		m.GPUs, m.GPUModel = m.GPUs+count, card.GPUModel
		m.name += " with " + name
		m.price = m.price.Add(card.Price(m.spot), count)
	}
}

// detected returns the resources that Ray finds on the machine once it runs.
func (m *machine) detected() amounts {
	a := amounts{}
	if m.listed {
		a[cpu], a[memory] = int64(m.CPUs), int64(float64(m.Memory)*taskMemory)
	}
	if m.GPUs > 0 {
		a[gpu] = int64(m.GPUs)
	}
	if chip, _, _ := strings.Cut(m.GPUModel, "-"); chip != "" {
		a["accelerator_type:"+chip] = 1
	}
	if m.NeuronCores > 0 {
		a[neuronCores], a[neuronType] = int64(m.NeuronCores), 1
	}
	return a
}

// equip gives a type its resources and price. What the user wrote wins, key by
// key. Only on AWS does the autoscaler look up the rest; elsewhere it knows just
// what was written, though a running node has all that Ray detects on it.
func (r *clusterReader) equip(t *model.NodeType, config, resources yamldoc.Value) {
	m, written := r.machine(config), amounts{}
	for _, f := range r.Fields(resources) {
		written[f.Key] = yamldoc.Read(r, f.Value, wholeNumber, 0)
		for _, name := range []string{cpu, gpu, memory} {
			if f.Key != name && strings.EqualFold(f.Key, name) {
				r.Note("Ray takes %s of %s for a custom resource; its own is spelt %s.", f.Key, t.Name, name)
			}
		}
	}
	if m.tpuHead != "" {
		written[m.tpuHead] = 1
		r.Note("%s is a TPU slice, modelled as one node with the resources that it declares.", t.Name)
	}
	live, declared := m.detected(), amounts{}
	if r.cloud == "aws" {
		declared = m.detected()
		if t.Head {
			delete(declared, memory)
		}
		// Ray's own table of Neuron machines has only these two chips.
		if m.Accelerator != "trainium" && m.Accelerator != "inferentia2" {
			delete(declared, neuronCores)
			delete(declared, neuronType)
		}
	}
	maps.Copy(live, written)
	maps.Copy(declared, written)

	t.Resources = r.resources(resources, live)
	t.Spot, t.Price = m.spot, m.price
	if _, known := live[memory]; !known {
		t.Resources.Memory = model.Unlimited
	}
	if t.Resources.Memory == model.Unlimited || !maps.Equal(live, declared) {
		t.Declared = new(r.resources(resources, declared))
	}
	if t.Resources.GPU > 0 {
		t.GPUModel = cmp.Or(m.GPUModel, t.Labels[acceleratorLabel])
		for _, n := range t.Resources.Named {
			if chip, ok := strings.CutPrefix(n.Name, "accelerator_type:"); ok {
				t.GPUModel = cmp.Or(t.GPUModel, chip)
			}
		}
	}

	if _, known := live[cpu]; !known && r.cloud == "aws" {
		r.Fail(resources.Errorf("the size of instance type %s is not in the built-in list", parse.Quote(m.name)).
			Fix("state it, as in `resources: {CPU: 8, GPU: 1}`, or give a table of types with --set prices=FILE"))
	}
	r.warnAbout(t, &m, written)
}

func (r *clusterReader) warnAbout(t *model.NodeType, m *machine, written amounts) {
	if t.Max > 0 && t.Declared != nil && t.Declared.String() == "nothing" {
		r.Note("%s declares no resources and Ray fills in none on %s, so no demand ever launches it; "+
			"only min_workers does.", t.Name, r.cloud)
	} else if t.Max > 0 && t.Declared != nil && t.Declared.GPU == 0 && t.Resources.GPU > 0 {
		r.Note("%s has GPUs but does not declare them, so GPU work never launches it.", t.Name)
	}
	if m.listed && (written[cpu] > int64(m.CPUs) || written[gpu] > int64(m.GPUs)) {
		r.Note("%s declares more than the %s and %s of %s. Ray believes the file, and so does this run.",
			t.Name, plural.Of(m.CPUs, "CPU"), plural.Of(m.GPUs, "GPU"), m.name)
	}
	region := cmp.Or(r.Text(r.top.Get("provider", "region")), r.Text(r.top.Get("provider", "location")))
	switch {
	case providerDefaults[r.cloud] == "":
		r.Note("There are no built-in prices for provider %s. Set nodes.NAME.price, in dollars an hour.",
			parse.Quote(r.cloud))
	case t.Price == nil:
		r.Note("The price of %s (%s) is unknown. Set nodes.%s.price, in dollars an hour.",
			t.Name, cmp.Or(m.name, "no machine type"), t.Name)
	case region != "" && region != m.Region && t.Price.Source != "":
		r.Note("Built-in prices are those of %s, not %s. Set nodes.NAME.price to use your own.", m.Region, region)
	}
}
