package measure

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// cell is the jobs that are alike in every trait. Each job is put in one cell,
// and a group is a few cells, which is quicker than sorting jobs five ways.
type cell struct {
	trait
	waits, recorded []model.Time
	ran, gpuSeconds float64
}

type trait struct {
	owner *model.Owner
	size  int32 // see SizeClass
	group int32
}

// SizeClass is 0 for a share of a GPU, 1 for one, and then counts doublings. Jobs
// with no GPU are classed by their CPUs, below 0.
func SizeClass(r *model.Request) int32 {
	var cpu, gpu model.Amount
	for i := range r.Bundles {
		b := &r.Bundles[i]
		cpu, gpu = cpu+b.CPU*model.Amount(b.Count), gpu+b.GPU*model.Amount(b.Count)
	}
	doublings := func(a model.Amount) int32 { return int32(bits.Len64(uint64(max(0, a-1) / model.One))) }
	switch {
	case gpu == 0:
		return cpuClasses + doublings(cpu)
	case gpu < model.One:
		return 0
	}
	return 1 + doublings(gpu)
}

const cpuClasses = -100

// SizeName puts a SizeClass into words.
func SizeName(class int32) string {
	doublings, unit := class-1, "GPU"
	switch {
	case class == 0:
		return "part of a GPU"
	case class < 0:
		doublings, unit = class-cpuClasses, "CPU"
	}
	name := fmt.Sprintf("%d-%d %ss", 1<<doublings/2+1, 1<<doublings, unit)
	if doublings < 2 {
		name = []string{"1 " + unit, "2 " + unit + "s"}[doublings]
	}
	if class < 0 {
		name += ", no GPU"
	}
	return name
}

// sumGroups fills in the breakdowns.
func sumGroups(res *result.Result, nodeGroups []*cluster.Group) {
	d := res.Detail
	var cells []*cell
	index := map[trait]*cell{}
	for i := range d.Records {
		rec, spec := &d.Records[i], d.Spec(i)
		if !rec.HasWait(spec) {
			continue
		}
		key := trait{spec.Owner, SizeClass(spec.Request), rec.Group}
		c := index[key]
		if c == nil {
			c = &cell{trait: key}
			index[key], cells = c, append(cells, c)
		}
		c.waits = append(c.waits, rec.Wait)
		c.ran += rec.Ran.Seconds()
		c.gpuSeconds += rec.GPUSeconds
		if spec.ReallyRan() {
			c.recorded = append(c.recorded, spec.RecordedWait())
		}
	}
	res.Breakdowns = breakdowns(cells, nodeGroups)
}

// breakdowns returns one for each trait in which the cells differ.
func breakdowns(cells []*cell, nodeGroups []*cluster.Group) []result.Breakdown {
	all := []result.Breakdown{
		breakDown("queue", cells, func(c *cell) (string, int) { return c.owner.Queue, 0 }),
		breakDown("account", cells, func(c *cell) (string, int) { return c.owner.Account, 0 }),
		breakDown("user", cells, func(c *cell) (string, int) { return c.owner.User, 0 }),
		breakDown("size", cells, func(c *cell) (string, int) { return SizeName(c.size), int(c.size) }),
	}
	byModel := breakDown("gpu_model", cells, func(c *cell) (string, int) {
		if c.size < 0 {
			return "", 0
		}
		return nodeGroups[c.group].GPUModel, 0
	})
	// One model beside the jobs that have none is no difference between models.
	if g := byModel.Groups; len(g) != 2 || g[0].Name != "" && g[1].Name != "" {
		all = append(all, byModel)
	}
	return slices.DeleteFunc(all, func(b result.Breakdown) bool { return len(b.Groups) < 2 })
}

// breakDown groups the cells by name. It gives no figures if all are in one group.
func breakDown(by string, cells []*cell, of func(*cell) (name string, order int)) result.Breakdown {
	b := result.Breakdown{By: by}
	members, orders := map[string][]*cell{}, map[string]int{}
	for _, c := range cells {
		name, order := of(c)
		if members[name] == nil {
			b.Groups = append(b.Groups, result.Group{Name: name})
			orders[name] = order
		}
		members[name] = append(members[name], c)
	}
	if len(b.Groups) < 2 {
		return b
	}
	var waits, recorded []model.Time
	var sum, squares float64
	for i := range b.Groups {
		g, ran := &b.Groups[i], 0.0
		waits, recorded = waits[:0], recorded[:0]
		for _, c := range members[g.Name] {
			waits, recorded = append(waits, c.waits...), append(recorded, c.recorded...)
			ran += c.ran
			g.GPUHours += c.gpuSeconds / secondsPerHour
		}
		g.Jobs, g.Wait = len(waits), Summarize(waits)
		if len(recorded) > 0 {
			g.RecordedWait = new(Summarize(recorded))
		}
		g.Slowdown = 1 + g.Wait.Mean/max(1, ran/float64(g.Jobs))
		sum, squares = sum+g.Slowdown, squares+float64(g.Slowdown*g.Slowdown)
	}
	b.Fairness = sum * sum / (float64(len(b.Groups)) * squares)
	slices.SortFunc(b.Groups, func(x, y result.Group) int {
		return cmp.Or(orders[x.Name]-orders[y.Name], y.Jobs-x.Jobs, cmp.Compare(x.Name, y.Name))
	})
	return b
}
