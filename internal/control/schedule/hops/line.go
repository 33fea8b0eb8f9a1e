package hops

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// line keeps a queue's waiting jobs ranked from one plan to the next, so that only
// those whose priority has changed are sorted again.
type line struct {
	ranked   []*entry
	unranked []*entry // they have come since
	// fresh is the classes that have gained a job since the last refusal, and that Queue.WithRoom may not cover.
	fresh  []*engine.Class
	states int // the cluster's StateChanges, on which priorities depend
}

func byPriority(a, b *entry) int {
	switch {
	case a.priority > b.priority:
		return -1
	case a.priority < b.priority:
		return 1
	case a.running && !b.running:
		return -1
	case b.running && !a.running:
		return 1
	}
	return cmp.Compare(a.index, b.index)
}

// waiting returns the queue's admitted jobs by priority. The list is valid until the next call.
func (s *Scheduler) waiting(p engine.Pass, q *engine.Queue) []*entry {
	l, now := &s.lines[q.ID()], p.Now()
	outdated := s.speed.On() && l.states != p.Inventory().StateChanges
	l.states = p.Inventory().StateChanges
	kept := l.ranked[:0]
	moved := slices.DeleteFunc(l.unranked, func(en *entry) bool { return !en.ref.Current() })
	for _, en := range l.ranked {
		switch {
		case !en.ref.Current():
		case outdated || now >= en.risesAt:
			moved = append(moved, en)
		default:
			kept = append(kept, en)
		}
	}
	for _, en := range moved {
		en.priority = s.priority(en.job, now)
		en.risesAt = now + refresh - en.job.Waited(now)%refresh
	}
	slices.SortFunc(moved, byPriority)
	l.ranked, l.unranked = merge(kept, moved), moved[:0]
	return l.ranked
}

// merge adds ranked entries to others, in place if there is room.
func merge(into, more []*entry) []*entry {
	left := len(into)
	into = append(into, more...)
	for i, en := range slices.Backward(more) {
		for left > 0 && byPriority(en, into[left-1]) < 0 {
			into[left+i] = into[left-1]
			left--
		}
		into[left+i] = en
	}
	return into
}

// running returns the queue's running jobs by priority. The entries are valid until the next call.
func (s *Scheduler) running(p engine.Pass, q *engine.Queue) []*entry {
	s.runners = s.runners[:0]
	for _, j := range p.Running() {
		if j.Class().Queue() == q {
			en := s.layouts.entryOf(j)
			en.priority = s.priority(j, p.Now())
			s.runners = append(s.runners, en)
		}
	}
	ranked := make([]*entry, len(s.runners))
	for i := range ranked {
		ranked[i] = &s.runners[i]
	}
	slices.SortFunc(ranked, byPriority)
	return ranked
}

// priority is the latency ratio: time waited over expected run time.
func (s *Scheduler) priority(j *engine.Job, now model.Time) float64 {
	if j.Endless() {
		return 0
	}
	waited := j.Waited(now)
	duration := max(s.oracle.Spec(j.Submission()).Duration, model.Second)
	return float64(waited-waited%refresh) / (float64(duration) * s.layouts.meanSlowness(j.Class().Shape()))
}
