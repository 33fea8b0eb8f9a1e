package slurm

import (
	"strings"
	"sync"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// size is the trackable resources of a job or of some nodes; memory is in MiB.
type size struct{ cpu, memory, gpu, nodes float64 }

func sizeOfGroups(groups []*cluster.Group) (s size) {
	for _, g := range groups {
		n := float64(g.Present)
		s.nodes += n
		s.gpu += n * g.Resources.GPU.Float()
		if g.LimitsCPU {
			s.cpu += n * g.Resources.CPU.Float()
		}
		if g.LimitsMemory {
			s.memory += n * float64(g.Resources.Memory/model.MiB)
		}
	}
	return s
}

func sizeOf(cl *class) size { return sizeOfSum(cl.Shape().Sum, cl.width) }

func sizeOfSum(sum model.Resources, nodes int) size {
	return size{sum.CPU.Float(), float64(sum.Memory / model.MiB), sum.GPU.Float(), float64(nodes)}
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// basePriority adds up the factors that are fixed at submission.
func (s *Scheduler) basePriority(w *waiter) float64 {
	cfg := s.cfg
	partition, qos := float64(w.partition.JobFactor), float64(w.qos.Priority)
	if !cfg.NoNormalPart {
		partition = ratio(partition, s.topJobFactor)
	}
	if !cfg.NoNormalQOS {
		qos = ratio(qos, s.topQOSPriority)
	}
	sum := float64(float64(cfg.WeightPartition)*partition) + float64(float64(cfg.WeightQOS)*qos)
	job := sizeOf(w.class)
	if cfg.WeightJobSize > 0 {
		sum += float64(float64(cfg.WeightJobSize) * s.sizeFactor(job, w.limit))
	}
	if weights := cfg.WeightTRES; weights.given {
		if all := sizeOfGroups(w.class.Queue().Pool().Groups); !cfg.NoNormalTRES {
			job = size{
				ratio(job.cpu, all.cpu), ratio(job.memory, all.memory),
				ratio(job.gpu, all.gpu), ratio(job.nodes, all.nodes),
			}
		}
		sum += weights.value(job, strings.Join(w.job.Request().Models, "|"), false)
	}
	return sum
}

func (s *Scheduler) sizeFactor(job size, limit model.Time) float64 {
	all := sizeOfGroups(s.rooms.cluster.Groups)
	factor := ratio(job.nodes, all.nodes)
	switch {
	case s.cfg.SmallRelativeToTime:
		factor = max(factor, ratio(job.cpu, all.cpu)) / float64(max(1, limit/model.Minute))
	case job.cpu > 0 && all.cpu > 0:
		factor = (factor + job.cpu/all.cpu) / 2
	}
	if s.cfg.FavorSmall {
		factor = 1 - factor
	}
	return min(1, max(0, factor))
}

// value weighs a size: the sum of its parts, or the largest.
func (w *Weights) value(s size, gpuModel string, largest bool) float64 {
	// The conversions keep a compiler from fusing these with the sum, which would
	// round differently on some processors.
	cpu, memory := float64(w.cpu*s.cpu), float64(w.memory*s.memory)
	gpu, nodes := float64(w.gpu*s.gpu), float64(w.node*s.nodes)
	typed := float64(w.byModel[strings.ToLower(gpuModel)] * s.gpu)
	if largest {
		return max(cpu, memory, gpu, typed, nodes)
	}
	return cpu + memory + gpu + typed + nodes
}

// billing returns what each second of a job's running adds to its owner's usage.
func (s *Scheduler) billing(own *owner, j *engine.Job) float64 {
	job := sizeOf(s.classOf(j.Class()))
	job.nodes = float64(cluster.CountNodes(j.Slots()))
	first := s.rooms.cluster.Nodes[j.Slots()[0].Node].Group
	if j.Request().Exclusive && first.LimitsCPU {
		job.cpu, job.gpu = job.nodes*first.Resources.CPU.Float(), job.nodes*first.Resources.GPU.Float()
	}
	return s.rate(own, job, billedModel(j.Request(), first.GPUModel))
}

// billedModel returns the type of GPU that a job is billed for, given that of its node, which
// may be a list of several or unknown.
func billedModel(r *model.Request, onNode string) string {
	if len(r.Models) == 1 {
		return r.Models[0]
	}
	return onNode
}

// chargePast starts each user's usage from what they ran before the run began.
func (s *Scheduler) chargePast(used []control.Use) {
	byName := sync.OnceValue(s.rooms.cluster.ByName)
	for _, use := range used {
		onNode := ""
		if use.Node != "" && byName()[use.Node] != nil {
			onNode = byName()[use.Node].Group.GPUModel
		}
		own, job := s.ownerOf(use.Owner), sizeOfSum(use.Request.Sum(), use.Request.Size())
		own.share.usage += float64(use.Seconds * s.rate(own, job, billedModel(use.Request, onNode)))
	}
}

// rate returns what each second of a job of some size adds to its owner's usage.
func (s *Scheduler) rate(own *owner, job size, gpuModel string) float64 {
	rate := max(1, job.cpu) // every Slurm job has a CPU
	if own.partition.Billing.given {
		rate = own.partition.Billing.value(job, gpuModel, s.cfg.MaxTRES)
	}
	return rate * own.qos.UsageFactor
}

func (s *Scheduler) priorityAt(w *waiter, at model.Time) int64 {
	if s.cfg.Priority == basicPriority {
		return 0
	}
	age := min(1, float64(max(0, at-w.since))/float64(max(1, s.cfg.MaxAge)))
	sum := w.base + float64(float64(s.cfg.WeightAge)*age) + float64(float64(s.cfg.WeightFairshare)*w.share.factor)
	return int64(min(max(1, sum), 1<<32-1))
}

// drifts reports whether priorities change as time passes.
func (c *Config) drifts() bool {
	return c.Priority != basicPriority && c.WeightAge+c.WeightFairshare > 0
}

func (c *Config) period() model.Time { return max(model.Second, model.Time(c.CalcPeriod)) }

// reprioritise does the last calculation that was due, if it has not been done.
// It must be called before usage changes.
func (s *Scheduler) reprioritise(now model.Time) {
	if !s.cfg.drifts() || now < s.calculated+s.cfg.period() {
		return
	}
	s.calculated += (now - s.calculated) / s.cfg.period() * s.cfg.period()
	if s.cfg.WeightFairshare > 0 {
		s.tree.rank(s.calculated)
	}
	for _, w := range s.queue {
		w.priority = s.priorityAt(w, s.calculated)
	}
	moved := s.sortQueue()
	if moved {
		s.clock.changed()
	}
}
