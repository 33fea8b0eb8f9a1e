package calibrate

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// This file guesses how the site's scheduler works, where no file or setting says.

// beginSearch replays the log under a scheduler and no rules, which shows what is noise under it.
func beginSearch(r *replayer, waiting evidence.Unexplained, scheduler []*proposal) (*search, *result.Result, error) {
	results, err := r.play(true, scheduler)
	if err != nil {
		return nil, nil, err
	}
	return &search{
		replayer: r, waiting: waiting, best: r.known[idOf(scheduler)], failed: map[string]bool{},
		noise: newNoise(evidence.Replayed(&r.setup.Inputs, results[0].Detail)),
	}, results[0], nil
}

// searchAll returns the best of a search under each scheduler that the site may run, starting from the first.
// A scheduler cannot be judged before the rules are: a stricter one would stand in for them.
func searchAll(first *search) (*search, error) {
	searches, err := first.glanceAtPolicies()
	if err != nil {
		return nil, err
	}
	placed, err := searches[0].choosePlacement()
	if err != nil {
		return nil, err
	}
	if placed != searches[0] {
		searches = slices.Insert(searches, 0, placed)
	}
	best := searches[0]
	for _, s := range searches {
		if best.isDone() {
			break
		}
		if err := s.finish(best); err != nil {
			return nil, err
		}
		if s.best.compare(best.best) < 0 {
			best = s
		}
	}
	return best, best.prune()
}

// glanceAtPolicies returns this search and one for each other policy, the most promising first.
func (s *search) glanceAtPolicies() ([]*search, error) {
	all := []*search{s}
	if err := s.glance(); err != nil {
		return nil, err
	}
	for _, policy := range s.candidates() {
		if policy == s.setup.Policy || all[len(all)-1].isDone() {
			continue
		}
		next, _, err := beginSearch(s.replayer, s.waiting, []*proposal{choice(policyKey, policy.Name)})
		if err != nil {
			return nil, err
		}
		if err := next.glance(); err != nil {
			return nil, err
		}
		all = append(all, next)
	}
	slices.SortStableFunc(all, func(a, b *search) int { return a.best.compare(b.best) })
	return all, nil
}

// choosePlacement tries other placements under each policy, with and without the rules
// found so far. Nodes that a placement fragments could otherwise pass for absent ones.
func (s *search) choosePlacement() (*search, error) {
	if s.isDone() {
		return s, nil
	}
	rules := slices.DeleteFunc(slices.Clone(s.best.kept), func(p *proposal) bool { return p.rules == nil })
	var sets [][]*proposal
	for _, scheduler := range s.placements() {
		sets = append(sets, scheduler)
		if len(rules) > 0 {
			sets = append(sets, slices.Concat(scheduler, rules))
		}
	}
	trials, err := s.trials(sets...)
	if err != nil {
		return nil, err
	}
	best := s.best
	for _, t := range trials {
		if t.compare(best) < 0 {
			best = t
		}
	}
	if best == s.best {
		return s, nil
	}
	scheduler := slices.DeleteFunc(slices.Clone(best.kept), func(p *proposal) bool { return p.rules != nil })
	next, _, err := beginSearch(s.replayer, s.waiting, scheduler)
	if err != nil {
		return nil, err
	}
	next.best = best
	return next, nil
}

// choice guesses that a key names a component.
func choice(key, name string) *proposal {
	guess := control.Guess{Says: "the scheduler works like " + key + " " + name}
	guess.Settings = []model.Setting{{Key: key, Value: name}}
	return &proposal{guess: guess, rivals: key}
}

// candidates lists the policies that real sites run, or only the one that the scenario or its files name.
func (s *search) candidates() control.List[*control.Policy] {
	if s.sets(policyKey) {
		return control.List[*control.Policy]{s.setup.Policy}
	}
	return catalog.All.Policies.Where(func(p *control.Policy) bool { return p.Deployed })
}

// placements pairs each candidate that has no placement of its own with each other one that real sites use.
func (s *search) placements() (schedulers [][]*proposal) {
	if s.sets(placementKey) {
		return nil
	}
	isOther := func(p *control.Placement) bool { return p.Deployed && p != catalog.All.DefaultPlacement }
	for _, policy := range s.candidates() {
		if policy.Placement != nil || policy.ChoosesNodes {
			continue
		}
		var chosen []*proposal
		if policy != s.setup.Policy {
			chosen = adding(chosen, choice(policyKey, policy.Name))
		}
		for _, placement := range catalog.All.Placements.Where(isOther) {
			schedulers = append(schedulers, adding(chosen, choice(placementKey, placement.Name)))
		}
	}
	return schedulers
}

// guesses proposes values for the settings of the scheduler that nothing gives.
func (s *search) guesses() (all []*proposal) {
	policy, _ := catalog.All.Policies.Find(policyKey, s.best.policy) // a custom one has no guesses
	if policy == nil || policy.Guesses == nil {
		return nil
	}
	for _, guess := range policy.Guesses(s.setup.Values, s.waiting.Precedence) {
		if !slices.ContainsFunc(guess.Settings, func(setting model.Setting) bool { return s.sets(setting.Key) }) {
			all = append(all, &proposal{guess: guess, rivals: guess.Settings[0].Key})
		}
	}
	return s.fresh(all)
}
