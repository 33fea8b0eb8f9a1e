package calibrate

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/evidence"
)

// search adds the proposals that the log speaks for, for as long as a replay bears one out.
type search struct {
	*replayer
	waiting evidence.Unexplained // of the record
	noise   *noise

	best    *trial
	budget  int             // the count of replays at which it stops proposing
	failed  map[string]bool // by id, since the last retry
	dropped []*proposal     // in the order in which they were, with repeats
}

// stage proposes what has not yet failed.
type stage func() []*proposal

// glance spends a few replays on what the log attests best.
func (s *search) glance() error {
	const replays = 10
	s.budget = s.replays + replays
	return s.climb(s.withStops, s.nodeOutages)
}

// finish prefers what the log attests without exception to what it attests with some, and both to guesses.
// It leaves enough replays to prune the best search so far.
func (s *search) finish(best *search) error {
	s.budget = searchReplays - len(best.best.kept) - 2
	return s.climb(
		s.withStops,
		func() []*proposal { return s.fresh(s.nodeOutages(), s.standing(fewExceptions)) },
		func() []*proposal { return s.fresh(s.guesses(), s.standing(manyExceptions)) },
		s.variants,
	)
}

// climb goes back to the first stage after each gain. That may also make
// a proposal that failed worth another try, once nothing else is left.
func (s *search) climb(stages ...stage) error {
	for retried := s.best; ; {
		improved, err := s.advance(stages)
		switch {
		case err != nil:
			return err
		case improved:
		case s.best == retried:
			return nil
		default:
			retried = s.best
			clear(s.failed)
		}
	}
}

// advance tries the stages in turn until one brings a gain.
func (s *search) advance(stages []stage) (improved bool, err error) {
	for _, propose := range stages {
		// A standing rule that fails frees its waiting for others to explain.
		for s.affordable() > 0 {
			proposals := propose()
			if len(proposals) == 0 {
				break
			}
			improved, err = s.try(proposals)
			if improved || err != nil {
				return improved, err
			}
		}
	}
	return false, nil
}

func (s *search) isDone() bool {
	const closeEnough = 0.02
	return s.best.misfit.sum() < 2*closeEnough
}

// affordable returns how many proposals a round may try, leaving replays to join them, to prune, and for the result.
func (s *search) affordable() int {
	if s.isDone() {
		return 0
	}
	reserved := 1 + len(s.best.kept) + 1 + mostJoined + 1
	return min(s.budget, searchReplays-reserved) - s.replays
}

// try keeps the proposal that helps most or, if that is better still, the next best ones with it.
func (s *search) try(proposals []*proposal) (improved bool, err error) {
	proposals = proposals[:min(len(proposals), s.affordable())]
	var sets [][]*proposal
	for _, p := range proposals {
		sets = append(sets, adding(s.best.kept, p))
	}
	trials, err := s.trials(sets...)
	if err != nil {
		return false, err
	}
	var helpful []*trial
	for i, p := range proposals {
		if trials[i].beats(s.best) {
			helpful = append(helpful, trials[i])
			continue
		}
		s.failed[p.id()] = true
		s.dropped = append(s.dropped, p)
	}
	if helpful == nil {
		return false, nil
	}
	slices.SortStableFunc(helpful, (*trial).compare)
	s.best = helpful[0]
	return true, s.join(helpful[1:])
}

const mostJoined = 2

// join adds to the best trial what the next best ones added, if together they beat it.
func (s *search) join(others []*trial) error {
	kept := s.best.kept
	for _, t := range others {
		p := t.kept[len(t.kept)-1]
		if len(kept) < len(s.best.kept)+mostJoined && !slices.ContainsFunc(kept, p.isRival) {
			kept = adding(kept, p)
		}
	}
	if len(kept) == len(s.best.kept) {
		return nil
	}
	trials, err := s.trials(kept)
	if err == nil && trials[0].beats(s.best) {
		s.best = trials[0]
	}
	return err
}

// prune takes out, oldest first, each proposal that does not help beside the others, with no excuse for luck.
// Taking one out changes the others' figures, and may do the same to them, so it goes round again
// while it can afford to.
func (s *search) prune() error {
	for {
		before := s.best
		for _, p := range before.kept {
			if err := s.judge(p); err != nil {
				return err
			}
		}
		if s.best == before || s.replays+len(s.best.kept) >= MaxReplays {
			return nil
		}
	}
}

func (s *search) judge(p *proposal) error {
	rest := slices.DeleteFunc(slices.Clone(s.best.kept), func(other *proposal) bool { return other == p })
	trials, err := s.trials(rest)
	if err != nil {
		return err
	}
	without := trials[0]
	p.without, p.with = without.misfit, s.best.misfit
	if !p.helps(p.without, p.with, 0) && without.notRun <= s.best.notRun {
		s.best = without
		s.dropped = append(s.dropped, p)
	}
	return nil
}
