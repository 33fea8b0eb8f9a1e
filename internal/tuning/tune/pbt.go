package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// SettingPopulation is the number of lineages that PBT keeps.
const SettingPopulation = "n_population"

// pbt is population-based training (Jaderberg et al. 2017) with no barrier
// between generations. Each member runs one trial at a time. When a slot frees,
// the idle member that is furthest behind is ranked: in the bottom fraction it
// takes the checkpoint and values of a member of the top fraction and perturbs
// them, and otherwise it continues.
//
// With one slot this is exactly the synchronous algorithm. With more slots than
// members, the rest run spares: variants of the winners, which can become donors
// but never add a lineage.
type pbt struct {
	*Search
	threshold  float64
	resample   float64
	maxRetries int
	exploreAll bool

	members []member
	spares  []spare // the best recent ones
	results int     // member trials told, the clock by which spares age
}

type member struct {
	latest     ID  // the trial last handed out, or None
	head, prev ID  // the last two rounds' trials, or None
	rounds     int // trials finished, leaving out those to be retried
	failures   int // in this round
}

type spare struct {
	id    ID
	since int // pbt.results when it ended
}

func newPBT(s *Search, set *settings) algorithm {
	population := set.integer(SettingPopulation, 10, 5, 100_000)
	return &pbt{
		Search:     s,
		members:    slices.Repeat([]member{{latest: None, head: None, prev: None}}, population),
		threshold:  set.number("truncation_threshold", 0.2, 0, 0.5),
		resample:   set.number("resample_probability", 0, 0, 1),
		maxRetries: set.integer("max_retries", 2, 0, 100),
		exploreAll: set.choice("explore", "exploiters", "all") == "all",
	}
}

func (p *pbt) propose(rng *rand.Rand) Proposal {
	i := p.nextMember()
	if i == noGroup {
		return p.offspring(Spare, noGroup, p.rivalsOf(math.MaxInt), rng)
	}
	m := &p.members[i]
	if m.failures > 0 {
		again := p.trials[m.latest].Proposal
		again.Move = Retry
		// Repeating the values is pointless if the checkpoint they were for has gone.
		if again.Parent == None || p.trials[again.Parent].Checkpoint || !p.anyCheckpoint(p.rivalsOf(m.rounds)) {
			return again
		}
		return p.offspring(Exploit, i, p.rivalsOf(m.rounds), rng)
	}
	if m.head == None {
		return p.offspring(Start, i, nil, rng)
	}
	rivals := p.rivalsOf(m.rounds)
	if p.loses(m.head, rivals) {
		return p.offspring(Exploit, i, rivals, rng)
	}
	point := p.trials[m.head].Point
	if p.exploreAll {
		point = p.explore(point, rng)
	}
	return p.child(m.head, Continue, point).in(i)
}

// nextMember returns the idle member with the fewest rounds, or noGroup.
func (p *pbt) nextMember() int {
	next := noGroup
	for i := range p.members {
		m := &p.members[i]
		idle := m.latest == None || p.trials[m.latest].State != Running
		if idle && (next == noGroup || m.rounds < p.members[next].rounds) {
			next = i
		}
	}
	return next
}

// rivalsOf returns the results that a member with this many rounds is ranked among.
// One that is ahead is represented by its previous trial; otherwise whoever is
// advanced last would be judged against longer training.
func (p *pbt) rivalsOf(rounds int) []ID {
	rivals := make([]ID, 0, len(p.members)+len(p.spares))
	for i := range p.members {
		switch m := &p.members[i]; {
		case m.rounds > rounds && m.prev != None:
			rivals = append(rivals, m.prev)
		case m.head != None:
			rivals = append(rivals, m.head)
		}
	}
	return rivals
}

// fitness says how much a trial has to pass on, from most to least.
type fitness int

const (
	fullDonor fitness = iota
	scoreOnly         // it has no checkpoint
	unscored
)

func (p *pbt) fitness(id ID) fitness {
	switch t := &p.trials[id]; {
	case !t.Scored():
		return unscored
	case !t.Checkpoint:
		return scoreOnly
	}
	return fullDonor
}

