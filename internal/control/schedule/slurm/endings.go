package slurm

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// ending is when something that a node holds comes to its time limit.
type ending struct {
	at   model.Time
	node cluster.NodeID
}

func compareEndings(a, b ending) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return int(a.node - b.node)
}

// search returns the position of the first ending that is not before x.
func search(list []ending, x ending) int {
	return sort.Search(len(list), func(i int) bool {
		return list[i].at > x.at || list[i].at == x.at && list[i].node >= x.node
	})
}

// endings is a sorted list whose changes wait until it is read. A job of
// a thousand nodes then moves the list once, and not a thousand times.
type endings struct {
	list, added, dropped []ending
}

func (e *endings) add(x ending) { e.added = append(e.added, x) }

// drop takes out an ending that was added.
func (e *endings) drop(x ending) {
	const longestBacklog = 1 << 16 // bounds the memory of a list that nobody reads
	e.dropped = append(e.dropped, x)
	if len(e.dropped) > longestBacklog {
		e.sorted()
	}
}

// sorted returns the list, soonest first. It is valid until the next change.
func (e *endings) sorted() []ending {
	if len(e.added) > 0 {
		e.mergeAdded()
	}
	if len(e.dropped) > 0 {
		e.removeDropped()
	}
	return e.list
}

func (e *endings) mergeAdded() {
	slices.SortFunc(e.added, compareEndings)
	unmoved := len(e.list)
	e.list = append(e.list, e.added...)
	for before, x := range slices.Backward(e.added) {
		place := unmoved
		if place > 0 && compareEndings(e.list[place-1], x) > 0 {
			place = search(e.list[:unmoved], x)
		}
		copy(e.list[place+before+1:], e.list[place:unmoved])
		e.list[place+before] = x
		unmoved = place
	}
	e.added = e.added[:0]
}

func (e *endings) removeDropped() {
	slices.SortFunc(e.dropped, compareEndings)
	first := search(e.list, e.dropped[0])
	kept, rest := e.list[:first], e.list[first:]
	for _, x := range e.dropped {
		place := 0
		if rest[0] != x {
			place = search(rest, x)
		}
		kept = append(kept, rest[:place]...)
		rest = rest[place+1:]
	}
	e.list, e.dropped = append(kept, rest...), e.dropped[:0]
}
