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
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Settings is the hops.* keys.
type Settings struct {
	Round, Restart model.Time
	Lambda         float64
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("hops.")
	k.Add("round", &s.Round, "time between full plans, in which running jobs compete again").
		Default("6m").Min("1s").Max("365d")
	k.Add("restart", &s.Restart, "what a move or a stop costs a job").Default("8s")
	k.Add("lambda", &s.Lambda, "the weight of priority against speed: 0 is speed alone").Default("1").Min("0").Max("16")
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
	oracle  engine.Oracle
	speed   *speed.Model
	layouts *layouts
	roundAt model.Time // Never while none is set
}

// Policy is the component.
var Policy = &control.Policy{
	Name: "hops", Settings: []config.Section{&Settings{}}, Placement: place.Tightest, Build: build,
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	s := &Scheduler{Settings: *config.Get[Settings](b.Settings), oracle: b.Oracle(), roundAt: model.Never}
	if s.Restart >= s.Round {
		return nil, input.Errorf("a restart of %v would leave no progress in a round of %v", s.Restart, s.Round).
			In("hops.restart").Fix("make it shorter than hops.round")
	}
	s.speed = speed.New(config.Get[speed.Settings](b.Settings).Spread, &b.Cluster.Inventory, b.Seed)
	s.layouts = newLayouts(s.speed, b.Placer)
	if !s.speed.On() {
		b.Notef("With no speed.models or speed.spread, Hops is only its latency-ratio order, window and assignment.")
	}
	b.Notef("Hops plans afresh every %v, and a stop or move costs a job %v.", s.Round, s.Restart)
	return s, nil
}

// Enqueue implements engine.Scheduler. The engine's classes are all the queue it needs.
func (*Scheduler) Enqueue(engine.View, *engine.Job) {}

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule(p engine.Pass) {
	full, changed := p.Now() >= s.roundAt, 0
	if full {
		s.roundAt = model.Never
		for _, q := range p.Queues() {
			if q.Admitted() > 0 || s.speed.On() {
				changed += s.plan(p, q, true)
			}
		}
	}
	for _, q := range p.Queues() {
		for class := range q.Classes {
			if p.Fits(class.Shape()) {
				changed += s.plan(p, q, false)
				break
			}
		}
	}
	const why = "it is outside the service window, or the room is in a layout that Hops does not offer it"
	p.RefuseAll(engine.Reason{Cause: model.Behind, Detail: why})
	if s.roundAt < model.Never || p.Admitted() == 0 && !s.speed.On() {
		return
	}
	if !full || changed > 0 || s.timeMatters(p) {
		s.roundAt = p.NextRound(p.Now()+1, s.Round)
		p.Wake(s.roundAt)
	}
}

// timeMatters reports whether a later round could differ though nothing else
// happens: some waiting job's priority is rising, and it counts.
func (s *Scheduler) timeMatters(p engine.Pass) bool {
	// Past this ratio a job outranks all that it ever will, so if it still does
	// not run, rounds cannot help it.
	const hopeless = 1000
	if s.Lambda == 0 {
		return false
	}
	someWillEnd := slices.ContainsFunc(p.Running(), finite)
	for _, q := range p.Queues() {
		for class := range q.Classes {
			for j := range class.Jobs {
				if finite(j) && (someWillEnd || s.priority(j, p.Now()) < hopeless) {
					return true
				}
			}
		}
	}
	return false
}

func finite(j *engine.Job) bool { return !j.Endless() }

// priority is the latency ratio: time waited over expected run time.
func (s *Scheduler) priority(j *engine.Job, now model.Time) float64 {
	if j.Endless() {
		return 0
	}
	waited := j.Waited(now)
	duration := max(s.oracle.Spec(j.Submission()).Duration, model.Second)
	return float64(waited-waited%refresh) / (float64(duration) * s.layouts.meanSlowness(j.Class().Shape()))
}

// plan assigns the queue's GPUs: all of them if full, and else the idle ones.
func (s *Scheduler) plan(p engine.Pass, q *engine.Queue, full bool) (changed int) {
	var ranked []*entry
	add := func(j *engine.Job) {
		ranked = append(ranked, &entry{job: j, weight: s.priority(j, p.Now()), sensitivity: s.speed.Sensitivity(j)})
	}
	for class := range q.Classes {
		for j := range class.Jobs {
			add(j)
		}
	}
	for _, j := range p.Running() {
		if full && j.Class().Queue() == q {
			add(j)
		}
	}
	if len(ranked) == 0 {
		return 0
	}
	slices.SortFunc(ranked, func(a, b *entry) int {
		return cmp.Or(
			cmp.Compare(b.weight, a.weight),
			cmp.Compare(b.job.State(), a.job.State()), // running before waiting
			cmp.Compare(a.job.Index(), b.job.Index()),
		)
	})
	totals := q.Pool().Totals()
	window, behind := cutWindow(ranked, totals.GPU)
	if !full {
		window, behind = fillFragments(window, behind, totals.FreeGPU()), nil
	}
	s.weigh(window)
	d := schedule.NewDraft(p)
	for _, out := range behind {
		d.Lift(out.job)
	}
	(&assignment{Draft: d, c: p.Cluster(), layouts: s.layouts, entries: window}).solve(full)
	for _, out := range behind { // to stop one only to start it again would help nobody
		if j := out.job; j.State() == engine.Running && p.Cluster().CanTake(j.Slots()) {
			d.Put(j, engine.Grant{Slots: j.Slots(), Shape: j.Shape()})
		}
	}
	return d.Commit(func(*engine.Job) model.Time { return s.Restart })
}

// cutWindow stops after the job that brings the demand to the pool's size. Jobs
// that want no GPU take no part in that contest.
func cutWindow(ranked []*entry, size model.Amount) (window, behind []*entry) {
	var demand model.Amount
	for _, en := range ranked {
		if gpus := en.shape().Sum.GPU; demand < size || gpus == 0 {
			window = append(window, en)
			demand += gpus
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
		if en.sensitivity < mean && en.shape().Sum.GPU <= idle {
			window = append(window, en)
			inWindow += en.sensitivity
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
