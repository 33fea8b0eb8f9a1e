package slurm

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// overrunSlack is how long a job that times out may seem to outlast its limit:
// Slurm looks every 30 s, and then waits 30 s.
const overrunSlack = model.Minute

// clampRequests makes jobs ask for no more than their limits allow, as users do once they have been refused.
// It leaves a forecast's alone: a job that it changes loses its record, and would seem never to have started.
func clampRequests(in *assemble.Inputs) error {
	if in.ForForecast {
		return nil
	}
	cfg := config.Get[Config](in.Values)
	tree, err := newFairTree(cfg)
	if err != nil || cfg.OverLimit == rejectAll || !slices.ContainsFunc(cfg.allLimits(), Limits.any) {
		return err
	}
	// Of a scheduler, only its reading of each owner's limits is used.
	limits := &Scheduler{cfg: cfg, tree: tree, owners: map[*model.Owner]*owner{}, quotas: map[quotaKey]*quota{}}
	c := &clamper{smaller: map[asked]shrunk{}}
	copied := false
	for i, j := range in.Jobs {
		record := j.Origin()
		ran := record != nil && record.Fate <= model.StillRunning
		if j.Carried() || !ran && cfg.OverLimit != clampAll || !c.clamp(&j, limits.ownerOf(j.Owner)) {
			continue
		}
		if !copied { // other runs share the jobs as they were read
			in.Jobs, copied = slices.Clone(in.Jobs), true
		}
		in.Jobs[i] = j
	}
	const remedy = " (slurm.over_limit=reject rejects them)."
	if c.shrunk > 0 {
		in.Notef("Jobs that are larger than a limit allows (%d) ask for the most that it does. "+
			"With fewer GPUs, or CPUs if they have none, they run longer in proportion"+remedy, c.shrunk)
	}
	if c.shortened > 0 {
		in.Notef("Jobs that ask for more time than a limit allows (%d) ask for that limit. "+
			"Those that ran longer are cut short there"+remedy, c.shortened)
	}
	return nil
}

type clamper struct {
	requests          model.Requests
	smaller           map[asked]shrunk
	shrunk, shortened int // jobs
}

type asked struct {
	request *model.Request
	by      *owner
}

// shrunk is a request within its limits, and how many times longer a job takes with it.
type shrunk struct {
	request *model.Request
	stretch float64
}

// clamp reports whether it changed the job.
func (c *clamper) clamp(j *model.Job, own *owner) bool {
	before := *j
	if to := c.shrink(j.Request, own); to.request != j.Request {
		c.shrunk++
		*j = j.Unrecorded()
		j.Request, j.Duration, j.TimeLimit = to.request, j.Duration.Scale(to.stretch), j.TimeLimit.Scale(to.stretch)
	}
	overruns := j.Duration > own.maxTime+overrunSlack && j.Duration < model.Never
	if own.maxTime > 0 && (j.TimeLimit > own.maxTime || j.TimeLimit == 0 && overruns) {
		c.shortened++
		j.TimeLimit = own.maxTime
		if overruns {
			*j = j.CutTo(own.maxTime)
		}
	}
	return *j != before
}

func (c *clamper) shrink(r *model.Request, own *owner) shrunk {
	if len(own.perJob) == 0 {
		return shrunk{r, 1}
	}
	key := asked{r, own}
	if known, found := c.smaller[key]; found {
		return known
	}
	less := *r
	for _, q := range own.perJob {
		less = q.fit(less)
	}
	to := shrunk{r, 1}
	was, is := r.Sum(), less.Sum()
	if is.GPU < was.GPU || is.CPU < was.CPU || is.Memory < was.Memory {
		to = shrunk{c.requests.Intern(less), slowdown(was, is)}
	}
	c.smaller[key] = to
	return to
}

// slowdown takes a job's work to be in its GPUs, or else in its CPUs.
func slowdown(was, is model.Resources) float64 {
	switch {
	case was.GPU > 0:
		return was.GPU.Float() / is.GPU.Float()
	case was.CPU > 0:
		return was.CPU.Float() / is.CPU.Float()
	}
	return 1
}

// fit returns the request within the quota. It returns it as it is if nothing would be left, or if
// its bundles differ or name their GPUs, since there is then no telling what its user would give up.
func (q *quota) fit(r model.Request) model.Request {
	if len(r.Bundles) > 1 || len(r.Bundles[0].Named) > 0 {
		return r
	}
	b := r.Bundles[0]
	each := q.ofBundle(&r)
	if each*int64(b.Count) <= q.most || q.most == 0 {
		return r
	}
	share := float64(q.most) / float64(each*int64(b.Count))
	switch {
	case q.measure == memory:
		b.Memory = model.Bytes(q.most / int64(b.Count))
	case q.measure == cpus && b.GPU > 0:
		b.CPU = wholePart(b.CPU, share)
	case each <= q.most:
		b.Count = int(q.most / each)
	default:
		share = float64(q.most) / float64(each)
		b.Count, b.Memory = 1, model.Bytes(float64(b.Memory)*share)
		b.GPU, b.CPU = wholePart(b.GPU, share), wholePart(b.CPU, share)
	}
	r.Bundles = []model.Bundle{b}
	return r
}

// ofBundle returns what each bundle of a request of one kind takes of the quota.
func (q *quota) ofBundle(r *model.Request) int64 {
	b := &r.Bundles[0]
	switch {
	case q.measure == gpus && (q.gpuModel == "" || len(r.Models) == 1 && r.AcceptsModel(q.gpuModel)):
		return int64(b.GPU)
	case q.measure == cpus:
		return int64(b.CPU)
	case q.measure == memory:
		return int64(b.Memory)
	case q.measure == nodes && r.Strategy == model.StrictSpread:
		return int64(model.One)
	}
	return 0
}

// wholePart returns a share of an amount, rounded down to whole units but not to none.
func wholePart(a model.Amount, share float64) model.Amount {
	const rounding = 1e-9
	return min(a, max(1, model.Amount(math.Floor(a.Float()*share+rounding)))*model.One)
}
