package calibrate

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/evidence"
)

// The kinds of proposal that replace one another.
const (
	wholeCluster = "the whole cluster"
	someNodes    = "some nodes"
	policyKey    = "policy"
	placementKey = "placement"
)

const (
	noExceptions   evidence.Tolerance = 0
	fewExceptions  evidence.Tolerance = 0.03
	manyExceptions evidence.Tolerance = 0.1
)

// aRound is how many rules of one kind are tried side by side.
const aRound = 3

// fresh leaves out the proposals that have failed, those that are kept, and repeats.
func (s *search) fresh(lists ...[]*proposal) (all []*proposal) {
	for _, p := range slices.Concat(lists...) {
		same := func(other *proposal) bool { return other.id() == p.id() }
		if !s.failed[p.id()] && !slices.ContainsFunc(s.best.kept, same) && !slices.ContainsFunc(all, same) {
			all = append(all, p)
		}
	}
	return all
}

// unexplained is the waiting that the kept rules leave.
func (s *search) unexplained() evidence.Unexplained {
	return s.waiting.Without(rulesOf(s.best.kept)...)
}

// standing proposes the standing rules that the log breaks no more than is tolerated.
func (s *search) standing(tolerance evidence.Tolerance) []*proposal {
	left := s.unexplained()
	find := func(name string, f finder) []*proposal {
		found := s.fresh(each(s.noise.above(fmt.Sprint(name, tolerance), f, left)))
		return found[:min(len(found), aRound)]
	}
	return s.fresh(
		find("caps", func(u evidence.Unexplained) []evidence.Rule { return u.Caps(tolerance, 2*aRound) }),
		find("calendars", func(u evidence.Unexplained) []evidence.Rule { return u.Calendars(tolerance, aRound) }),
		// Nodes that many starts needed were there, whatever is tolerated.
		each(besidesStops(left).Absences(min(tolerance, fewExceptions), s.noise.waiting.Log)),
		each(s.delay()),
	)
}

func besidesStops(u evidence.Unexplained) evidence.Unexplained { return u.Without(u.Stops(false)...) }

// withStops adds outages of the whole cluster to the rules that the log never breaks. Outages are only for waiting that
// no cap or calendar has a claim on, since enough of them could explain anything, and no part is held out from them.
func (s *search) withStops() []*proposal {
	standing := s.standing(noExceptions)
	if s.keeps(wholeCluster) {
		return standing
	}
	claims := slices.DeleteFunc(rulesOf(standing), func(r evidence.Rule) bool { return r.Key == admit.OutageKey })
	left := s.unexplained().Without(claims...)
	return s.fresh(together(left.Stops(false), wholeCluster), together(left.Stops(true), wholeCluster), standing)
}

// nodeOutages proposes them from when the nodes fell idle, with a drain before that as their variant.
func (s *search) nodeOutages() []*proposal {
	if s.keeps(someNodes) {
		return nil
	}
	left := s.unexplained()
	propose := func(drained bool) []*proposal {
		find := func(u evidence.Unexplained) []evidence.Rule { return besidesStops(u).NodeOutages(drained) }
		return together(s.noise.above(someNodes, find, left), someNodes)
	}
	proposals := s.fresh(propose(false))
	for _, p := range proposals {
		p.variants = propose(true)
	}
	return proposals
}

// variants proposes those of what is kept. They come last, lest one that adds waiting stand in for a missing rule.
func (s *search) variants() (all []*proposal) {
	for _, p := range s.best.kept {
		all = append(all, p.variants...)
	}
	return s.fresh(all)
}

func (s *search) delay() []evidence.Rule {
	if s.sets(admit.DelayKey) {
		return nil
	}
	return s.waiting.Delay(s.noise.waiting.Log)
}

func (s *search) keeps(rivals string) bool {
	return slices.ContainsFunc(s.best.kept, (&proposal{rivals: rivals}).isRival)
}

// sets reports whether the user or an input file gives a key.
func (s *search) sets(key string) bool {
	return slices.ContainsFunc(s.setup.Values.Entries, func(e config.Entry) bool { return e.Canonical() == key })
}
