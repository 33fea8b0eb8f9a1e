package kueue

import (
	"cmp"
	"slices"

	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// mode is how a claim can be met, from worst to best.
type mode uint8

const (
	no      mode = iota
	stuck        // it needs victims, and there are none
	preempt      // some of its victims are of its own queue
	reclaim      // all of them are of others
	fit
)

// grade is a mode, and how far up the tree it has to borrow.
type grade struct {
	mode  mode
	level int
}

// prefers reports whether a queue would sooner have one grade than another.
func (q *queue) prefers(a, b grade) bool {
	byMode, byLevel := cmp.Compare(a.mode, b.mode), cmp.Compare(b.level, a.level)
	if q.PrefersOwnQuota && a.mode > stuck && b.mode > stuck {
		return cmp.Or(byLevel, byMode) > 0
	}
	return a.mode != no && cmp.Or(byMode, byLevel) > 0
}

func (q *queue) stopsAt(g grade) bool {
	return g.mode > stuck && (g.mode == fit || !q.NextIfPreempting) && (g.level == 0 || !q.NextIfBorrowing)
}

// bid is a workload's choice of flavors in one cycle.
type bid struct {
	*workload
	grade                  // the worst mode and the highest level
	flavors []*spec.Flavor // by choice
	// wants is all that it would take, each cell once, and short the part that does not fit.
	wants, short []claim
	// stoppedAt is what workload.resume becomes if the bid fails. It is nil if every flavor was tried.
	stoppedAt []int
	// lacks is a cell that kept it from fitting, or one of the two below.
	lacks   cell
	victims []victim
	// shortage is set if one choice alone dooms it.
	shortage shortage
}

const (
	noDomain cell = -1 // the nodes of a topology
	// noTurn is for a head that lost a flavor to another queue, and has no later one that suits it.
	noTurn cell = -2
)

// assign chooses a workload's flavors, and its victims if it needs any.
func (k *kueue) assign(w *workload, b *bid) {
	*b = bid{workload: w, grade: grade{mode: fit}, flavors: b.flavors[:0], wants: b.wants[:0], short: b.short[:0]}
	b.lacks = noTurn
	if w.kind.never != "" {
		b.mode = no
		return
	}
	for i := range w.kind.choices {
		k.choose(b, i)
		if b.mode == no {
			return
		}
	}
	k.checkTopology(b)
	if b.mode != fit && b.mode != no {
		b.victims = k.findVictims(&attempt{workload: w, wants: b.wants, short: b.short, placed: k.placeable(b)})
	}
}

// choose adds the flavor of one choice to a bid.
func (k *kueue) choose(b *bid, choice int) {
	options, q := b.kind.choices[choice].options, b.queue
	first := 0
	if b.resume != nil {
		first = b.resume[choice]
	}
	var best *option
	var bestGrade grade
	var short shortage
	for i := first; i < len(options); i++ {
		g, worst := k.gradeOption(b, &options[i])
		if i < len(short) {
			short[i] = worst
		}
		stops := q.stopsAt(g)
		if stops || q.prefers(g, bestGrade) {
			best, bestGrade = &options[i], g
		}
		if stops {
			b.stopAt(choice, (i+1)%len(options))
			break
		}
	}
	// A later pod set's claims depend on the flavors of the earlier ones.
	if bestGrade.mode <= stuck && first == 0 && len(options) <= len(short) && b.kind.choices[choice].podSet == 0 {
		b.shortage = short
	}
	b.mode, b.level = min(b.mode, bestGrade.mode), max(b.level, bestGrade.level)
	if best == nil {
		return
	}
	b.flavors = append(b.flavors, best.flavor)
	for _, c := range best.claims {
		b.wants = added(b.wants, c)
		if amountIn(b.wants, c.cell) > q.free(c.cell) {
			b.short, b.lacks = added(b.short, c), c.cell
		}
	}
}

func (b *bid) stopAt(choice, next int) {
	if next == 0 {
		return
	}
	if b.stoppedAt == nil {
		b.stoppedAt = make([]int, len(b.kind.choices))
	}
	b.stoppedAt[choice] = next
}

func added(claims []claim, more claim) []claim {
	at := slices.IndexFunc(claims, func(c claim) bool { return c.cell == more.cell })
	if at < 0 {
		return append(claims, more)
	}
	claims[at].amount += more.amount
	return claims
}

func amountIn(claims []claim, of cell) units {
	for _, c := range claims {
		if c.cell == of {
			return c.amount
		}
	}
	return 0
}

// gradeOption grades each resource alone, on top of what the bid has taken, and returns the worst.
func (k *kueue) gradeOption(b *bid, o *option) (worst grade, of claim) {
	if o.claims == nil {
		return grade{}, claim{}
	}
	worst = grade{mode: fit}
	for _, c := range o.claims {
		c.amount += amountIn(b.wants, c.cell)
		g := k.gradeClaim(b.workload, c)
		if g.mode == no {
			b.lacks = c.cell
			return grade{}, c
		}
		if b.queue.prefers(worst, g) {
			worst, of = g, c
		}
	}
	return worst, of
}

func (k *kueue) gradeClaim(w *workload, c claim) grade {
	q := w.queue
	if c.amount > q.capacity[c.cell] {
		return grade{}
	}
	level, coveredBelowRoot := q.level(c)
	switch {
	case c.amount <= q.free(c.cell):
		return grade{fit, level}
	case c.amount > q.quota[c.cell] && !coveredBelowRoot && !k.preemptsToBorrow(q):
		return grade{}
	}
	claims := []claim{c}
	victims := k.findVictims(&attempt{workload: w, wants: claims, short: claims})
	if victims == nil {
		return grade{stuck, level}
	}
	g := grade{mode: reclaim}
	for _, v := range victims {
		v.queue.give(v.claims)
		if v.queue == q {
			g.mode = preempt
		}
	}
	g.level, _ = q.level(c)
	restore(victims)
	return g
}

func (k *kueue) preemptsToBorrow(q *queue) bool {
	return q.BorrowToPreempt || k.FairStrategies != nil && q.Reclaim != spec.Never
}
