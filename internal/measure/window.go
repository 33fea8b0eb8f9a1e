package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// window is the part of a run that is measured: the jobs submitted in it, and the cluster's time in it.
type window struct{ model.Period }

func newWindow(p *model.Period) window {
	if p == nil {
		return window{model.Period{From: -model.Never, To: model.Never}}
	}
	return window{*p}
}

func (w window) isSet() bool { return w != newWindow(nil) }

// clip returns the instant of the window that is nearest to t.
func (w window) clip(t model.Time) model.Time { return min(max(t, w.From), w.To) }

func (w window) has(j *model.Job) bool { return w.From <= j.Submit && j.Submit < w.To }

// within returns the part of the window that the run has played.
func (w window) within(v engine.View) model.Period {
	return model.Period{From: w.clip(v.Began()), To: w.clip(v.Now())}
}

// describe does nothing if there is no window.
func (w window) describe(v engine.View, res *result.Result) {
	if !w.isSet() {
		return
	}
	played := w.within(v)
	res.Window = &result.Window{From: (played.From - v.Began()).Seconds(), To: (played.To - v.Began()).Seconds()}
	for i := range res.Detail.Records {
		spec := res.Detail.Spec(i)
		if w.has(spec) {
			res.Window.Jobs++
		}
		if res.Detail.Records[i].HasWait(spec) {
			res.Window.Ran++
		}
	}
}
