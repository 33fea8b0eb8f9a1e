package backend

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Status is where a trial stands. The words are Ax's.
type Status string

// The statuses. A trial that was stopped becomes Completed.
const (
	Staged    Status = "STAGED" // queued
	Running   Status = "RUNNING"
	Completed Status = "COMPLETED"
	Failed    Status = "FAILED"
)

var statuses = [...]Status{staged: Staged, running: Running, completed: Completed, failed: Failed}

// Trial is a copy of one trial's record. A time is nil until it is known.
type Trial struct {
	Index  int    `json:"index"`
	Status Status `json:"status"`
	// Runtime is after scaling.
	Runtime float64 `json:"runtime"`
	// Queued is nil for a trial that failed as it was submitted.
	Queued  *float64 `json:"queued"`
	Started *float64 `json:"started"`
	// Ended is set for a Running trial only if it has been stopped.
	Ended *float64 `json:"ended"`
	// FailsAfter is how long after its start the trial crashes, if it is to.
	FailsAfter *float64 `json:"fails_after,omitempty"`
}

func (r *record) trial() Trial {
	known := func(t float64) *float64 {
		if math.IsNaN(t) {
			return nil
		}
		return &t
	}
	return Trial{r.index, statuses[r.phase], r.runtime,
		known(r.queued), known(r.started), known(r.ended), known(r.failsAfter)}
}

// insert takes a missing queued or start time to be now, where the status needs one.
func (b *queue) insert(t Trial) error {
	at := slices.Index(statuses[:], t.Status)
	if at < 0 {
		return fmt.Errorf("trial %d has status %q, which is none of %v", t.Index, t.Status, statuses)
	}
	for _, given := range []*float64{t.Queued, t.Started, t.Ended, t.FailsAfter} {
		if given != nil && !(math.Abs(*given) <= maxTime) {
			return fmt.Errorf("trial %d has a time that is not within %v of 0", t.Index, maxTime)
		}
	}
	orUnset := func(t *float64) float64 { return *cmp.Or(t, &unset) }
	r := record{index: t.Index, runtime: t.Runtime, failsAfter: orUnset(t.FailsAfter), phase: phase(at),
		queued: orUnset(t.Queued), started: orUnset(t.Started), ended: orUnset(t.Ended)}
	switch {
	case r.phase == staged && (t.Started != nil || t.Ended != nil):
		return fmt.Errorf("trial %d is %s, but has a start or an end", t.Index, Staged)
	case r.phase == staged && t.Queued == nil:
		r.queued = b.now()
	case r.phase == running && t.Started == nil:
		r.started = b.now()
	}
	// A comparison with an unset time is false.
	if r.started < r.queued || r.ended < r.started || r.failsAfter < 0 || r.failsAfter > r.runtime {
		return fmt.Errorf("trial %d has its times out of order", t.Index)
	}
	if err := b.admit(&r); err != nil {
		return err
	}
	b.add(r)
	return nil
}

// Get returns a trial, and with it its status.
func (b *Backend) Get(index int) (t Trial, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found := b.index.find(index)
	if found {
		t = b.records.at(at).trial()
	}
	return t, found
}

// Trials lists the queued trials from the head, the running in the order that
// they started, and then the completed and the failed in the order that they ended.
func (b *Backend) Trials() []Trial {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.trials()
}

func (b *queue) trials() []Trial {
	trials := make([]Trial, 0, b.records.count)
	for _, list := range [][]int32{b.queued, b.runningInOrder(), b.completed, b.failed} {
		for _, at := range list {
			trials = append(trials, b.records.at(at).trial())
		}
	}
	return trials
}

func (b *queue) runningInOrder() []int32 {
	byTurn := func(x, y int32) int { return cmp.Compare(b.records.at(x).turn, b.records.at(y).turn) }
	return slices.SortedFunc(slices.Values(b.running), byTurn)
}

// Counts is the number of trials of each status.
type Counts struct {
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Failed    int `json:"failed"`
	Completed int `json:"completed"`
}

// Counts takes constant time, so it suits a polling loop.
func (b *Backend) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Counts{len(b.queued), len(b.running), len(b.failed), len(b.completed)}
}

// Report lists the indices of the trials of each status, in the order of Trials.
type Report struct {
	Queued    []int `json:"queued"`
	Running   []int `json:"running"`
	Failed    []int `json:"failed"`
	Completed []int `json:"completed"`
	// TimeRemaining is, for each running trial, its start plus its runtime less
	// the present time. It takes no notice of a stop, or of a crash to come.
	TimeRemaining []float64 `json:"time_remaining"`
}

// Status reports on every trial.
func (b *Backend) Status() Report {
	b.mu.Lock()
	defer b.mu.Unlock()
	indices := func(list []int32) []int {
		out := make([]int, len(list))
		for i, at := range list {
			out[i] = b.records.at(at).index
		}
		return out
	}
	active, now := b.runningInOrder(), b.now()
	remaining := make([]float64, len(active))
	for i, at := range active {
		remaining[i] = b.records.at(at).started + b.records.at(at).runtime - now
	}
	return Report{indices(b.queued), indices(active), indices(b.failed), indices(b.completed), remaining}
}
