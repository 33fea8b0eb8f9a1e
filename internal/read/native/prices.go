package native

import (
	"cmp"
	"regexp"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/table"
)

// maxPrices bounds the rows of a table. It is four times those of the built-in list.
const maxPrices = 10_000

// priceTable also takes the columns of the built-in list, so that an edited copy of that can be given.
var priceTable = &table.Layout{
	Format: "rehearse-prices-csv", Cluster: true,
	Required: []string{"instance_type|name", "price|on_demand_usd_hour"},
	Optional: []string{"spot_price|spot_usd_hour", "cpu|cpus|vcpus", "memory_gib|memory", "gpu|gpus", "gpu_model"},
}

// Prices reads a table of instance types. An empty cell keeps what the built-in list has.
// The notes say what was not read.
func Prices(path string) (_ price.List, notes []string, _ error) {
	list := price.List{}
	otherwise := input.Errorf("this is not a table of prices").
		Fix("give it the columns instance_type and price, in dollars an hour")
	err := table.With(path, priceTable, otherwise, func(t *table.Table) error {
		if err := checkHourly(t); err != nil {
			return err
		}
		for t.Next() {
			name := t.Column("instance_type")
			switch {
			case t.Blank(name):
				t.Fail(name, input.Errorf("the instance type has no name"))
			case list.Has(t.Raw(name)):
				t.Fail(name, input.Errorf("%s is listed twice", parse.Quote(t.Raw(name))).
					Fix("keep the row of one region"))
			case len(list) == maxPrices:
				t.Fail(table.Whole, input.Errorf("there are more instance types than the limit of %d", maxPrices).
					Fix("keep those that the cluster can use"))
			default:
				list.Add(pricedMachine(t, t.Text(name)))
			}
		}
		noteIgnored(t, priceTable.Optional)
		notes = t.Notes
		return t.Err()
	})
	return list, notes, err
}

// notHourly matches a title such as "price (USD/month)".
var notHourly = regexp.MustCompile(`(?i)[(\[].*\b(cent|sec|second|min|minute|day|week|mo|month|yr|year)(s|ly)?\b`)

func checkHourly(t *table.Table) error {
	for _, c := range t.Columns("price", "spot_price") {
		if notHourly.MatchString(c.Title()) {
			return input.Errorf("the title gives another unit than dollars an hour").At(t.Name(), 0).In(c.Title()).
				Fix("convert the column, and rename it")
		}
	}
	return nil
}

func pricedMachine(t *table.Table, name string) price.Machine {
	m := price.Find(name)
	m.Name = cmp.Or(m.Name, name)
	if c := t.Column("price"); !t.Blank(c) {
		m.SetPrice(false, table.Value(t, c, hourlyPrice))
	}
	if c := t.Column("spot_price"); !t.Blank(c) {
		m.SetPrice(true, table.Value(t, c, hourlyPrice))
	}
	m.CPUs = table.Optional(t, t.Column("cpu"), wholeCPUs, m.CPUs)
	m.GPUs = table.Optional(t, t.Column("gpu"), wholeGPUs, m.GPUs)
	m.Memory = cmp.Or(t.Bytes(t.Column("memory_gib"), model.GiB), m.Memory)
	if c := t.Column("gpu_model"); !t.Blank(c) {
		m.GPUModel = t.Text(c)
	}
	if m.CPUs > 0 && m.Memory == 0 {
		t.Fail(t.Column("cpu"), input.Errorf("%s has CPUs but no memory", parse.Quote(name)).
			Fix("give its memory_gib too"))
	}
	return m
}

// hourlyPrice refuses 0, which lists of prices write where they know none.
func hourlyPrice(s string) (model.Dollars, error) {
	perHour, err := dollars(s, "one node and hour")
	if err == nil && perHour == 0 {
		err = input.Errorf("the price is 0").Fix("leave the cell empty; for a free node, set nodes.NAME.price=0")
	}
	return perHour, err
}

func wholeCPUs(s string) (int, error) {
	if _, err := parse.Amount(s); err != nil {
		return 0, err
	}
	return parse.Count(s)
}

func wholeGPUs(s string) (int, error) {
	gpus, err := parse.Amount(s)
	return int(gpus / model.One), cmp.Or(err, collect.CheckNodeGPU(gpus))
}
