package admit

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
)

// gate applies the rules for a scheduler that knows nothing of them. Since that may start
// all its jobs at once, a job counts against the caps from when it is admitted. Jobs are
// admitted in the order of their arrival, and one that is held holds up no other.
type gate struct {
	rules *Rules
	clock engine.Clock

	held    []*candidate // in order of arrival
	checked int          // how many of held have met an obstacle that still stands
	counted map[engine.Index]*candidate
	lapsed  []*candidate // admitted jobs whose hours may be over
	arrived int
}

type candidate struct {
	*Permit
	ref     engine.Ref
	number  int // in order of arrival
	changed func()
}

func newGate(rules *Rules) *gate {
	return &gate{rules: rules, clock: rules.clock, counted: map[engine.Index]*candidate{}}
}

// Arrive implements engine.Admitter.
func (g *gate) Arrive(_ engine.View, j *engine.Job) {
	g.arrived++
	c := &candidate{Permit: g.rules.Permit(j), ref: j.Ref(), number: g.arrived}
	c.changed = func() { g.timePassed(c) }
	g.held = append(g.held, c)
}

func (g *gate) timePassed(c *candidate) {
	if !c.ref.Current() {
		return
	}
	if !c.ref.Job().Held() {
		g.lapsed = append(g.lapsed, c)
	}
	g.checked = 0
	g.clock.Reschedule()
}

// Admit implements engine.Admitter.
func (g *gate) Admit(port engine.Gate) {
	g.recallLapsed(port)
	kept := g.held[:g.checked]
	for _, c := range g.held[g.checked:] {
		if !c.ref.Current() {
			continue
		}
		j := c.ref.Job()
		if why, obstructed := c.Obstacle(c.changed); obstructed {
			port.Hold(j, why)
			kept = append(kept, c)
			continue
		}
		g.count(j, c)
		port.Admit(j)
	}
	g.held, g.checked = kept, len(kept)
}

// recallLapsed holds again the jobs that did not start while they were allowed to.
func (g *gate) recallLapsed(port engine.Gate) {
	if len(g.lapsed) == 0 {
		return
	}
	for _, c := range g.lapsed {
		if !c.ref.Current() {
			continue
		}
		j := c.ref.Job()
		if why, barred := c.outOfHours(c.changed); barred {
			g.release(j)
			port.Recall(j, why)
			c.ref = j.Ref()
			g.held = append(g.held, c)
		}
	}
	g.lapsed = nil
	slices.SortFunc(g.held, func(a, b *candidate) int { return a.number - b.number })
}

func (g *gate) count(j *engine.Job, c *candidate) {
	if len(c.shares) > 0 {
		c.Count(1)
		g.counted[j.Index()] = c
	}
}

func (g *gate) release(j *engine.Job) {
	if c := g.counted[j.Index()]; c != nil {
		c.Count(-1)
		delete(g.counted, j.Index())
		g.checked = 0
	}
}

// Observe implements engine.Observer.
func (g *gate) Observe(_ engine.View, ev engine.Event) {
	switch j := ev.Job; {
	case ev.Kind == engine.Ended || ev.Kind == engine.Dropped:
		g.release(j)
	case ev.Kind == engine.Started && j.Carried() && g.counted[j.Index()] == nil: // it started unasked
		g.count(j, &candidate{Permit: g.rules.Permit(j)})
	}
}
