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
	bench   []benched // the best recent spares
	results int       // member trials told, the clock by which spares age
}

type member struct {
	latest     ID  // the trial last handed out, or None
	head, prev ID  // the last two rounds' trials, or None
	rounds     int // trials finished, leaving out those to be retried
	failures   int // in this round
}

type benched struct {
	id    ID
	since int
}

func newPBT(s *Search, set *settings) algorithm {
	p := &pbt{
		Search:     s,
		members:    make([]member, set.integer(SettingPopulation, 10, 5, 100_000)),
		threshold:  set.number("truncation_threshold", 0.2, 0, 0.5),
		resample:   set.number("resample_probability", 0, 0, 1),
		maxRetries: set.integer("max_retries", 2, 0, 100),
		exploreAll: set.choice("explore", "exploiters", "all") == "all",
	}
	for i := range p.members {
		p.members[i] = member{latest: None, head: None, prev: None}
	}
	return p
}

func (p *pbt) propose(rng *rand.Rand) Proposal {
	i := p.nextMember()
	if i == noGroup {
		return p.offspring(Spare, noGroup, p.field(math.MaxInt), rng)
	}
	m := &p.members[i]
	if m.failures > 0 {
		again := p.trials[m.latest].Proposal
		again.Move = Retry
		// Repeating the values is pointless if the checkpoint they were for has gone.
		if again.Parent == None || p.trials[again.Parent].Checkpoint || !p.anyCheckpoint(p.field(m.rounds)) {
			return again
		}
		return p.offspring(Exploit, i, p.field(m.rounds), rng)
	}
	if m.head == None {
		return p.offspring(Start, i, nil, rng)
	}
	field := p.field(m.rounds)
	if p.loses(m.head, field) {
		return p.offspring(Exploit, i, field, rng)
	}
	own := &p.trials[m.head]
	next := Proposal{Point: own.Point, Move: Continue, Parent: m.head, Generation: own.Generation + 1, Group: i}
	if p.exploreAll {
		next.Point = p.explore(own.Point, rng)
	}
	return next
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

// field returns the results that a member with this many rounds is ranked among.
// One that is ahead is represented by its previous trial; otherwise whoever is
// advanced last would be judged against longer training.
func (p *pbt) field(rounds int) []ID {
	field := make([]ID, 0, len(p.members)+len(p.bench))
	for i := range p.members {
		switch m := &p.members[i]; {
		case m.rounds > rounds && m.prev != None:
			field = append(field, m.prev)
		case m.head != None:
			field = append(field, m.head)
		}
	}
	return field
}

// standing is 0 for a full donor, 1 for a score with no checkpoint, 2 for no score.
func (p *pbt) standing(id ID) int {
	switch t := &p.trials[id]; {
	case !t.Scored():
		return 2
	case !t.Checkpoint:
		return 1
	}
	return 0
}

func (p *pbt) anyCheckpoint(field []ID) bool {
	return slices.ContainsFunc(field, func(id ID) bool { return p.standing(id) == 0 }) ||
		slices.ContainsFunc(p.bench, func(b benched) bool { return p.standing(b.id) == 0 })
}

// compare is a total order, best first, so that tied scores still have losers.
func (p *pbt) compare(a, b ID) int {
	return cmp.Or(cmp.Compare(p.standing(a), p.standing(b)), cmp.Compare(p.loss(a), p.loss(b)),
		cmp.Compare(p.trials[a].Group, p.trials[b].Group), cmp.Compare(a, b))
}

// cut returns the size of the top and bottom fractions of n results.
func (p *pbt) cut(n int) int {
	const noise = 1e-9 // 0.07 × 100 is a little over 7 in binary
	return min(int(math.Ceil(p.threshold*float64(n)-noise)), n/2)
}

func (p *pbt) loses(id ID, field []ID) bool {
	if s := p.standing(id); s == 2 || s == 1 && p.anyCheckpoint(field) {
		return true
	}
	worse := 0
	for _, other := range field {
		if p.compare(id, other) < 0 {
			worse++
		}
	}
	return worse < p.cut(len(field))
}

// offspring derives a trial from a random winner of the field and the bench, or
// starts afresh if nobody has a score.
func (p *pbt) offspring(move Move, group int, field []ID, rng *rand.Rand) Proposal {
	winners := max(p.cut(len(field)), 1)
	if move != Start {
		for _, b := range p.bench {
			field = append(field, b.id)
		}
	}
	slices.SortFunc(field, p.compare)
	if len(field) == 0 || p.standing(field[0]) == 2 {
		fresh := Fresh(p.Space.sample(rng))
		fresh.Group = group
		return fresh
	}
	for p.standing(field[winners-1]) != p.standing(field[0]) {
		winners--
	}
	id := field[rng.IntN(winners)]
	donor := &p.trials[id]
	return Proposal{Point: p.explore(donor.Point, rng), Move: move, Parent: id, Generation: donor.Generation + 1, Group: group}
}

func (p *pbt) explore(from Point, rng *rand.Rand) Point {
	point := make(Point, len(from))
	for i := range p.Space {
		if rng.Float64() < p.resample {
			point[i] = p.Space[i].Quantile(rng.Float64())
		} else {
			point[i] = p.Space[i].perturb(from[i], rng)
		}
	}
	return point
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
		p.bench = append(p.bench, benched{id, p.results})
		slices.SortFunc(p.bench, func(a, b benched) int { return p.compare(a.id, b.id) })
		p.bench = p.bench[:min(len(p.bench), max(p.cut(len(p.members)), 1))]
	case !p.trials[id].Ran() && m.failures < p.maxRetries:
		m.failures++
	default:
		m.prev, m.head, m.failures = m.head, id, 0
		m.rounds++
		p.results++
		// A spare lasts two rounds, as a member's result does, so that one
		// lucky score cannot hold the population back for good.
		p.bench = slices.DeleteFunc(p.bench, func(b benched) bool { return p.results-b.since > 2*len(p.members) })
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
	for _, b := range p.bench {
		visit(b.id)
	}
}
