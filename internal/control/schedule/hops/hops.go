// Package hops is the Hops scheduler (Wang, Wang and Zheng, SoCC 2024) for jobs
// of one size.
//
// Each round, running and waiting jobs are ranked by latency ratio, a window of
// them is cut from the top, and GPUs are assigned so as to maximise the sum of
// priority times speed. Between rounds, idle GPUs are assigned in the same way.
package hops

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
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
	oracle     engine.Oracle
	speed      *speed.Model
	layouts    *layouts
	assignment *assignment
	lines      []line     // by queue
	roundAt    model.Time // Never while none is set

	// These are kept for their buffers.
	runners        []entry
	window, behind []*entry
}

// Policy is the component.
var Policy = &control.Policy{
	Name: "hops", Settings: []config.Section{&Settings{}}, Placement: place.Tightest, Build: build,
	IgnoresPodRules: true,
}

func newScheduler(s Settings, c *cluster.Cluster, m *speed.Model, placer *cluster.Placer, o engine.Oracle) *Scheduler {
	l := &layouts{c: c, speed: m, placer: placer}
	_, repeatable := placer.Chooser.(*cluster.Index)
	return &Scheduler{
		Settings: s, oracle: o, speed: m, layouts: l, assignment: &assignment{c: c, layouts: l, repeatable: repeatable},
		lines: make([]line, len(c.Pools)), roundAt: model.Never,
	}
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	speeds := speed.New(config.Get[speed.Settings](b.Settings).Spread, &b.Cluster.Inventory, b.Seed)
	s := newScheduler(*config.Get[Settings](b.Settings), b.Cluster, speeds, b.Placer, b.Oracle())
	if s.Restart >= s.Round {
		return nil, input.Errorf("a restart of %v would leave no progress in a round of %v", s.Restart, s.Round).
			In("hops.restart").Fix("make it shorter than hops.round")
	}
	if !s.speed.On() {
		b.Notef("With no speed.models or speed.spread, Hops is only its latency-ratio order, window and assignment.")
	}
	b.Notef("Hops plans afresh every %v, and a stop or move costs a job %v.", s.Round, s.Restart)
	return s, nil
}

// Enqueue implements engine.Scheduler.
func (s *Scheduler) Enqueue(_ engine.View, j *engine.Job) {
	l := &s.lines[j.Class().Queue().ID()]
	l.unranked = append(l.unranked, new(s.layouts.entryOf(j)))
	l.fresh = append(l.fresh, j.Class())
}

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
		if s.anyFits(p, q) {
			changed += s.plan(p, q, false)
		}
	}
	const why = "it is outside the service window, or the room is in a layout that Hops does not offer it"
	p.RefuseAll(engine.Reason{Cause: model.Behind, Detail: why})
	for i := range s.lines {
		s.lines[i].fresh = s.lines[i].fresh[:0]
	}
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

// anyFits reports whether some admitted job of the queue has room.
func (s *Scheduler) anyFits(p engine.Pass, q *engine.Queue) bool {
	competes := func(class *engine.Class) bool { return class.Admitted() > 0 }
	fits := func(class *engine.Class) bool { return competes(class) && p.Fits(class.Shape()) }
	return slices.ContainsFunc(q.WithRoom(), competes) || slices.ContainsFunc(s.lines[q.ID()].fresh, fits)
}

// plan assigns the queue's GPUs: all of them if full, and else the idle ones.
func (s *Scheduler) plan(p engine.Pass, q *engine.Queue, full bool) (changed int) {
	ranked := s.waiting(p, q)
	if full {
		ranked = merge(s.running(p, q), ranked)
	}
	if len(ranked) == 0 {
		return 0
	}
	totals := q.Pool().Totals()
	window, behind := s.cutWindow(ranked, totals.GPU)
	s.assignment.begin(full)
	if !full {
		window, behind = fillFragments(window, behind, totals.FreeGPU()), nil
		s.assignment.mayFit(q.WithRoom())
		s.assignment.mayFit(s.lines[q.ID()].fresh)
	}
	s.weigh(window)
	d := schedule.NewDraft(p)
	for _, out := range behind {
		d.Lift(out.job)
	}
	s.assignment.solve(d, window)
	for _, out := range behind { // to stop one only to start it again would help nobody
		if j := out.job; out.running && p.Cluster().CanTake(j.Slots()) {
			d.Put(j, engine.Grant{Slots: j.Slots(), Shape: j.Shape()})
		}
	}
	return d.Commit(func(*engine.Job) model.Time { return s.Restart })
}

// cutWindow stops after the job that brings the demand to the pool's size. Jobs
// that want no GPU take no part in that contest. The lists are valid until the next call.
func (s *Scheduler) cutWindow(ranked []*entry, size model.Amount) (window, behind []*entry) {
	window, behind = s.window[:0], s.behind[:0]
	var demand model.Amount
	for _, en := range ranked {
		if demand < size || en.gpus == 0 {
			window = append(window, en)
			demand += en.gpus
		} else {
			behind = append(behind, en)
		}
	}
	s.window, s.behind = window, behind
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
		if en.sensitivity < mean && en.gpus <= idle {
			window = append(window, en)
			inWindow += en.sensitivity
		}
	}
	return window
}

// weigh turns priorities into the weights of the objective.
func (s *Scheduler) weigh(window []*entry) {
	shift := 0.0
	if slices.ContainsFunc(window, func(en *entry) bool { return en.priority == 0 }) {
		shift = bias
	}
	for _, en := range window {
		en.weight = math.Pow(en.priority+shift, s.Lambda)
	}
}
