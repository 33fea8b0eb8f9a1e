// Package price is the built-in, dated list of cloud machines: their sizes and
// what they cost. docs/reference/cost.md credits its sources.
package price

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rehearse/rehearse/internal/model"
)

//go:embed instance_types.csv
var table string

// Machine is an instance type, or one GPU that can be attached to an instance.
type Machine struct {
	Name     string // as its cloud spells it
	Cloud    string // aws, gcp or azure
	Region   string // the one region of its cloud that the list covers
	CPUs     int
	Memory   model.Bytes
	GPUs     int
	GPUModel string

	// The rest is known only on AWS, and is zero where the source does not give it.
	Arch         string // amd64 or arm64
	CPUMaker     string // such as intel, amd or aws
	PodSlots     int    // the pods that its network interfaces allow under EKS
	LocalNVMeGB  int
	GPUMaker     string      // nvidia or amd
	GPUMemory    model.Bytes // of one GPU
	Accelerator  string      // a chip that is no GPU, such as inferentia2
	Accelerators int
	NeuronCores  int

	onDemand, spot *model.Price
}

// Price returns the machine's on-demand or spot price, or nil if it is unknown.
func (m Machine) Price(spot bool) *model.Price {
	p, other := m.billed(m.onDemand), m.billed(m.spot)
	if spot {
		p, other = other, p
	}
	if p != nil {
		p.OtherMarket = other
	}
	return p
}

// billed returns a copy of a price, with the minimum of the machine's cloud.
func (m Machine) billed(p *model.Price) *model.Price {
	if p == nil {
		return nil
	}
	own := *p
	if m.Cloud == "aws" || m.Cloud == "gcp" {
		own.Minimum = model.Minute
	}
	return &own
}

// Lookup finds a machine by its cloud (aws, gcp or azure) and its name there,
// ignoring case.
func Lookup(cloud, name string) (Machine, bool) {
	m, ok := machines()[key{cloud, strings.ToLower(name)}]
	return m, ok
}

// Find is Lookup for a name from any cloud, since no two share one. It gives the zero Machine if there is none.
func Find(name string) Machine {
	all, name := machines(), strings.ToLower(name)
	return cmp.Or(all[key{"aws", name}], all[key{"gcp", name}], all[key{"azure", name}])
}

// All returns the machines of a cloud, in order of name. Some have no price.
func All(cloud string) (all []Machine) {
	for k, m := range machines() {
		if k.cloud == cloud {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b Machine) int { return strings.Compare(a.Name, b.Name) })
	return all
}

type key struct{ cloud, name string }

// machines panics if the embedded table is damaged, which any test would show.
var machines = sync.OnceValue(func() map[key]Machine {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		panic(err)
	}
	columns := map[string]int{}
	for i, name := range rows[0] {
		columns[name] = i
	}
	all := make(map[key]Machine, len(rows))
	for _, cells := range rows[1:] {
		m := row{columns, cells}.machine()
		all[key{m.Cloud, strings.ToLower(m.Name)}] = m
	}
	return all
})

// row is one line of the embedded table.
type row struct {
	columns map[string]int
	cells   []string
}

func (r row) text(column string) string { return r.cells[r.columns[column]] }

// number gives 0 for an empty cell.
func (r row) number(column string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(r.text(column), "0"), 64)
	if err != nil {
		panic(err)
	}
	return n
}

func (r row) count(column string) int { return int(r.number(column)) }

func (r row) price(market, prefix string) *model.Price {
	if r.text(prefix+"_usd_hour") == "" {
		return nil
	}
	return &model.Price{
		PerHour:   model.Dollars(r.number(prefix + "_usd_hour")),
		Source:    fmt.Sprintf("%s %s %s, %s", r.text("cloud"), r.text("region"), market, r.text(prefix+"_date")),
		Estimated: market == "spot" && r.text("spot_basis") == "estimated",
	}
}

func (r row) machine() Machine {
	return Machine{
		Name: r.text("instance_type"), Cloud: r.text("cloud"), Region: r.text("region"),
		CPUs: r.count("vcpus"), Memory: model.Bytes(r.number("memory_gib") * float64(model.GiB)),
		GPUs: r.count("gpus"), GPUModel: r.text("gpu_model"),
		Arch: r.text("arch"), CPUMaker: r.text("cpu_maker"),
		PodSlots: r.count("pod_slots"), LocalNVMeGB: r.count("local_nvme_gb"),
		GPUMaker: r.text("gpu_maker"), GPUMemory: model.Bytes(r.count("gpu_memory_mib")) * model.MiB,
		Accelerator: r.text("accelerator_model"), Accelerators: r.count("accelerators"),
		NeuronCores: r.count("neuron_cores"),
		onDemand:    r.price("on-demand", "on_demand"), spot: r.price("spot", "spot"),
	}
}
