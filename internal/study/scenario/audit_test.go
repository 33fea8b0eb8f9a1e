package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// auditor keeps its own books from the events alone, in the plainest way, and
// checks the engine's against them.
type auditor struct {
	cluster    *cluster.Cluster
	faults     []string
	waiting    map[engine.Index]*engine.Job
	waited     map[engine.Index]*[model.NumCauses]model.Time
	awaited    map[engine.Index]model.Time // under NextRound, in the round of rounds
	rounds     map[engine.Index]int
	worked     map[engine.Index]float64 // seconds of progress
	gpuSeconds float64
	log        []string
	gaveUp     bool
}

func newAuditor() *auditor {
	return &auditor{
		waiting: map[engine.Index]*engine.Job{}, waited: map[engine.Index]*[model.NumCauses]model.Time{},
		worked: map[engine.Index]float64{}, awaited: map[engine.Index]model.Time{}, rounds: map[engine.Index]int{},
	}
}

func (a *auditor) failf(format string, args ...any) {
	a.faults = append(a.faults, fmt.Sprintf(format, args...))
}

func (a *auditor) Observe(e engine.View, ev engine.Event) {
	j := ev.Job
	switch ev.Kind {
	case engine.Arrived, engine.Preempted, engine.Failed:
		a.waiting[j.Index()] = j
		if a.waited[j.Index()] == nil {
			a.waited[j.Index()] = new([model.NumCauses]model.Time)
		}
	case engine.Dropped:
		if a.waiting[j.Index()] != nil && j.State() == engine.Unschedulable {
			a.checkGivingUp(e)
		}
		a.passOver(j)
		delete(a.waiting, j.Index())
	case engine.Started:
		a.noteRounds(j)
		delete(a.awaited, j.Index())
		delete(a.waiting, j.Index())
		a.checkGang(e, j)
		a.checkNodes(e)
		line := fmt.Sprintf("%d %s", e.Now()-e.Began(), j.ID())
		for _, s := range j.Slots() {
			line += fmt.Sprintf(" %dx%d/%d", s.Count, s.Node, s.Device)
		}
		a.log = append(a.log, line)
	}
}

// checkGivingUp is for the first job that is given up at the end of a run. Something
// must be in the way: a job that never ends, or one that has no room and may block others.
func (a *auditor) checkGivingUp(e engine.View) {
	blocked := a.gaveUp || len(e.Running()) > 0
	for _, j := range a.waiting {
		blocked = blocked || !e.Fits(j.Class().Shape())
	}
	if !blocked {
		a.failf("at %v jobs were given up on an idle cluster that has room for each of them", e.Now())
	}
	a.gaveUp = true
}

func (a *auditor) checkGang(e engine.View, j *engine.Job) {
	r, bundles, gpu, nodes := j.Shape().Request, 0, model.Amount(0), map[cluster.NodeID]bool{}
	for _, s := range j.Slots() {
		n := e.Inventory().Nodes[s.Node]
		bundles, gpu, nodes[s.Node] = bundles+int(s.Count), gpu+s.Need.GPU*model.Amount(s.Count), true
		if n.State != cluster.Up || s.Need.GPU > 0 && !r.AcceptsModel(n.Group.GPUModel) ||
			len(n.Group.Queues) > 0 && !slices.Contains(n.Group.Queues, j.Owner().Queue) {
			a.failf("job %s may not run on node %s", j.ID(), n.Name())
		}
	}
	switch {
	case e.Now() < j.Eligible():
		a.failf("job %s started before it was eligible", j.ID())
	case gpu != r.GPU(), !r.Total && bundles != r.Size():
		a.failf("job %s got %d bundles and %v GPUs for %v", j.ID(), bundles, gpu, r)
	case r.Strategy == model.StrictPack && len(nodes) != 1, r.Strategy == model.StrictSpread && len(nodes) != bundles:
		a.failf("job %s is on %d nodes for %v", j.ID(), len(nodes), r)
	}
}

