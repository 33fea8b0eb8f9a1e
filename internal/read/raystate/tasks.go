package raystate

import (
	"cmp"
	"fmt"

	"github.com/rehearse/rehearse/internal/model"
)

// taskWork returns the plain tasks. The attempts are in order of task and number.
func (e *Exports) taskWork(attempts []*attempt) (all []*work) {
	parents := map[id]bool{}
	for first := 0; first < len(attempts); {
		// A task that is run again after it succeeded, to remake a lost result, is new work.
		last := first
		for last+1 < len(attempts) && attempts[last+1].task == attempts[first].task && !attempts[last].succeeded() {
			last++
		}
		if w := e.task(attempts[first : last+1]); w != nil {
			if first > 0 && attempts[first-1].task == attempts[first].task {
				w.name = fmt.Sprintf("%s.%d", w.name, attempts[first].number)
			}
			all = append(all, w)
			parents[attempts[first].parent] = true
		}
		first = last + 1
	}
	nested := 0
	for _, w := range all {
		if parents[id(w.name)] {
			nested++
		}
	}
	e.jobs.NoteCount("Tasks that started other tasks (%d) hold their CPUs throughout. Ray lends those out while "+
		"a task waits in ray.get, so waits here may be too long.", nested)
	return all
}

func (a *attempt) succeeded() bool { return a.end > 0 && !a.failed }

// ready returns when the task began to wait for resources, or 0 if it never did.
func (a *attempt) ready() model.Time {
	if a.asked > 0 || a.staged && a.start == 0 {
		return a.asked
	}
	return cmp.Or(a.created, a.start)
}

// task makes one piece of work of a task's tries, of which all but the last failed. It gives nil for none.
func (e *Exports) task(tries []*attempt) *work {
	last := tries[len(tries)-1]
	w := &work{name: string(last.task), outcome: model.Succeeded}
	var typ taskType
	for _, a := range tries {
		typ = cmp.Or(typ, a.typ)
		w.fill(a.demand)
		w.asked = earlier(w.asked, a.ready())
		if a != last && a.start > 0 {
			w.earlier = append(w.earlier, model.Run{Start: a.start, End: a.ending(), Nodes: names(a.node), Lost: true})
		}
	}
	w.start, w.end, w.vanished = last.start, e.endOf(&last.life, last.node), last.vanished
	if last.failed {
		w.outcome = model.Failed
	} else if last.end == 0 {
		w.outcome = model.NoFinalState
	}
	switch {
	case typ == creationTask: // it is the start of an actor
	case typ == methodCall:
		e.jobs.SkipRedundant("a call of an actor's method, which uses the actor's resources", 0)
	case typ == driverTask:
		e.jobs.SkipRedundant("a driver", 0)
	case typ == "":
		e.jobs.Skip("a task whose definition is missing", 0)
	case w.request == nil || w.asked == 0 && last.created == 0:
		e.jobs.Skip("a task with no resources or times, as without --detail", 0)
	case last.succeeded() && last.start == 0:
		e.jobs.Skip("a task whose start Ray has lost", 0)
	case w.asked == 0:
		e.jobs.SkipRedundant("a task whose arguments were never ready", 0)
	default:
		return w
	}
	return nil
}

// endOf returns when something ended, which is no later than the node that it ran on, or 0.
func (e *Exports) endOf(l *life, on id) model.Time {
	if n := e.nodes[on]; n != nil && l.end == 0 && l.start > 0 && n.end > l.start {
		return earlier(l.vanished, n.end)
	}
	return l.ending()
}