func (p *pbt) anyCheckpoint(rivals []ID) bool {
	return slices.ContainsFunc(rivals, func(id ID) bool { return p.fitness(id) == fullDonor }) ||
		slices.ContainsFunc(p.spares, func(b spare) bool { return p.fitness(b.id) == fullDonor })
}

// compare is a total order, best first, so that tied scores still have losers.
func (p *pbt) compare(a, b ID) int {
	return cmp.Or(cmp.Compare(p.fitness(a), p.fitness(b)), cmp.Compare(p.loss(a), p.loss(b)),
		cmp.Compare(p.trials[a].Group, p.trials[b].Group), cmp.Compare(a, b))
}

// cut returns the size of the top and bottom fractions of n results.
func (p *pbt) cut(n int) int {
	const noise = 1e-9 // 0.07 × 100 is a little over 7 in binary
	return min(int(math.Ceil(p.threshold*float64(n)-noise)), n/2)
}

func (p *pbt) loses(id ID, rivals []ID) bool {
	if p.fitness(id) == unscored || p.fitness(id) == scoreOnly && p.anyCheckpoint(rivals) {
		return true
	}
	worse := 0
	for _, other := range rivals {
		if p.compare(id, other) < 0 {
			worse++
		}
	}
	return worse < p.cut(len(rivals))
}

// offspring derives a trial from a random winner of the rivals and the spares, or
// starts afresh if nobody has a score.
func (p *pbt) offspring(move Move, group int, rivals []ID, rng *rand.Rand) Proposal {
	winners := max(p.cut(len(rivals)), 1)
	if move != Start {
		for _, b := range p.spares {
			rivals = append(rivals, b.id)
		}
	}
	slices.SortFunc(rivals, p.compare)
	if len(rivals) == 0 || p.fitness(rivals[0]) == unscored {
		return Fresh(p.Space.sample(rng)).in(group)
	}
	for p.fitness(rivals[winners-1]) != p.fitness(rivals[0]) {
		winners--
	}
	donor := rivals[rng.IntN(winners)]
	return p.child(donor, move, p.explore(p.trials[donor].Point, rng)).in(group)
}

func (p *pbt) explore(from Point, rng *rand.Rand) Point {
	return each(p.Space, func(i int) float64 {
		if rng.Float64() < p.resample {
			return p.Space[i].Quantile(rng.Float64())
		}
		return p.Space[i].perturb(from[i], rng)
	})
}

func (p *pbt) memberOf(id ID) *member {
	if g := p.trials[id].Group; g >= 0 && g < len(p.members) {
		return &p.members[g]
	}
	return nil
}

func (p *pbt) added(id ID) {
	if m := p.memberOf(id); m != nil {
		m.latest = id
	}
}

func (p *pbt) told(id ID) {
	m := p.memberOf(id)
	switch {
	case m == nil:
		p.spares = append(p.spares, spare{id, p.results})
		slices.SortFunc(p.spares, func(a, b spare) int { return p.compare(a.id, b.id) })
		p.spares = p.spares[:min(len(p.spares), max(p.cut(len(p.members)), 1))]
	case !p.trials[id].Ran() && m.failures < p.maxRetries:
		m.failures++
	default:
		m.prev, m.head = m.head, id
		m.failures = 0
		m.rounds++
		p.results++
		// A spare lasts two rounds, as a member's result does, so that one
		// lucky score cannot hold the population back for good.
		p.spares = slices.DeleteFunc(p.spares, func(b spare) bool { return p.results-b.since > 2*len(p.members) })
	}
}

// possibleDonors visits every finished trial that propose may name as a parent.
func (p *pbt) possibleDonors(visit func(ID)) {
	for _, m := range p.members {
		visit(m.head)
		visit(m.prev)
		if m.failures > 0 {
			visit(p.trials[m.latest].Parent)
		}
	}
	for _, b := range p.spares {
		visit(b.id)
	}
}
