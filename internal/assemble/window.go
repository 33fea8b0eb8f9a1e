package assemble

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// WindowSettings say which part of a run is measured. All of it is played.
type WindowSettings struct{ From, To string }

// Declare implements config.Section.
func (s *WindowSettings) Declare(k config.Keys) {
	const forms = ": a date, a time after the first submission, or a share of the time until the last, "
	k.Add("measure.from", &s.From, "leave the warm-up before this out of the figures"+forms+"as in 10%").Passive()
	k.Add("measure.to", &s.To, "leave the draining tail after this out of the figures"+forms+"as in 100%").Passive()
}

// takeWindow needs the jobs to have their final times.
func (in *Inputs) takeWindow() error {
	s := config.Get[WindowSettings](in.Values)
	switch {
	case s.From == "" && s.To == "" || len(in.Jobs) == 0 && in.Trials == nil:
		return nil
	case in.Trials != nil:
		return input.Errorf("an experiment is measured whole").Fix("remove measure.from and measure.to")
	}
	from, fromErr := in.windowEdge(s.From, "measure.from", -model.Never)
	to, toErr := in.windowEdge(s.To, "measure.to", model.Never)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	first, _ := slices.BinarySearchFunc(in.Jobs, model.Job{Submit: from}, bySubmit)
	if first == len(in.Jobs) || in.Jobs[first].Submit >= to {
		span := in.Jobs[len(in.Jobs)-1].Submit - in.Jobs[0].Submit
		return input.Errorf("no job is submitted between measure.from and measure.to").
			Fix("the last submission is %v after the first", span)
	}
	in.Window = &model.Period{From: from, To: to}
	return nil
}

func (in *Inputs) windowEdge(text, key string, unset model.Time) (model.Time, error) {
	if text == "" {
		return unset, nil
	}
	first, last := in.Jobs[0].Submit, in.Jobs[len(in.Jobs)-1].Submit
	number, isShare := strings.CutSuffix(text, "%")
	if !isShare {
		at, dated, err := instantOf(text, in.Workload.TimeZone, in.Dated, key)
		inUnixTime := in.Dated && at >= first
		if !dated && !inUnixTime {
			at += first
		}
		return at, err
	}
	percent, err := parse.Number(strings.TrimSpace(number))
	switch {
	case err != nil || percent > 100:
		return 0, input.Errorf("%s is not a share", parse.Quote(text)).In(key).Fix("write from 0%% to 100%%")
	case first == last:
		return 0, input.Errorf("all jobs are submitted at once, so there is no time to take a share of").In(key).
			Fix("write a time such as 2h")
	case percent == 100: // with the last job
		return last + model.Microsecond, nil
	}
	return first + (last - first).Scale(percent/100), nil
}
