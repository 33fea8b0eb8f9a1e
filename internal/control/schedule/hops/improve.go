package hops

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// The bounds of the local search.
const (
	searchEffort = 2000
	maxServers   = 4 // that are tried one by one
	maxRefills   = 8
)

// search is the state of one round of exchanges, as of its start.
type search struct {
	refills []*entry // the densest jobs that are not placed
	wanting []*entry // those that could be worth more, by how much
	servers []server // by what it would cost to clear them

	position []int // of each node in servers, plus 1, while they are gathered
	sets     [][]*entry
	together []*entry
	others   []*entry
}

// server is the placed entries of one node, cheapest first.
type server struct {
	residents []*entry
	worth     float64
	found     int // breaks ties
}

func cheaperFirst(x, y server) int {
	if x.worth == y.worth {
		return x.found - y.found
	}
	return cmp.Compare(x.worth, y.worth)
}

// improve tries exchanges until none helps or its effort is spent.
func (a *assignment) improve() {
	a.effort = min(searchEffort, 20*len(a.entries)*len(a.entries))
	for improved := true; improved && a.effort > 0 && !a.unbeatable(); {
		improved = false
		a.survey()
		for _, en := range a.search.wanting {
			for _, victims := range a.victims(en) {
				exchanged := a.effort > 0 && a.exchange(en, victims)
				if exchanged {
					improved = true
					break
				}
			}
			if a.effort <= 0 {
				return
			}
		}
	}
}

func (a *assignment) survey() {
	s := &a.search
	s.refills, s.wanting = s.refills[:0], s.wanting[:0]
	for _, en := range a.byDensity {
		if en.worth == 0 && len(s.refills) < maxRefills {
			s.refills = append(s.refills, en)
		}
		if en.worth < en.maxWorth*(1-tolerance) {
			s.wanting = append(s.wanting, en)
		}
	}
	a.sorter.sort(s.wanting, func(en *entry) float64 { return en.maxWorth - en.worth })
	if len(s.wanting) > 0 {
		s.gatherServers(a.entries)
	}
}

func (s *search) gatherServers(entries []*entry) {
	s.servers = s.servers[:0]
	clear(s.position)
	for _, en := range entries {
		for _, slot := range en.slots {
			at := dense.At(&s.position, slot.Node)
			if *at == 0 {
				s.addServer()
				*at = len(s.servers)
			}
			if on := &s.servers[*at-1]; !slices.Contains(on.residents, en) {
				on.residents = append(on.residents, en)
			}
		}
	}
	for i := range s.servers {
		on := &s.servers[i]
		slices.SortStableFunc(on.residents, func(x, y *entry) int { return cmp.Compare(x.worth, y.worth) })
		for _, en := range on.residents {
			on.worth += en.worth
		}
	}
	slices.SortFunc(s.servers, cheaperFirst)
}

// addServer adds one with no residents, in the memory of an earlier one if it can.
func (s *search) addServer() {
	at := len(s.servers)
	s.servers = slices.Grow(s.servers, 1)[:at+1]
	s.servers[at] = server{residents: s.servers[at].residents[:0], found: at}
}

// victims lists sets of jobs to lift for the sake of another: none, each of the cheapest servers,
// each job on those, and those servers together. The list is valid until the next call.
func (a *assignment) victims(en *entry) [][]*entry {
	s := &a.search
	s.sets, s.together = append(s.sets[:0], nil), s.together[:0]
	accepted := func(slot cluster.Slot) bool { return en.shape.Uses(a.c.Nodes[slot.Node].Group) }
	usable := func(r *entry) bool { return slices.ContainsFunc(r.slots, accepted) }
	taken := 0
	for _, on := range s.servers {
		residents := on.residents
		if !slices.ContainsFunc(residents, usable) {
			continue
		}
		s.together = append(s.together, residents...)
		if taken < maxServers {
			s.sets = append(s.sets, residents)
			for i := range residents[:min(len(residents), maxServers)] {
				if len(residents) > 1 {
					s.sets = append(s.sets, residents[i:i+1])
				}
			}
		}
		taken++
		if taken >= max(maxServers, en.fewestNodes) {
			break
		}
	}
	if taken > 1 {
		s.sets = append(s.sets, s.together)
	}
	return s.sets
}

// exchange lifts the victims, places en, then places again whichever of the
// victims and the refills fit. It keeps the result only if that is better.
func (a *assignment) exchange(en *entry, victims []*entry) bool {
	if a.hopeless(en) {
		a.effort--
		return false
	}
	before := a.mark()
	a.lift(en)
	a.lift(victims...)
	placed := a.place(en)
	if placed {
		s := &a.search
		s.others = append(append(s.others[:0], victims...), s.refills...)
		a.sorter.sort(s.others, func(other *entry) float64 { return other.maxWorth })
		a.greedy(s.others)
		if a.total > before.total*(1+tolerance) {
			a.keep(before)
			return true
		}
	}
	a.rewind(before)
	return false
}
