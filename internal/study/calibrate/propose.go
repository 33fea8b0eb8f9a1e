package calibrate

import (
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/model"
)

// The kinds of proposal that replace one another.
const (
	wholeCluster = "the whole cluster"
	someNodes    = "some nodes"
	policyKey    = "policy"
)

// capsARound is how many caps are tried side by side.
const capsARound = 3

// fresh leaves out the proposals that have failed, those that are kept, and repeats.
func (s *search) fresh(lists ...[]*proposal) (all []*proposal) {
	for _, p := range slices.Concat(lists...) {
		same := func(other *proposal) bool { return other.id() == p.id() }
		if s.failed[p.id()] == nil && !slices.ContainsFunc(s.best.kept, same) && !slices.ContainsFunc(all, same) {
			all = append(all, p)
		}
	}
	return all
}

// unexplained is the waiting that the kept rules leave, those with some rivals aside.
func (s *search) unexplained(besides string) evidence.Unexplained {
	kept := slices.DeleteFunc(slices.Clone(s.best.kept), (&proposal{rivals: besides}).isRival)
	return s.waiting.Without(rulesOf(kept)...)
}

// standing proposes the standing rules that the log breaks no more than is tolerated.
func (s *search) standing(tolerance evidence.Tolerance) []*proposal {
	left := s.unexplained("")
	caps := s.fresh(each(left.Caps(tolerance, 2*capsARound)))
	return s.fresh(
		caps[:min(len(caps), capsARound)],
		each(left.Calendar(tolerance)),
		each(left.Without(left.Stops(false)...).Absences(tolerance)),
		each(s.delay()),
	)
}

// withStops adds outages of the whole cluster to the rules that the log never breaks. Outages are only for waiting that
// no standing rule has a claim on, since enough of them could explain anything, and no part is held out from them.
func (s *search) withStops() []*proposal {
	standing := s.standing(0)
	if s.keeps(wholeCluster) {
		return standing
	}
	left := s.unexplained("").Without(rulesOf(slices.DeleteFunc(slices.Clone(standing), func(p *proposal) bool { return p.rules[0].Key == admit.OutageKey }))...)
	return s.fresh(standing, together(left.Stops(false), wholeCluster), together(left.Stops(true), wholeCluster))
}

func (s *search) nodeOutages() []*proposal {
	if s.keeps(someNodes) {
		return nil
	}
	left := s.unexplained("")
	return s.fresh(together(left.Without(left.Stops(false)...).NodeOutages(s.noise), someNodes))
}

func (s *search) delay() []evidence.Rule {
	if s.sets(admit.DelayKey) {
		return nil
	}
	return s.waiting.Delay(s.clean)
}

func (s *search) keeps(rivals string) bool {
	return slices.ContainsFunc(s.best.kept, (&proposal{rivals: rivals}).isRival)
}

// sets reports whether the user or an input file gives a key.
func (s *search) sets(key string) bool {
	return slices.ContainsFunc(s.setup.Values.Entries, func(e config.Entry) bool { return e.Canonical() == key })
}

// policies proposes those that real sites run, unless the scenario or its files say which this one does.
func (s *search) policies() (all []*proposal) {
	if s.sets(policyKey) {
		return nil
	}
	for _, p := range catalog.All.Policies {
		if p.Deployed && p.Name != s.best.result.Policy {
			choice := []model.Setting{{Key: policyKey, Value: p.Name}}
			guess := control.Guess{Says: "the scheduler works like policy " + p.Name, Settings: choice}
			all = append(all, &proposal{guess: guess, rivals: policyKey})
		}
	}
	return all
}

// guesses proposes values for the settings of the scheduler that nothing gives.
func (s *search) guesses() []*proposal {
	all := s.policies()
	policy, _ := catalog.All.Policies.Find(policyKey, s.best.result.Policy) // a custom one has no guesses
	if policy == nil || policy.Guesses == nil {
		return s.fresh(all)
	}
	for _, guess := range policy.Guesses(s.setup.Values, s.waiting.Precedence) {
		if !slices.ContainsFunc(guess.Settings, func(setting model.Setting) bool { return s.sets(setting.Key) }) {
			all = append(all, &proposal{guess: guess, rivals: guess.Settings[0].Key})
		}
	}
	return s.fresh(all)
}
