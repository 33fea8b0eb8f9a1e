package backend

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
)

// maxTime bounds times and runtimes, so that adding 1 to a clock is exact.
const maxTime = 1e15

// Options configure a Backend. The zero value is one slot on the wall clock.
type Options struct {
	// MaxConcurrency is the number of slots. 0 means 1.
	MaxConcurrency int `json:"max_concurrency"`
	// TimeScaling divides the runtime of each trial that is Run. 0 means 1.
	TimeScaling float64 `json:"time_scaling"`
	// FailureRate is the chance that a trial fails as it is submitted.
	FailureRate float64 `json:"failure_rate"`
	// CrashRate is the chance that one that did not then fails part-way, at a
	// uniformly random point, having held its slot until then.
	CrashRate float64 `json:"crash_rate"`
	// InternalClock is the time on a clock that only Update and Advance move. If
	// it is nil the wall clock is used.
	InternalClock *float64 `json:"internal_clock"`
	// UseUpdateAsStartTime starts a queued trial at the update that finds it a
	// slot, and not at the moment when the slot was freed.
	UseUpdateAsStartTime bool `json:"use_update_as_start_time"`
	// Seed selects which trials fail.
	Seed uint64 `json:"seed"`
	// Logger, if set, is told of each change in a trial's status. It must not
	// call the Backend.
	Logger *slog.Logger `json:"-"`
}

// complete fills in the defaults and checks the rest.
func (o *Options) complete() error {
	o.MaxConcurrency, o.TimeScaling = cmp.Or(o.MaxConcurrency, 1), cmp.Or(o.TimeScaling, 1)
	switch {
	case o.MaxConcurrency < 0:
		return fmt.Errorf("max_concurrency is %d, and must be at least 1", o.MaxConcurrency)
	case !(o.TimeScaling > 0) || math.IsInf(o.TimeScaling, 0):
		return fmt.Errorf("time_scaling is %v, and must be above 0", o.TimeScaling)
	case !(o.FailureRate >= 0 && o.FailureRate <= 1):
		return fmt.Errorf("failure_rate is %v, and must be from 0 to 1", o.FailureRate)
	case !(o.CrashRate >= 0 && o.CrashRate <= 1):
		return fmt.Errorf("crash_rate is %v, and must be from 0 to 1", o.CrashRate)
	case o.InternalClock != nil && !(math.Abs(*o.InternalClock) <= maxTime):
		return fmt.Errorf("internal_clock is %v, and must be within %v of 0", *o.InternalClock, maxTime)
	}
	return nil
}

// Options returns the options in force. InternalClock is the present time.
func (b *Backend) Options() Options {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.currentOptions()
}

func (b *queue) currentOptions() Options {
	o := b.options
	if !b.wall {
		o.InternalClock = new(b.clock)
	}
	return o
}

// SetOptions replaces the options, apart from InternalClock and Seed, which it
// ignores. New slots go to the queue at once. With fewer slots, running trials
// carry on, and nothing starts until enough of them have ended.
func (b *Backend) SetOptions(o Options) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	o.InternalClock, o.Seed = nil, b.options.Seed
	if err := o.complete(); err != nil {
		return err
	}
	b.options = o
	b.fill(b.now())
	return nil
}
