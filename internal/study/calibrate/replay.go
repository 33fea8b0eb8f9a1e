package calibrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// MaxReplays bounds a calibration. The search leaves the last of them to prune's later rounds.
const (
	MaxReplays    = 100
	searchReplays = 90
)

// replayer replays a log with proposals, each set of them once.
type replayer struct {
	ctx      context.Context
	base     *scenario.Scenario
	setup    *scenario.Setup
	sizer    admit.Sizer
	progress func(done, total int)

	replays int
	known   map[string]*trial // by idOf
}

// trial is how a replay with some proposals went.
type trial struct {
	kept   []*proposal
	policy string
	misfit Misfit
	notRun int // jobs that really ran
}

// beats judges the newest proposal. It also refuses a trial that drops jobs, which would shorten the others' waits.
func (t *trial) beats(other *trial) bool {
	newest := t.kept[len(t.kept)-1]
	return t.notRun <= other.notRun && newest.helps(other.misfit, t.misfit, other.misfit.luck())
}

// compare puts first the trial that drops fewer jobs, and then the one that is closer to the record.
func (t *trial) compare(other *trial) int {
	return cmp.Or(cmp.Compare(t.notRun, other.notRun), cmp.Compare(t.misfit.sum(), other.misfit.sum()))
}

func idOf(set []*proposal) string {
	var ids []string
	for _, p := range set {
		ids = append(ids, p.id())
	}
	slices.Sort(ids)
	return strings.Join(ids, "\n")
}

// trials returns one for each set of proposals. It plays the new ones on all cores.
func (r *replayer) trials(sets ...[]*proposal) ([]*trial, error) {
	fresh := slices.DeleteFunc(slices.Clone(sets), func(set []*proposal) bool { return r.known[idOf(set)] != nil })
	if _, err := r.play(false, fresh...); err != nil {
		return nil, err
	}
	var all []*trial
	for _, set := range sets {
		t := *r.known[idOf(set)]
		t.kept = set
		all = append(all, &t)
	}
	return all, nil
}

// play replays every set, on all cores. Only with whole set does it keep the results, and their history.
func (r *replayer) play(whole bool, sets ...[]*proposal) ([]*result.Result, error) {
	results, trials, before := make([]*result.Result, len(sets)), make([]*trial, len(sets)), r.replays
	r.replays += len(sets)
	progress := func(done, _ int) { r.progress(before+done, MaxReplays) }
	err := study.Parallel(r.ctx, len(sets), progress, func(i int) error {
		res, misfit, err := r.playOne(scenario.Options{History: whole}, sets[i])
		if err != nil {
			return err
		}
		trials[i] = &trial{sets[i], res.Policy, misfit, res.Recorded.NotRun}
		if whole {
			results[i] = res
		}
		return nil
	})
	for i, set := range sets {
		r.known[idOf(set)] = trials[i]
	}
	return results, err
}

// playOne averages the misfit over the policy's timings, if it has any, since on a small log they differ much.
func (r *replayer) playOne(o scenario.Options, set []*proposal) (*result.Result, Misfit, error) {
	var misfits []Misfit
	judge := func(res *result.Result) { misfits = append(misfits, misfitOf(res.Detail, r.setup.Jobs, r.sizer)) }
	o.EachTiming = judge
	with := r.base
	for _, f := range findingsOf(set, r.setup.Values.Given) {
		with = with.With(f.settings()...)
	}
	res, err := with.Simulate(r.ctx, o)
	switch {
	case err != nil:
		return nil, Misfit{}, err
	case res.Recorded == nil:
		return nil, Misfit{}, errNothingRan
	case misfits == nil:
		judge(res)
	}
	return res, average(misfits), nil
}
