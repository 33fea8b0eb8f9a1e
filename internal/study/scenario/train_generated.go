package scenario

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// generateEpisode makes up a cluster and a workload. Every proportion is drawn anew for each episode,
// so that an agent can only do well by reading the cluster and the typical demand.
func (s *Setup) generateEpisode(seed random.Seed) {
	d := episodeDraw{seed.Stream("episode")}
	s.Nodes.Types = d.nodeTypes()
	gpus := 0.0
	for _, t := range s.Nodes.Types {
		gpus += float64(t.Count) * t.Resources.GPU.Float()
	}
	s.Jobs = d.jobs(d.requests(s.Nodes.Types), gpus)
	s.Typical = demand.Count(s.Jobs)
	if d.IntN(2) == 0 { // the steady state alone, without the warm-up and the draining
		last := s.Jobs[len(s.Jobs)-1].Submit
		s.Window = &model.Period{From: last / 10, To: last}
	}
}

// episodeDraw draws the parts of a generated episode.
type episodeDraw struct{ *rand.Rand }

// between draws evenly on a logarithmic scale.
func (d episodeDraw) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// sometimes is between with some chance, and otherwise 0.
func (d episodeDraw) sometimes(chance, low, high float64) float64 {
	if d.Float64() >= chance {
		return 0
	}
	return d.between(low, high)
}

func (d episodeDraw) oneOf(values ...float64) float64 { return values[d.IntN(len(values))] }

func resourcesOf(gpus, cpus, gibibytes float64) model.Resources {
	return model.Resources{
		GPU: model.Units(gpus), CPU: model.Units(math.Ceil(cpus)),
		Memory: model.Bytes(math.Ceil(gibibytes)) * model.GiB,
	}
}

// nodeTypes draws one to six types of GPU node, with about 60 to 400 GPUs in all, and sometimes
// a few larger nodes or CPU nodes.
func (d episodeDraw) nodeTypes() (types []model.NodeType) {
	parts, sum := make([]float64, 1+d.IntN(6)), 0.0
	for i := range parts {
		parts[i] = d.between(1, 15)
		sum += parts[i]
	}
	total := d.between(60, 400)
	for i, part := range parts {
		gpus := d.oneOf(1, 2, 2, 4, 8, 8)
		if i == 0 {
			gpus = 8
		}
		cpus := gpus * d.oneOf(8, 12, 12, 16)
		if gpus < 8 {
			cpus *= d.oneOf(1, 1, 2, 4)
		}
		types = append(types, model.NodeType{
			Name: fmt.Sprint("gpu", i), GPUModel: fmt.Sprint("model", d.IntN(5)),
			Count:     int(math.Ceil(total * part / sum / max(gpus, 2))),
			Resources: resourcesOf(gpus, cpus, cpus*d.oneOf(4, 4, 6, 8)),
		})
	}
	if count := int(d.sometimes(0.5, 1, 4)); count > 0 { // a few that are larger than the rest
		cpus := types[0].Resources.CPU.Float() * d.between(1.2, 2)
		types = append(types, model.NodeType{
			Name: "large", GPUModel: "large", Count: count, Resources: resourcesOf(8, cpus, 8*cpus),
		})
	}
	if count := int(d.sometimes(0.3, 1, 10)); count > 0 {
		cpus := d.oneOf(32, 64, 96)
		types = append(types, model.NodeType{Name: "cpu", Count: count, Resources: resourcesOf(0, cpus, 6*cpus)})
	}
	return types
}

