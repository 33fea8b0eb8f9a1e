package raystate

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// inGroups returns the work with each placement group in place of what ran in it.
func (e *Exports) inGroups(loose []*work) (all []*work) {
	lastUse := map[id]model.Time{}
	for _, w := range loose {
		if w.start > 0 || w.carried {
			lastUse[w.group] = max(lastUse[w.group], w.start, w.end)
		}
	}
	taken := map[id]bool{}
	for _, key := range slices.Sorted(maps.Keys(e.groups)) {
		if w := e.group(key, lastUse[key]); w != nil {
			all, taken[key] = append(all, w), true
		}
	}
	if len(all) > 0 {
		e.jobs.Note("Ray does not export a placement group's strategy, so each is taken to be PACK, its default.")
	}
	strays := 0
	for _, w := range loose {
		if taken[w.group] {
			e.jobs.SkipRedundant("a task or an actor in a placement group, which holds the resources", 0)
			continue
		}
		if w.group != "" && !holdsNothing(w.request) {
			strays++
		}
		all = append(all, w)
	}
	e.jobs.NoteCount("Tasks and actors whose placement group is missing (%d) count on their own, so they do not "+
		"start together and what the group held idle is left out. Add `ray list placement-groups %s`.",
		strays, listFlags)
	return all
}

// group gives nil for one that cannot be replayed. lastUse is when anything last ran in it, or 0.
func (e *Exports) group(key id, lastUse model.Time) *work {
	g := e.groups[key]
	w := &work{name: string(key), demand: demand{request: g.request, job: g.job}, life: g.life, nodes: g.nodes}
	w.end = w.ending()
	if w.over && w.end == 0 {
		w.end, w.guessed = lastUse, true
	}
	switch {
	case w.request == nil || w.asked == 0:
		e.jobs.Skip("a placement group with no bundles or times, as without --detail", 0)
	case w.over && w.end == 0:
		e.jobs.Skip("a placement group that was removed at an unknown time", 0)
	default:
		return w
	}
	return nil
}
