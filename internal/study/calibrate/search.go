package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// MaxReplays bounds a calibration.
const MaxReplays = 90

// search adds the proposals that the log speaks for, for as long as a replay bears one out.
type search struct {
	ctx      context.Context
	base     *scenario.Scenario
	setup    *scenario.Setup
	sizer    admit.Sizer
	progress func(done, total int)

	waiting evidence.Unexplained // of the record
	// clean is a replay's log, in which there is nothing to find, and noise is what passes for an outage there.
	clean *evidence.Log
	noise float64

	first, best *trial
	replays     int
	failed      map[string]*proposal // by id
	dropped     []*proposal          // in the order in which they were, with repeats
}

// trial is a replay with some proposals.
type trial struct {
	kept   []*proposal
	result *result.Result
	misfit Misfit
}

// beats also refuses a trial that drops jobs, which would shorten the others' waits.
func (t *trial) beats(other *trial) bool {
	newest := t.kept[len(t.kept)-1]
	return t.result.Recorded.NotRun <= other.result.Recorded.NotRun &&
		newest.helps(other.misfit, t.misfit, other.misfit.luck())
}

func (s *search) scenario(kept []*proposal) *scenario.Scenario {
	with := s.base
	for _, f := range findingsOf(kept, s.setup.Values.Given) {
		with = with.With(f.settings()...)
	}
	return with
}

// play replays each set of proposals, on all cores.
func (s *search) play(o scenario.Options, sets ...[]*proposal) ([]*trial, error) {
	trials, before := make([]*trial, len(sets)), s.replays
	s.replays += len(sets)
	progress := func(done, _ int) { s.progress(before+done, MaxReplays) }
	return trials, study.Parallel(s.ctx, len(sets), progress, func(i int) (err error) {
		trials[i], err = s.playOne(o, sets[i])
		return err
	})
}

// playOne averages the misfit over the policy's timings, if it has any, since on a small log they differ much.
func (s *search) playOne(o scenario.Options, kept []*proposal) (*trial, error) {
	var misfits []Misfit
	judge := func(res *result.Result) { misfits = append(misfits, misfitOf(res.Detail, s.setup.Jobs, s.sizer)) }
	o.EachTiming = judge
	res, err := s.scenario(kept).Simulate(s.ctx, o)
	switch {
	case err != nil:
		return nil, err
	case res.Recorded == nil:
		return nil, errNothingRan
	case misfits == nil:
		judge(res)
	}
	return &trial{kept, res, average(misfits)}, nil
}

// run prefers what the log attests without exception to what it attests with some, and both to guesses.
// Whatever is kept may make a proposal that failed worth another try, once nothing else is left.
func (s *search) run() error {
	if err := s.begin(); err != nil {
		return err
	}
	stages := []func() []*proposal{
		s.withStops,
		func() []*proposal { return s.fresh(s.nodeOutages(), s.standing(0.03)) },
		s.guesses,
		func() []*proposal { return s.standing(0.1) },
	}
	for retried := s.best; ; {
		improved, err := s.advance(stages)
		switch {
		case err != nil:
			return err
		case improved:
		case s.best == retried:
			return s.prune()
		default:
			retried = s.best
			clear(s.failed)
		}
	}
}

// begin replays the scenario as it is, and chooses a policy if nothing names one.
func (s *search) begin() error {
	trials, err := s.play(scenario.Options{History: true}, nil)
	if err != nil {
		return err
	}
	s.first, s.best = trials[0], trials[0]
	changed, err := s.try(s.policies())
	if changed && err == nil {
		trials, err = s.play(scenario.Options{History: true}, s.best.kept)
	}
	if err != nil {
		return err
	}
	s.clean = evidence.Replayed(&s.setup.Inputs, trials[0].result.Detail)
	s.noise = s.clean.Unexplained().Noise()
	return nil
}

// advance tries the stages in turn until one brings a gain.
func (s *search) advance(stages []func() []*proposal) (improved bool, err error) {
	for _, propose := range stages {
		// A standing rule that fails frees its waiting for others to explain.
		for proposals := propose(); len(proposals) > 0 && s.affordable() > 0; proposals = propose() {
			improved, err = s.try(proposals)
			if improved || err != nil {
				return improved, err
			}
		}
	}
	return false, nil
}

// affordable returns how many proposals a round may try, leaving replays for joining them and for pruning.
func (s *search) affordable() int {
	const closeEnough = 0.02
	if s.best.misfit.sum() < 2*closeEnough {
		return 0
	}
	return max(0, MaxReplays-s.replays-len(s.best.kept)-4)
}

// try keeps the proposal that helps most or, if that is better still, the three that do.
func (s *search) try(proposals []*proposal) (improved bool, err error) {
	proposals = proposals[:min(len(proposals), s.affordable())]
	var sets [][]*proposal
	for _, p := range proposals {
		sets = append(sets, adding(s.best.kept, p))
	}
	trials, err := s.play(scenario.Options{}, sets...)
	if err != nil {
		return false, err
	}
	var helpful []*trial
	for i, p := range proposals {
		p.without, p.with = s.best.misfit, trials[i].misfit
		if os.Getenv("CALDEBUG") != "" {
			fmt.Fprintf(os.Stderr, "%2d %.3f %.3f -> %.3f %.3f mean %6.0f %v %.110s\n", s.replays, p.without.Fitted, p.without.HeldOut, p.with.Fitted, p.with.HeldOut, trials[i].result.Wait.Mean, trials[i].beats(s.best), p.says())
		}
		if trials[i].beats(s.best) {
			helpful = append(helpful, trials[i])
			continue
		}
		s.failed[p.id()] = p
		s.dropped = append(s.dropped, p)
	}
	if helpful == nil {
		return false, nil
	}
	slices.SortStableFunc(helpful, func(a, b *trial) int { return cmp.Compare(a.misfit.sum(), b.misfit.sum()) })
	s.best = helpful[0]
	return true, s.join(helpful[1:])
}

// join adds to the best trial what the next best ones added, if together they beat it.
func (s *search) join(others []*trial) error {
	const most = 2
	kept := s.best.kept
	for _, t := range others {
		p := t.kept[len(t.kept)-1]
		if len(kept) < len(s.best.kept)+most && !slices.ContainsFunc(kept, p.isRival) {
			kept = adding(kept, p)
		}
	}
	if len(kept) == len(s.best.kept) {
		return nil
	}
	trials, err := s.play(scenario.Options{}, kept)
	if err == nil && trials[0].beats(s.best) {
		s.best = trials[0]
	}
	return err
}

// prune takes out, oldest first, each proposal that those after it have made needless.
func (s *search) prune() error {
	for _, p := range slices.Clone(s.best.kept) {
		rest := slices.DeleteFunc(slices.Clone(s.best.kept), func(other *proposal) bool { return other == p })
		without := s.first
		if len(rest) > 0 {
			trials, err := s.play(scenario.Options{}, rest)
			if err != nil {
				return err
			}
			without = trials[0]
		}
		p.without, p.with = without.misfit, s.best.misfit
		if os.Getenv("CALDEBUG") != "" {
			fmt.Fprintf(os.Stderr, "prune %.3f %.3f -> %.3f %.3f %.110s\n", p.without.Fitted, p.without.HeldOut, p.with.Fitted, p.with.HeldOut, p.says())
		}
		if !p.helps(p.without, p.with, 0) {
			s.best = without
			s.dropped = append(s.dropped, p)
		}
	}
	return nil
}
