// Package learn is what autoscaler cheapest makes of a run so far. It has only an engine.View, which leads to no job
// that has yet to arrive and to no run time that has yet to end. All of it changes only at events, so it does not
// matter which rounds are played.
package learn

import (
	"math"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

const (
	// waitShare is the waiting that may be accepted to save money, as a share of the time that jobs run.
	waitShare = 0.045
	// Credit for waiting, and debt, are remembered for so many mean run times, and credit is spent over so many.
	rememberedFor, spentOver = 4, 0.3
)

// Past is the jobs so far. Services, which never end, are left out.
type Past struct {
	last, began model.Time // the latest event, and the first
	running     int
	waiting     int     // admitted, since the latest instant
	ran         float64 // job-seconds
	ended       runTimes
	byClass     []runTimes
	// scatter adds up, for each job that was not the first of its class to end, its relative
	// distance from the class's mean.
	scatter, scattered float64
	// credit is the job-seconds of waiting that the waitShare allows and that have not been used.
	credit float64
}

type runTimes struct{ jobs, seconds float64 }

func (r runTimes) mean() float64 { return r.seconds / max(r.jobs, 1) }

// NewPast returns the past of a run at its first instant.
func NewPast(began model.Time) *Past { return &Past{last: began, began: began} }

// Observe takes in an event of a job.
func (p *Past) Observe(v engine.View, ev engine.Event) {
	p.elapse(v.Now())
	p.waiting = v.Admitted()
	switch j := ev.Job; {
	case j.Endless():
	case ev.Kind == engine.Started:
		p.running++
	case ev.Kind.Stopped():
		p.running--
		if ev.Kind == engine.Ended {
			p.noteEnd(j.Class().ID(), j.Ran(v.Now()).Seconds())
		}
	}
}

// SetWaiting says how many admitted jobs wait at the end of an instant at which some were admitted or held.
func (p *Past) SetWaiting(now model.Time, jobs int) {
	p.elapse(now)
	p.waiting = jobs
}

func (p *Past) elapse(now model.Time) {
	if now == p.last {
		return
	}
	seconds, running := (now - p.last).Seconds(), float64(p.running)
	p.last = now
	p.ran += float64(running * seconds)
	p.credit += float64((float64(waitShare*running) - float64(p.waiting)) * seconds)
	// Neither a long calm nor a burst, for which any autoscaler makes jobs wait, is remembered for long.
	most := rememberedFor * waitShare * max(running, 1) * p.ended.mean()
	p.credit = min(max(p.credit, -most), most)
}

func (p *Past) noteEnd(class int, seconds float64) {
	own := dense.At(&p.byClass, class)
	if both := own.mean() + seconds; own.jobs > 0 && both > 0 {
		p.scatter += math.Abs(seconds-own.mean()) / (both / 2)
		p.scattered++
	}
	for _, r := range []*runTimes{own, &p.ended} {
		r.jobs++
		r.seconds += seconds
	}
}

// InDebt reports whether jobs have lately waited more than their share.
func (p *Past) InDebt() bool { return p.credit < 0 }

// Spare returns how many jobs may be left waiting for running ones to end, and for how long at most.
func (p *Past) Spare() (jobs float64, longest model.Time) {
	mean := p.ended.mean()
	if mean == 0 {
		return 0, 0
	}
	return p.credit / (mean * spentOver), model.Seconds(mean)
}

// turnover returns the share of the running work that can be expected to end within a span.
func (p *Past) turnover(span model.Time) float64 {
	if p.ran == 0 {
		return 0
	}
	return span.Seconds() * p.ended.jobs / p.ran
}

// Unevenness is decide.Outlook.Unevenness. It matters in full to a burst, and
// less the longer that a stream has lasted, since a stream fills nodes up again.
func (p *Past) Unevenness() float64 {
	// Before any job has ended, run times are taken to differ a little. That counts as much as a few jobs do.
	const assumed, weight = 0.25, 4
	spread := (p.scatter + assumed*weight) / (p.scattered + weight)
	burst := float64(p.waiting) / float64(max(p.waiting+p.running, 1))
	young := 1 / (1 + p.turnover(p.last-p.began))
	return spread * max(burst, young)
}
