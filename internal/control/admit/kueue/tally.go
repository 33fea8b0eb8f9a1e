package kueue

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// tally is what a queue has done so far.
type tally struct {
	admissions int
	evictions  map[string]int // by reason
	// The hours are of GPUs. The first two are up to asOf.
	usedHours, borrowedHours, lostHours float64
	asOf                                model.Time
}

// account brings a queue's hours up to now. Call it before what it uses changes.
func (k *kueue) account(q *queue) {
	hours := (k.world.Now() - q.asOf).Hours()
	q.asOf = k.world.Now()
	if hours == 0 {
		return
	}
	for c, name := range k.cells {
		if name.resource == spec.GPU {
			q.usedHours += model.Amount(q.used[c]).Float() * hours
			q.borrowedHours += model.Amount(max(0, q.used[c]-q.quota[c])).Float() * hours
		}
	}
}

func (t *tally) countEviction(v victim, now model.Time) {
	if t.evictions == nil {
		t.evictions = map[string]int{}
	}
	t.evictions[string(v.reason)]++
	if v.job.State() == engine.Running {
		t.lostHours += (now - v.job.Since()).Hours() * v.job.Shape().Sum.GPU.Float()
	}
	for _, h := range v.job.Ahead() {
		t.lostHours += h.GPUSeconds(now) / model.Hour.Seconds()
	}
}

func (k *kueue) results() (all []result.ClusterQueue) {
	for _, q := range k.queues {
		k.account(q)
		r := result.ClusterQueue{
			Name: q.name, Admissions: q.admissions, EvictionsByReason: q.evictions,
			GPUHours: q.usedHours, BorrowedGPUHours: q.borrowedHours, LostGPUHours: q.lostHours,
		}
		if q.parent != nil {
			r.Cohort = q.parent.name
		}
		for _, n := range q.evictions {
			r.Evictions += n
		}
		for c, name := range k.cells {
			if name.resource == spec.GPU {
				r.GPUs += model.Amount(q.quota[c]).Float()
			}
		}
		all = append(all, r)
	}
	return all
}
