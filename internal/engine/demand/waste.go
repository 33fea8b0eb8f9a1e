package demand

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Waste is the fragmentation measure of Weng et al. (FGD, USENIX ATC 2023): the
// free GPU on a node that the next bundle, drawn from the commonest 95% of the
// workload, could not use.
//
// The paper sums over classes. Here the sum is turned inside out: each GPU's
// free share is weighted by the bundles that could use it, read from tables, so
// the cost does not depend on the number of classes. It is also in integers, so
// a placement that changes nothing scores exactly nothing.
type Waste struct {
	tables []*Table // by Group.ID
}

// Table is Waste for one group of nodes.
type Table struct {
	// Bundles is the weight of all classes, usable here or not.
	Bundles int64
	cpus    []model.Amount // the distinct CPU requests, rising
	rows    []Row          // by how many of cpus are met
	metAt   [256]int32     // how many are below each small whole number of CPUs
}

// Row is a Table at one level of free CPU.
type Row struct {
	step    *shareSteps
	byShare []int64 // bundles that fit a GPU, by how many distinct shares it meets
	byWhole []int64 // bundles that could use a whole GPU, by how many are free
}

// shareSteps maps a free share to the number of distinct requests that it meets.
type shareSteps [model.One + 1]uint16

// NewWaste builds the tables for every group of the cluster.
func NewWaste(c *cluster.Cluster, mix Mix) *Waste {
	const coverage = 95
	mix = mix.Commonest(coverage)
	step := new(shareSteps)
	for _, class := range mix {
		if class.Need.Share > 0 {
			step[class.Need.Share] = 1
		}
	}
	for free := 1; free < len(step); free++ {
		step[free] += step[free-1]
	}
	w := &Waste{}
	for _, g := range c.Groups {
		w.tables = append(w.tables, newTable(g, mix.For(g), step))
	}
	return w
}

func newTable(g *cluster.Group, mix Mix, step *shareSteps) *Table {
	t := &Table{}
	for _, class := range mix {
		t.Bundles += class.Bundles
	}
	mix = slices.DeleteFunc(mix, func(c Class) bool {
		return c.Need.GPU == 0 || !c.Need.Allowed[g.ID] || c.Need.Whole > g.GPUs
	})
	slices.SortStableFunc(mix, func(a, b Class) int { return int(a.Need.CPU - b.Need.CPU) })
	row := Row{step, make([]int64, step[model.One]+1), make([]int64, g.GPUs+1)}
	t.rows = []Row{row}
	for i, class := range mix {
		if i == 0 || class.Need.CPU != mix[i-1].Need.CPU {
			row = Row{step, slices.Clone(row.byShare), slices.Clone(row.byWhole)}
			t.cpus, t.rows = append(t.cpus, class.Need.CPU), append(t.rows, row)
		}
		for free := max(class.Need.Whole, 1); free <= g.GPUs; free++ {
			row.byWhole[free] += class.Bundles
		}
		if class.Need.Share > 0 {
			for s := int(step[class.Need.Share]); s < len(row.byShare); s++ {
				row.byShare[s] += class.Bundles
			}
		}
	}
	for whole := range t.metAt {
		met, _ := slices.BinarySearch(t.cpus, model.Amount(whole)*model.One)
		t.metAt[whole] = int32(met)
	}
	return t
}

// Table returns the table of a group.
func (w *Waste) Table(g *cluster.Group) *Table { return w.tables[g.ID] }

// Of returns the node's waste, in GPUs.
func (w *Waste) Of(n *cluster.Node) float64 {
	t := w.tables[n.Group.ID]
	if n.GPU == 0 || t.Bundles == 0 {
		return n.GPU.Float()
	}
	return float64(int64(n.GPU)*t.Bundles-t.Row(n.CPU).Usable(&n.Room)) / float64(t.Bundles*int64(model.One))
}

// Row returns the table's row for an amount of free CPU.
func (t *Table) Row(cpu model.Amount) *Row {
	if n := len(t.cpus); n == 0 || t.cpus[n-1] <= cpu { // the usual case
		return &t.rows[n]
	}
	met := t.metAt[min(max(0, cpu)/model.One, model.Amount(len(t.metAt)-1))]
	for t.cpus[met] <= cpu {
		met++
	}
	return &t.rows[met]
}

// Usable returns the free GPU times the bundles that could use it.
func (r *Row) Usable(room *cluster.Room) int64 { return r.Whole(room.Whole) + r.Slivers(room) }

// Slivers is the part of Usable that is on shared GPUs.
func (r *Row) Slivers(room *cluster.Room) int64 {
	var sum int64
	for _, free := range room.Shared {
		if free < model.One {
			sum += r.Sliver(free)
		}
	}
	return sum
}

// Sliver is the part of Usable that one shared GPU gives.
func (r *Row) Sliver(free model.Amount) int64 { return int64(free) * r.byShare[r.step[free]] }

// Whole is the part of Usable that this many wholly free GPUs give.
func (r *Row) Whole(gpus int32) int64 { return int64(gpus) * int64(model.One) * r.byWhole[gpus] }
