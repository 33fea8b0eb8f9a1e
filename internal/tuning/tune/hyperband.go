package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
)

// hyperband runs brackets of successive halving (Li et al. 2018). As in Katib,
// the budget is written into a parameter, whatever that parameter's own range,
// and a promoted trial starts from scratch. While a bracket waits for a rung to
// finish, free slots go to the next bracket, so any parallelism works.
type hyperband struct {
	*Search
	resource int     // the parameter that carries the budget
	full     float64 // the largest budget
	eta      float64
	depth    int // halvings in the most aggressive bracket

	opened int
	open   []*bracket // oldest first
}

// bracket holds the state of one bracket's current rung.
type bracket struct {
	number   int
	halvings int // still to come
	size     int
	trials   []ID
	finished int
	promoted []ID // from the rung below, best first; nil on the first rung
}

func newHyperband(s *Search, set *settings) algorithm {
	h := &hyperband{Search: s, full: set.number("r_l", 0, 1, 1e9), eta: set.number("eta", 3, 1.1, 1000)}
	name, given := set.text("resource_name")
	h.resource = s.Space.Index(name)
	missing := input.Errorf("hyperband needs this setting")
	switch {
	case !given:
		set.fail("resource_name", missing.Fix("name the parameter that sets a trial's length"))
	case h.resource < 0:
		set.fail("resource_name", input.Unknown("parameter", name, s.Space.Names()))
	case s.Space[h.resource].list != nil:
		set.fail("resource_name", input.Errorf("parameter %q is a list", name).Fix("make it an int or a double"))
	case h.full == 0:
		set.fail("r_l", missing.Fix("give the largest value of %s", name))
	default:
		h.depth = int(math.Log(h.full)/math.Log(h.eta) + 1e-9)
	}
	return h
}

func (h *hyperband) newBracket() *bracket {
	s := h.depth - h.opened%(h.depth+1)
	size := math.Ceil(float64(h.depth+1)/float64(s+1)*math.Pow(h.eta, float64(s)) - 1e-9)
	return &bracket{number: h.opened, halvings: s, size: int(size)}
}

func (h *hyperband) propose(rng *rand.Rand) Proposal {
	b := h.newBracket()
	if i := slices.IndexFunc(h.open, func(b *bracket) bool { return len(b.trials) < b.size }); i >= 0 {
		b = h.open[i]
	}
	p := Fresh(h.Space.sample(rng))
	if b.promoted != nil {
		id := b.promoted[len(b.trials)]
		p = h.child(id, Promote, slices.Clone(h.trials[id].Point))
	}
	budget := rounded(h.full/math.Pow(h.eta, float64(b.halvings)), 'g', 10)
	if h.Space[h.resource].Kind == Int {
		budget = max(math.Floor(budget), 1)
	}
	p.Point[h.resource] = budget
	return p.in(b.number)
}

func (h *hyperband) bracketOf(id ID) int {
	return slices.IndexFunc(h.open, func(b *bracket) bool { return b.number == h.trials[id].Group })
}

func (h *hyperband) added(id ID) {
	if h.trials[id].Group == h.opened {
		h.open = append(h.open, h.newBracket())
		h.opened++
	}
	if i := h.bracketOf(id); i >= 0 {
		h.open[i].trials = append(h.open[i].trials, id)
	}
}

func (h *hyperband) told(id ID) {
	i := h.bracketOf(id)
	if i < 0 {
		return
	}
	b := h.open[i]
	b.finished++
	if b.finished < b.size {
		return
	}
	ranked := slices.DeleteFunc(b.trials, func(id ID) bool { return !h.trials[id].Scored() })
	if b.halvings == 0 || len(ranked) == 0 {
		h.open = slices.Delete(h.open, i, i+1)
		return
	}
	slices.SortStableFunc(ranked, func(a, b ID) int { return cmp.Compare(h.loss(a), h.loss(b)) })
	size := min(max(int(float64(b.size)/h.eta), 1), len(ranked))
	*b = bracket{number: b.number, halvings: b.halvings - 1, size: size, promoted: ranked[:size]}
}
