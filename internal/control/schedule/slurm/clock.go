package slurm

import (
	"math/rand/v2"

	"github.com/rehearse/rehearse/internal/model"
)

// clock decides when the controller's two loops run. The real ones tick whether
// or not there is work; here the ticks that could do nothing are only counted.
//
// Slurm counts in whole seconds, and so do the fields here. Where in its second
// a tick falls, and so whether it comes before or after a job's end, is chance.
type clock struct {
	cfg    *Config
	chance uint64
	// origin is the instant from which seconds count.
	origin model.Time
	// offset is how far the origin is from the grids that backfill rounds to.
	offset model.Time

	lastPass  model.Time // of the main loop, as batch_sched_delay counts
	requested model.Time // the instant at which an event asked for a pass, or Never
	fullPass  model.Time // the next one
	unsettled bool       // a full pass might start something

	cycle model.Time // the earliest next backfill cycle, or Never
	dirty bool       // something has changed since the last cycle
}

func newClock(cfg *Config, site Site) clock {
	within := func(span model.Time) model.Time {
		return model.Time(site.Random.Int64N(int64(span))) / model.Second * model.Second
	}
	c := clock{cfg: cfg, chance: site.Random.Uint64(), requested: model.Never}
	if !site.Dated {
		c.origin = site.Clock.Began()
	}
	began := c.second(site.Clock.Began())
	c.lastPass, c.cycle = began-cfg.BatchSchedDelay, began
	c.offset, c.fullPass = within(model.Day), began+within(c.schedInterval())
	if cfg.Scheduler != backfilling || cfg.BFInterval == model.Never {
		c.cycle = model.Never
	} else {
		c.cycle += within(c.bfInterval())
	}
	return c
}

// second returns the start of the second that holds an instant.
func (c *clock) second(t model.Time) model.Time { return t - (t-c.origin)%model.Second }

// onGrid rounds an instant down to a grid.
func (c *clock) onGrid(t, step model.Time) model.Time { return t - (t-c.origin+c.offset)%step }

func (c *clock) schedInterval() model.Time { return max(1, c.cfg.SchedInterval).Ceil(model.Second) }
func (c *clock) bfInterval() model.Time    { return max(1, c.cfg.BFInterval).Ceil(model.Second) }

// The two threads, which tick apart.
const (
	mainThread uint64 = iota
	backfillThread
)

// tick returns the instant at which a thread wakes in a second.
func (c *clock) tick(thread uint64, second model.Time) model.Time {
	if second >= model.Never {
		return model.Never
	}
	var mix rand.PCG
	mix.Seed(c.chance+thread, uint64(second-c.origin))
	return second + model.Time(mix.Uint64()%1000)*model.Millisecond
}

// next returns the first of second, second+step and so on whose tick is not before an instant.
func (c *clock) next(thread uint64, second, step, instant model.Time) model.Time {
	second += max(0, c.second(instant)-second).Ceil(step)
	if c.tick(thread, second) < instant {
		second += step
	}
	return second
}

func (c *clock) changed() { c.unsettled, c.dirty = true, true }

// request asks for a pass of the main loop, as a submission does.
func (c *clock) request(now model.Time) { c.requested = min(c.requested, now) }

// catchUp accounts for the ticks before now. jobsWaited says whether the queue
// had any since the last instant.
func (c *clock) catchUp(now model.Time, jobsWaited bool) {
	if second := c.requestedPass(); c.tick(mainThread, second) < now {
		c.lastPass, c.requested = second, model.Never
	}
	if step := c.schedInterval(); c.tick(mainThread, c.fullPass) < now {
		c.fullPass = c.next(mainThread, c.fullPass, step, now)
		c.lastPass = max(c.lastPass, c.fullPass-step)
	}
	switch {
	case c.tick(backfillThread, c.cycle) >= now:
	case jobsWaited:
		c.cycle = c.next(backfillThread, c.cycle, c.bfInterval(), now)
	default:
		// With nothing to do, the backfill thread looks every second for a change.
		if c.dirty {
			c.endCycle()
		}
		c.cycle = c.next(backfillThread, c.cycle, model.Second, now)
	}
}

// requestedPass returns the second of the pass that was asked for, or Never.
func (c *clock) requestedPass() model.Time {
	if c.requested == model.Never {
		return model.Never
	}
	rested := c.origin + (c.lastPass + c.cfg.BatchSchedDelay - c.origin).Ceil(model.Second)
	return min(c.fullPass, c.next(mainThread, rested, model.Second, c.requested))
}

// takePass reports whether the main loop is due now, and if so whether in full.
func (c *clock) takePass(now model.Time) (due, full bool) {
	full = c.tick(mainThread, c.fullPass) == now
	due = full || c.tick(mainThread, c.requestedPass()) <= now
	if due {
		c.lastPass, c.requested = c.second(now), model.Never
	}
	if full {
		c.fullPass += c.schedInterval()
	}
	return due, full
}

// takeCycle reports whether backfill is due now.
func (c *clock) takeCycle(now model.Time) bool {
	due := c.tick(backfillThread, c.cycle) == now
	if due {
		c.endCycle()
	}
	return due
}

func (c *clock) endCycle() {
	c.cycle += c.bfInterval()
	c.dirty = false
}

// nextWork returns the next tick that has work, or Never.
func (c *clock) nextWork() model.Time {
	next := model.Never
	if c.cfg.SchedInterval < model.Never {
		next = c.tick(mainThread, c.requestedPass())
		if c.unsettled {
			next = min(next, c.tick(mainThread, c.fullPass))
		}
	}
	if c.dirty {
		next = min(next, c.tick(backfillThread, c.cycle))
	}
	return next
}
