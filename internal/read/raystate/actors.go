package raystate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// activity is what an actor's tasks show of it.
type activity struct {
	creation *attempt // the first try, or nil
	// first and last are the bounds of the times at which its tasks ran.
	first, last model.Time
	busy        bool // a task was running at the end of the record
}

func activities(attempts []*attempt) map[id]*activity {
	all := map[id]*activity{}
	for _, a := range attempts {
		if a.typ != creationTask && a.typ != methodCall {
			continue
		}
		did := entry(all, a.actorID())
		if a.typ == creationTask && (did.creation == nil || did.creation.start == 0 && a.start > 0) {
			did.creation = a
		}
		if a.start > 0 {
			did.first = earlier(did.first, a.start)
			did.last = max(did.last, a.start, a.ending())
			did.busy = did.busy || a.ending() == 0
		}
	}
	return all
}

// actorWork returns the actors, those included that only their tasks tell of.
func (e *Exports) actorWork(attempts []*attempt) (all []*work) {
	active := activities(attempts)
	for key := range e.actors {
		entry(active, key)
	}
	for _, key := range slices.Sorted(maps.Keys(active)) {
		w := e.actor(key, active[key])
		switch {
		case w.request == nil:
			e.jobs.Skip("an actor whose resources are not given, as without --detail", 0)
		case w.over && w.end == 0, w.end > 0 && w.asked == 0 && w.start == 0 && !w.carried:
			e.skipUnlessIdle(w.request, "a dead actor whose tasks are missing, and with them its times")
		case w.asked == 0 && w.start == 0 && !w.carried && !known(e.actors, key).pending:
			e.jobs.SkipRedundant("an actor whose arguments were never ready", 0)
		default:
			all = append(all, w)
		}
	}
	return all
}

func (e *Exports) skipUnlessIdle(r *model.Request, reason string) {
	if holdsNothing(r) {
		e.jobs.SkipRedundant(holdsNoResources, 0)
	} else {
		e.jobs.Skip(reason, 0)
	}
}

// actor joins an actor's own rows, if it has any, with its tasks.
func (e *Exports) actor(key id, did *activity) *work {
	seen := known(e.actors, key)
	w := &work{name: string(key), demand: seen.demand, life: seen.life}
	if made := did.creation; made != nil {
		w.fill(made.demand)
		w.request = cmp.Or(seen.request, w.request)
		w.asked, w.start = cmp.Or(made.ready(), w.asked), cmp.Or(made.start, w.start)
		if made.failed && w.start == 0 {
			w.over, w.end = true, made.end
		}
	}
	w.start = earlier(w.start, did.first)
	// With no sign of its beginning, one that was there at the first look is older than the tasks that Ray kept.
	w.carried = seen.alive && w.asked == 0 && seen.start <= e.opened

	w.end = w.ending()
	unlisted := e.actors[key] == nil
	if w.end == 0 && (w.over || unlisted && w.start > 0 && !did.busy) {
		w.over, w.end, w.guessed = true, did.last, true
	}
	return w
}