// requests draws a lottery in which each request has tickets by how often it comes. All fit the cluster.
func (d episodeDraw) requests(types []model.NodeType) (lottery []*model.Request) {
	cpusAGPU, choosy := d.between(5, 13), d.sometimes(0.3, 0.1, 0.4)
	share := func() float64 { return float64(5+d.IntN(86)) / 100 }
	families := []struct {
		tickets float64
		classes int
		draw    func() model.Bundle
	}{
		{400, 6, func() model.Bundle { return d.bundle(1, cpusAGPU, 0.5) }},
		{d.sometimes(0.9, 100, 2000), 3 + d.IntN(10), func() model.Bundle { return d.bundle(share(), cpusAGPU, 0.5) }},
		{d.sometimes(0.8, 30, 300), 4, func() model.Bundle { return d.cpuBundle() }},
		{d.sometimes(0.9, 3, 60), 3, func() model.Bundle { return d.bundle(d.oneOf(2, 4), cpusAGPU, 0.3) }},
		{d.sometimes(0.8, 2, 30), 2, func() model.Bundle { return d.nodeBundle(types[d.IntN(len(types))]) }},
		{d.sometimes(0.8, 1, 5), 1, func() model.Bundle { return d.nodeBundle(slices.MaxFunc(types, byCPU)) }},
		{d.sometimes(0.9, 2, 30), 1, func() model.Bundle { return d.nodeBundle(types[0]) }},
		{d.sometimes(0.2, 3, 30), 2, func() model.Bundle {
			gang := d.bundle(d.oneOf(1, 2, 8), cpusAGPU, 0.1)
			gang.Count = int(d.oneOf(2, 4))
			return gang
		}},
	}
	for _, family := range families {
		for range family.classes {
			r := &model.Request{Bundles: []model.Bundle{family.draw()}}
			homes := slices.DeleteFunc(slices.Clone(types), func(t model.NodeType) bool { return !canHold(t, r) })
			if len(homes) == 0 {
				continue
			}
			if r.GPU() > 0 && d.Float64() < choosy {
				first, second := homes[d.IntN(len(homes))], homes[d.IntN(len(homes))]
				r.Models = slices.Compact([]string{first.GPUModel, second.GPUModel})
			}
			tickets := math.Ceil(d.ExpFloat64() * family.tickets / float64(family.classes))
			lottery = append(lottery, slices.Repeat([]*model.Request{r}, int(tickets))...)
		}
	}
	plain := model.Bundle{Count: 1, Resources: resourcesOf(1, 4, 16)} // so that some request always takes a GPU
	return append(lottery, &model.Request{Bundles: []model.Bundle{plain}})
}

func byCPU(a, b model.NodeType) int { return cmp.Compare(a.Resources.CPU, b.Resources.CPU) }

func canHold(t model.NodeType, r *model.Request) bool {
	b, has := r.Bundles[0], t.Resources
	return b.Count <= t.Count && b.GPU <= has.GPU && b.CPU <= has.CPU && b.Memory <= has.Memory
}

// bundle draws CPUs for some GPUs, log-normally about a ratio.
func (d episodeDraw) bundle(gpus, cpusAGPU, sigma float64) model.Bundle {
	cpus := gpus * cpusAGPU * math.Exp(sigma*d.NormFloat64())
	return model.Bundle{Count: 1, Resources: resourcesOf(gpus, cpus, cpus*d.between(2, 6))}
}

func (d episodeDraw) cpuBundle() model.Bundle {
	cpus := d.between(4, 48)
	return model.Bundle{Count: 1, Resources: resourcesOf(0, cpus, cpus*d.between(2, 6))}
}

// nodeBundle takes all the GPUs of a type of node, and most of the rest.
func (d episodeDraw) nodeBundle(t model.NodeType) model.Bundle {
	has, part := t.Resources, d.between(0.6, 1)
	gibibytes := float64(has.Memory / model.GiB)
	return model.Bundle{Count: 1, Resources: resourcesOf(has.GPU.Float(), part*has.CPU.Float(), part*gibibytes)}
}

// jobs draws Poisson arrivals that offer 20% to 160% of the cluster's GPUs. Run times are log-normal, with
// a short or a very long tail, and in some episodes a few small jobs outlast all the arrivals: some
// at any time, or the first ones, as when a log begins with what was already running.
func (d episodeDraw) jobs(lottery []*model.Request, gpus float64) []model.Job {
	const count, median = 1600, 10 * model.Minute
	sigma, lasting, load := d.between(1, 2.2), d.sometimes(0.5, 0.002, 0.015), d.between(0.2, 1.6)
	jobs, work := make([]model.Job, count), 0.0
	for i := range jobs {
		run := median.Scale(math.Exp(sigma * min(d.NormFloat64(), 2.5))).Ceil(model.Second)
		jobs[i] = model.Job{
			ID: strconv.Itoa(i + 1), Duration: run, Request: lottery[d.IntN(len(lottery))], Owner: model.Nobody,
		}
		work += jobs[i].Request.GPU().Float() * run.Seconds()
	}
	span, clock := max(1, work/(load*gpus)), 0.0
	standing := int(gpus * d.sometimes(0.5, 0.05, 0.4))
	for i := range jobs {
		jobs[i].Submit = model.Seconds(clock).Ceil(model.Millisecond)
		clock += span / count * d.ExpFloat64()
		if (d.Float64() < lasting || i < standing) && jobs[i].Request.GPU() <= model.One {
			jobs[i].Duration = max(jobs[i].Duration, model.Seconds(span*d.between(1, 50)).Ceil(model.Second))
		}
	}
	return jobs
}
