package engine

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

type dependencies struct {
	dependents map[Index][]Index // by the job that they wait for
	unmet      map[Index]int     // by waiting job; absent once released or dropped
}

func after(spec *model.Job) []string {
	if spec.Extra == nil {
		return nil
	}
	return spec.Extra.After
}

// linkDependencies resolves Extra.After. An id that several jobs share stands
// for all of them.
func (e *Engine) linkDependencies() error {
	d, jobs := &e.dependencies, e.arrivals.listed
	var byID map[string][]Index
	for i := range jobs {
		spec := &jobs[i]
		if len(after(spec)) == 0 {
			continue
		}
		if byID == nil {
			byID, d.dependents, d.unmet = map[string][]Index{}, map[Index][]Index{}, map[Index]int{}
			for k := range jobs {
				byID[jobs[k].ID] = append(byID[jobs[k].ID], Index(k))
			}
		}
		d.unmet[Index(i)] = 1
		for _, id := range spec.Extra.After {
			if byID[id] == nil {
				return input.Errorf("job %q is to run after %q, which is not in the workload", spec.ID, id).
					Fix("correct the id, or widen workload.rows or the time window to include it")
			}
			for _, first := range byID[id] {
				d.dependents[first] = append(d.dependents[first], Index(i))
				d.unmet[Index(i)]++
			}
		}
	}
	return nil
}

// release meets one of the conditions that a dependent job waits for.
func (e *Engine) release(i Index) {
	unmet := e.dependencies.unmet
	switch unmet[i] {
	case 0: // already dropped
	case 1:
		delete(unmet, i)
		e.arrivals.expect(i, max(e.now, e.arrivals.spec(i).Eligible()))
	default:
		unmet[i]--
	}
}

// settle passes a job's final state on to those that depend on it.
func (e *Engine) settle(j *Job) {
	e.arrivals.settled++
	e.quiet = 0
	if e.dependencies.dependents == nil {
		return
	}
	for _, i := range e.dependencies.dependents[j.index] {
		if j.state == Completed {
			e.release(i)
		} else {
			why := fmt.Sprintf("it is to run after a job that is %v", j.state)
			e.World().At(e.arrivals.spec(i).Submit, Always, func() { e.dropPending(i, why) })
		}
	}
}

func (e *Engine) dropPending(i Index, why string) {
	if e.dependencies.unmet[i] > 0 {
		delete(e.dependencies.unmet, i)
		e.drop(e.newJob(i), Unschedulable, why)
	}
}
