// Package price is the built-in, dated list of cloud machines: their sizes and
// what they cost. docs/autoscaling.md credits its sources.
package price

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/rehearse/rehearse/internal/model"
)

//go:embed instance_types.csv
var table string

// Machine is an instance type, or one GPU that can be attached to an instance.
type Machine struct {
	Region   string // the one region of its cloud that the list covers
	CPUs     int
	Memory   model.Bytes
	GPUs     int
	GPUModel string

	onDemand, spot *model.Price
}

// Price returns the machine's on-demand or spot price, or nil if it is unknown.
func (m Machine) Price(spot bool) *model.Price {
	p, other := m.onDemand, m.spot
	if spot {
		p, other = other, p
	}
	if p == nil {
		return nil
	}
	both := *p
	both.OtherMarket = other
	return &both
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

type key struct{ cloud, name string }

// machines panics if the embedded table is damaged, which any test would show.
var machines = sync.OnceValue(func() map[key]Machine {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		panic(err)
	}
	column := map[string]int{}
	for i, name := range rows[0] {
		column[name] = i
	}
	all := map[key]Machine{}
	for _, row := range rows[1:] {
		cell := func(name string) string { return row[column[name]] }
		number := func(name string) float64 {
			n, err := strconv.ParseFloat(cell(name), 64)
			if err != nil && cell(name) != "" {
				panic(err)
			}
			return n
		}
		price := func(market, prefix string) *model.Price {
			if cell(prefix+"_usd_hour") == "" {
				return nil
			}
			return &model.Price{
				PerHour:   model.Dollars(number(prefix + "_usd_hour")),
				Source:    fmt.Sprintf("%s %s %s, %s", cell("cloud"), cell("region"), market, cell(prefix+"_date")),
				Estimated: market == "spot" && cell("spot_basis") == "estimated",
			}
		}
		all[key{cell("cloud"), strings.ToLower(cell("instance_type"))}] = Machine{
			Region: cell("region"), CPUs: int(number("vcpus")), GPUs: int(number("gpus")), GPUModel: cell("gpu_model"),
			Memory:   model.Bytes(number("memory_gib") * float64(model.GiB)),
			onDemand: price("on-demand", "on_demand"), spot: price("spot", "spot"),
		}
	}
	return all
})
