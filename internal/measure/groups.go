package measure

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// cell is jobs that are alike in every trait. A group is a few cells, which is quicker
// than sorting jobs five ways. Simulated waits, recorded waits and causes have cells apart.
type cell struct {
	trait
	waits, recorded []model.Time
	ran, gpuSeconds float64
	waitSeconds     [model.NumCauses]float64
}

type trait struct {
	owner *model.Owner
	size  int32 // see SizeClass
	group int32 // of nodes; for recorded waits, see recordedModels
}

// cellSet makes cells as they are asked for.
type cellSet struct {
	cells   []*cell
	byTrait map[trait]*cell
}

func (s *cellSet) at(key trait) *cell {
	c := s.byTrait[key]
	if c != nil {
		return c
	}
	if s.byTrait == nil {
		s.byTrait = map[trait]*cell{}
	}
	c = &cell{trait: key}
	s.byTrait[key] = c
	s.cells = append(s.cells, c)
	return c
}

// addCauses is for a job whose record is final. A record has no room for the causes.
func (s *cellSet) addCauses(j *engine.Job, rec *result.Record, spec *model.Job) {
	if rec.Wait == 0 || !rec.HasWait(spec) {
		return
	}
	c := s.at(trait{spec.Owner, SizeClass(spec.Request), rec.Group})
	for cause, span := range j.WaitedByCause() {
		if span != 0 {
			c.waitSeconds[cause] += span.Seconds()
		}
	}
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

// counted yields the jobs that have a part in the groups.
func counted(d *result.Detail) iter.Seq2[*result.Record, *model.Job] {
	return func(yield func(*result.Record, *model.Job) bool) {
		for i := range d.Records {
			if rec, spec := &d.Records[i], d.Spec(i); rec.HasWait(spec) && !yield(rec, spec) {
				return
			}
		}
	}
}

// sumGroups fills in the breakdowns, the final states and the time limits.
func sumGroups(res *result.Result, causes []*cell, nodeGroups []*cluster.Group) {
	d, models, habits := res.Detail, recordedModels{groups: nodeGroups}, newHabits()
	var simulated, recorded cellSet
	for rec, spec := range counted(d) {
		size := SizeClass(spec.Request)
		c := simulated.at(trait{spec.Owner, size, rec.Group})
		c.waits = append(c.waits, rec.Wait)
		c.ran += rec.Ran.Seconds()
		c.gpuSeconds += rec.GPUSeconds
		if spec.ReallyRan() {
			c = recorded.at(trait{spec.Owner, size, models.of(spec)})
			c.recorded = append(c.recorded, spec.RecordedWait())
		}
		habits.add(spec)
	}
	var unplayed []*cell
	if len(simulated.cells) > 0 {
		unplayed = recordedOnly(d, &models)
	}
	res.Breakdowns = breakdowns(slices.Concat(simulated.cells, recorded.cells, causes), unplayed, nodeGroups)
	res.FinalStates, res.TimeLimits = habits.finalStates(), habits.timeLimits(d)
}

// recordedOnly returns the recorded waits of the jobs that really ran, but never started in this run.
func recordedOnly(d *result.Detail, models *recordedModels) []*cell {
	var set cellSet
	for i := range d.Records {
		rec, spec := &d.Records[i], d.Spec(i)
		if rec.Start == model.Never && !rec.Outside && spec.ReallyRan() && !spec.Carried() {
			c := set.at(trait{spec.Owner, SizeClass(spec.Request), models.of(spec)})
			c.recorded = append(c.recorded, spec.RecordedWait())
		}
	}
	return set.cells
}

// breakdowns returns one for each trait in which the cells differ. The unplayed count only
// by GPU model, whose recorded figures are of other jobs than its simulated ones anyway.
func breakdowns(cells, unplayed []*cell, nodeGroups []*cluster.Group) []result.Breakdown {
	all := []result.Breakdown{
		breakDown("queue", cells, func(c *cell) (string, int) { return c.owner.Queue, 0 }),
		breakDown("cluster_queue", cells, func(c *cell) (string, int) { return c.owner.Kueue.ClusterQueue, 0 }),
		breakDown("account", cells, func(c *cell) (string, int) { return c.owner.Account, 0 }),
		breakDown("user", cells, func(c *cell) (string, int) { return c.owner.User, 0 }),
		breakDown("size", cells, func(c *cell) (string, int) { return SizeName(c.size), int(c.size) }),
	}
	unknown := func(c *cell) bool { return c.size >= 0 && c.group == unknownGroup }
	known := slices.DeleteFunc(slices.Concat(cells, unplayed), unknown)
	byModel := breakDown("gpu_model", known, func(c *cell) (string, int) {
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
	var sum cell
	for i := range b.Groups {
		sum = cell{waits: sum.waits[:0], recorded: sum.recorded[:0]}
		for _, c := range members[b.Groups[i].Name] {
			sum.add(c)
			b.Groups[i].GPUHours += c.gpuSeconds / secondsPerHour
		}
		sum.describe(&b.Groups[i])
	}
	b.Fairness = fairness(b.Groups)
	slices.SortFunc(b.Groups, func(x, y result.Group) int {
		return cmp.Or(orders[x.Name]-orders[y.Name], y.Jobs-x.Jobs, cmp.Compare(x.Name, y.Name))
	})
	return b
}

func (c *cell) add(other *cell) {
	c.waits = append(c.waits, other.waits...)
	c.recorded = append(c.recorded, other.recorded...)
	c.ran += other.ran
	for cause, seconds := range other.waitSeconds {
		c.waitSeconds[cause] += seconds
	}
}

// describe gives a group the figures for the cell's waits.
func (c *cell) describe(g *result.Group) {
	g.Jobs, g.Wait = len(c.waits), Summarize(c.waits)
	g.Slowdown = 1 + g.Wait.Mean/max(1, c.ran/float64(max(1, g.Jobs)))
	for _, share := range result.WaitCauses(c.waitSeconds, secondsPerHour) {
		if share.Amount > 0 {
			g.WaitByCause = append(g.WaitByCause, share)
		}
	}
	if len(c.recorded) > 0 {
		g.RecordedJobs, g.RecordedWait = len(c.recorded), new(Summarize(c.recorded))
	}
}

// fairness is over the groups that have simulated jobs, of which there must be one.
func fairness(groups []result.Group) float64 {
	var n, sum, squares float64
	for _, g := range groups {
		if g.Jobs > 0 {
			n++
			sum += g.Slowdown
			squares += float64(g.Slowdown * g.Slowdown)
		}
	}
	return sum * sum / (n * squares)
}