func (a *auditor) checkNodes(e engine.View) {
	for _, n := range e.Inventory().Nodes {
		var used model.Resources
		shares, jobs, exclusive := map[cluster.Device]model.Amount{}, map[engine.Index]bool{}, false
		for _, j := range e.Running() {
			for _, s := range j.Slots() {
				if s.Node != n.ID {
					continue
				}
				count := model.Amount(s.Count)
				jobs[j.Index()], exclusive = true, exclusive || j.Request().Exclusive
				used.CPU += s.Need.CPU * count
				used.Memory += s.Need.Memory * model.Bytes(count)
				for _, named := range s.Need.Named {
					used = used.WithNamed(named.Name, used.NamedAmount(named.Name)+named.Amount*count)
				}
				if s.Need.GPU >= model.One {
					used.GPU += s.Need.GPU * count
				} else if s.Need.GPU > 0 {
					shares[s.Device] += s.Need.GPU * count
				}
			}
		}
		has := n.Group.Resources
		over := used.CPU > has.CPU || used.Memory > has.Memory || used.GPU+model.Amount(len(shares))*model.One > has.GPU
		for _, share := range shares {
			over = over || share > model.One
		}
		for _, named := range used.Named {
			over = over || named.Amount > has.NamedAmount(named.Name)
		}
		if over || exclusive && len(jobs) > 1 {
			a.failf("at %v node %s is over-allocated: %v and shares %v", e.Now(), n.Name(), used, shares)
		}
	}
}

func (a *auditor) Elapse(e engine.View, to model.Time) {
	waiting := maps.Clone(a.waiting)
	maps.DeleteFunc(waiting, func(_ engine.Index, j *engine.Job) bool { return j.State() == engine.Pending }) // evicted
	if len(waiting) != e.Waiting() {
		a.failf("at %v the engine has %d waiting, the events %d", e.Now(), e.Waiting(), len(waiting))
	}
	for index, j := range waiting {
		a.noteRounds(j)
		why := j.Why()
		a.waited[index][why.Cause] += to - e.Now()
		if why.Cause == model.NextRound {
			a.awaited[index] += to - e.Now()
		}
		a.checkCause(e, j, why.Cause)
	}
	var held model.Amount
	for _, j := range e.Running() {
		held += j.Shape().Sum.GPU
		a.worked[j.Index()] += max(0, to-max(e.Now(), j.Resumes())).Seconds() * j.Rate()
	}
	if held != e.Inventory().Allocated {
		a.failf("at %v jobs hold %v GPUs but the books say %v", e.Now(), held, e.Inventory().Allocated)
	}
	a.gpuSeconds += held.Float() * (to - e.Now()).Seconds()
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-3+1e-9*math.Abs(b) }

// check compares a finished run's result with the auditor's books.
func (a *auditor) check(res *result.Result) {
	if f := res.Jobs; f.Completed+f.Running+f.Unschedulable+f.Rejected != f.Total {
		a.failf("jobs are not all accounted for: %+v", f)
	}
	var byCause [model.NumCauses]float64
	for i, rec := range res.Detail.Records {
		index, spec := engine.Index(i), res.Detail.Spec(i)
		var wait model.Time
		if causes := a.waited[index]; causes != nil {
			for cause, span := range causes {
				wait += span
				byCause[cause] += span.Seconds()
			}
		}
		if wait != rec.Wait {
			a.failf("job %s waited %v, but its causes add up to %v", spec.ID, rec.Wait, wait)
		}
		// A preemption may add work; nothing else may add or lose any.
		worked, due := a.worked[index], spec.Duration.Seconds()
		if rec.State == result.Completed && !near(worked, due) && (rec.Preemptions == 0 || worked < due) {
			a.failf("job %s did %v s of work for a duration of %v s", spec.ID, worked, due)
		}
	}
	for cause, seconds := range byCause {
		if got := res.WaitByCause[cause]; !near(got.Amount*3600, seconds) {
			a.failf("%s totals %v s, but job by job %v s", got.Words, got.Amount*3600, seconds)
		}
	}
	allocated := res.GPUAllocation * res.GPUHours
	if !near((allocated+res.IdleByCause.Total())*3600, res.GPUHours*3600) {
		a.failf("%v GPU-hours allocated and %v idle, of %v", allocated, res.IdleByCause.Total(), res.GPUHours)
	}
	if res.Jobs.Running == 0 && res.Jobs.Completed == res.Jobs.Total && !near(allocated*3600, a.gpuSeconds) {
		a.failf("the allocation is %v GPU-seconds, but jobs held %v", allocated*3600, a.gpuSeconds)
	}
}
