// Package hops is the Hops scheduler (Wang, Wang and Zheng, SoCC 2024) for jobs
// of one size.
//
// Each round, running and waiting jobs are ranked by latency ratio, a window of
// them is cut from the top, and GPUs are assigned so as to maximise the sum of
// priority times speed. Between rounds, idle GPUs are assigned in the same way.
package hops

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Settings is the hops.* keys.
type Settings struct {
	Round   model.Time `key:"round" default:"6m" min:"1s" max:"365d" doc:"time between full plans, in which running jobs compete again"`
	Restart model.Time `key:"restart" default:"8s" doc:"what a move or a stop costs a job"`
	Lambda  float64    `key:"lambda" default:"1" min:"0" max:"16" doc:"the weight of priority against speed: 0 is speed alone"`
}

// The paper's constants.
const (
	refresh         = 30 * model.Second // of priorities
	highSensitivity = 1.4
	bias            = 0.01 // added to priorities when one is 0
)

// Scheduler is the policy.
type Scheduler struct {
	Settings
	speed   *speed.Model
	layouts *layouts
	roundAt model.Time // Never while none is set
}

// New returns the policy.
func New(s Settings, m *speed.Model, placer schedule.Placer) (*Scheduler, error) {
	if s.Restart >= s.Round {
		return nil, input.Errorf("a restart of %v would leave no progress in a round of %v", s.Restart, s.Round).
			In("hops.restart").Fix("make it shorter than hops.round")
	}
	return &Scheduler{Settings: s, speed: m, layouts: newLayouts(m, placer), roundAt: model.Never}, nil
}

// Enqueue implements engine.Scheduler. The engine's classes are all the queue it needs.
func (*Scheduler) Enqueue(*engine.Engine, *engine.Job) {}

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule(e *engine.Engine) {
	full, changed := e.Now() >= s.roundAt, 0
	if full {
		s.roundAt = model.Never
		for _, q := range e.Queues {
			if q.Waiting > 0 || s.speed.On() {
				changed += s.plan(e, q, true)
			}
		}
	}
	for _, q := range e.Queues {
		if slices.ContainsFunc(q.Classes, func(class *engine.Class) bool { return e.Cluster.FirstFit().Place(class.Shape) != nil }) {
			changed += s.plan(e, q, false)
		}
	}
	for _, q := range e.Queues {
		e.RefuseAll(q, engine.Reason{Cause: model.Behind, Detail: "it is outside the service window, or the room is in a layout that Hops does not offer it"})
	}
	if s.roundAt == model.Never && (!full || changed > 0 || s.timeMatters(e)) && (e.Waiting > 0 || s.speed.On()) {
		s.roundAt = e.Began() + (e.Now() - e.Began() + 1).Ceil(s.Round)
		e.Wake(s.roundAt)
	}
}

// timeMatters reports whether a later round could differ though nothing else
// happens: some waiting job's priority is rising, and it counts.
func (s *Scheduler) timeMatters(e *engine.Engine) bool {
	for _, q := range e.Queues {
		for _, class := range q.Classes {
			for j := class.First; j != nil && s.Lambda > 0; j = j.Next() {
				// Past this ratio it outranks all that it ever will, so if it still
				// does not run, rounds cannot help it.
				const hopeless = 1000
				if j.Duration < model.Never && (s.priority(j, e.Now()) < hopeless || slices.ContainsFunc(e.Running, finite)) {
					return true
				}
			}
		}
	}
	return false
}

func finite(j *engine.Job) bool { return j.End < model.Never }

// priority is the latency ratio: time waited over expected run time.
func (s *Scheduler) priority(j *engine.Job, now model.Time) float64 {
	if j.Duration >= model.Never {
		return 0
	}
	waited := j.Wait(now)
	return float64(waited-waited%refresh) / (float64(max(j.Duration, model.Second)) * s.layouts.meanSlowness(j.Class.Shape))
}

// plan assigns the queue's GPUs: all of them if full, and else the idle ones.
func (s *Scheduler) plan(e *engine.Engine, q *engine.Queue, full bool) (changed int) {
	var ranked []*entry
	add := func(j *engine.Job) {
		ranked = append(ranked, &entry{job: j, weight: s.priority(j, e.Now()), sensitivity: s.speed.Sensitivity(j)})
	}
	for _, class := range q.Classes {
		for j := class.First; j != nil; j = j.Next() {
			add(j)
		}
	}
	for _, j := range e.Running {
		if full && j.Class.Queue == q {
			add(j)
		}
	}
	if len(ranked) == 0 {
		return 0
	}
	slices.SortFunc(ranked, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), int(b.job.State)-int(a.job.State), int(a.job.Index-b.job.Index))
	})
	totals := q.Totals()
	window, behind := cutWindow(ranked, totals.GPU)
	if !full {
		window, behind = fillFragments(window, behind, totals.FreeGPU()), nil
	}
	s.weigh(window)
	d := schedule.NewDraft(e)
	for _, out := range behind {
		d.Lift(out.job)
	}
	(&assignment{Draft: d, c: e.Cluster, layouts: s.layouts, entries: window}).solve(full)
	for _, out := range behind { // to stop one only to start it again would help nobody
		if j := out.job; j.State == engine.Running && e.Cluster.CanTake(j.Slots) {
			d.Put(j, engine.Grant{Slots: j.Slots, Shape: j.Shape})
		}
	}
	return d.Commit(func(*engine.Job) model.Time { return s.Restart })
}

// cutWindow stops after the job that brings the demand to the pool's size. Jobs
// that want no GPU take no part in that contest.
func cutWindow(ranked []*entry, size model.Amount) (window, behind []*entry) {
	var demand model.Amount
	for _, en := range ranked {
		if gpus := en.job.Class.Shape.Sum.GPU; demand < size || gpus == 0 {
			window, demand = append(window, en), demand+gpus
		} else {
			behind = append(behind, en)
		}
	}
	return window, behind
}

// fillFragments extends a window that is more sensitive than the whole queue
// with insensitive jobs that could use the idle GPUs.
func fillFragments(window, behind []*entry, idle model.Amount) []*entry {
	sum := func(entries []*entry) (total float64) {
		for _, en := range entries {
			total += en.sensitivity
		}
		return total
	}
	inWindow := sum(window)
	mean := (inWindow + sum(behind)) / float64(len(window)+len(behind))
	for _, en := range behind {
		if inWindow/float64(len(window)) <= mean {
			break
		}
		if en.sensitivity < mean && en.job.Class.Shape.Sum.GPU <= idle {
			window, inWindow = append(window, en), inWindow+en.sensitivity
		}
	}
	return window
}

// weigh turns priorities into the weights of the objective.
func (s *Scheduler) weigh(window []*entry) {
	shift := 0.0
	if slices.ContainsFunc(window, func(en *entry) bool { return en.weight == 0 }) {
		shift = bias
	}
	for _, en := range window {
		en.weight = math.Pow(en.weight+shift, s.Lambda)
	}
}
