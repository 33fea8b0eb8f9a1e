// Package recorded puts jobs where and when a real cluster did.
package recorded

import (
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy starts each job at its recorded time or, if there is no room then, as
// soon after as there is. It requeues jobs as they really were. A job with no record never starts.
var Policy = &control.Policy{Name: "recorded", Placement: place.FirstFit, UsesPriority: true, Build: build}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	record, err := b.Record()
	if err != nil {
		return nil, err
	}
	if b.AddedJobs() > 0 {
		return nil, input.Errorf("policy recorded has no start for the jobs that more demand adds").
			Fix("choose another policy, or leave out workload.demand")
	}
	if slices.ContainsFunc(b.Settings.Given, func(e config.Entry) bool { return e.In(&assemble.NodeSettings{}) }) {
		b.PolicyNotef("starts no job before its real time, so more nodes shorten no wait; " +
			"for a what-if, choose another policy.")
	}
	s := &replay{clock: b.Clock, placer: newPlacer(b.Cluster, record, b.Placer), ahead: map[engine.Index]int{}}
	b.OnResult(func(result.Result) {
		if s.late > 0 {
			b.Notef("Jobs that found no room at their recorded time (%d) started later: "+
				"the cluster file has less than the real cluster had, or nodes were oversubscribed.", s.late)
		}
	})
	return s, nil
}

// placer puts a job on its recorded nodes if they have room, and else anywhere.
type placer struct {
	record   control.Record
	byName   map[string]*cluster.Node
	among    among
	pinned   *cluster.Placer
	fallback schedule.Placer
}

// newPlacer returns a placer for the nodes that c has now.
func newPlacer(c *cluster.Cluster, record control.Record, fallback schedule.Placer) *placer {
	p := &placer{record: record, byName: c.ByName(), fallback: fallback}
	p.pinned = cluster.NewPlacer(c, &p.among)
	p.pinned.Unsteered = true
	p.pinned.Unfiltered = true // what really ran there can run there
	return p
}

// place returns nil if there is no room. The next call may overwrite the result.
func (p *placer) place(j *engine.Job) []cluster.Slot {
	var names []string
	if r := p.record(j); r != nil {
		names = r.Run(int(j.Preemptions())).Nodes
	}
	return p.placeOn(names, j.Shape())
}

func (p *placer) placeOn(names []string, shape *cluster.Shape) []cluster.Slot {
	p.among = p.among[:0]
	for _, name := range names {
		if n := p.byName[name]; n != nil {
			p.among = append(p.among, n)
		}
	}
	if len(p.among) > 0 {
		if slots := p.pinned.Place(shape); slots != nil {
			return slots
		}
	}
	return p.fallback.Place(shape)
}

// among is the Chooser that takes the first of a few nodes.
type among []*cluster.Node

func (a *among) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	for _, n := range *a {
		if n.Fits(need) {
			return n, n.Tightest(need.Share)
		}
	}
	return nil, cluster.Fresh
}

func (*among) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}

// replay is the scheduler of Policy.
type replay struct {
	clock  engine.Clock
	placer *placer
	// due is the jobs whose recorded start has come, or whose recorded requeue has.
	due  []engine.Ref
	late int // the jobs that could not start on time
	// ahead counts the pods that a job has started ahead of the rest, in its present run.
	ahead map[engine.Index]int
}

// run returns the recorded run that a job is in, or waits for.
func (s *replay) run(j *engine.Job) model.Run { return s.placer.record(j).Run(int(j.Preemptions())) }

func (s *replay) expect(j *engine.Job, at model.Time, keepAlive engine.KeepAlive) {
	ref := j.Ref()
	s.clock.At(at, keepAlive, func() {
		s.due = append(s.due, ref)
		s.clock.Reschedule()
	})
}

// Enqueue implements engine.Scheduler.
func (s *replay) Enqueue(_ engine.View, j *engine.Job) {
	if s.placer.record(j) == nil {
		return
	}
	run, pod := s.run(j), s.ahead[j.Index()]
	switch {
	case !s.goesByPod(j):
		s.expect(j, run.Start, engine.WhileJobsWait)
	case pod < len(run.Leads):
		s.expect(j, run.Start-run.Leads[pod], engine.WhileJobsWait)
	default:
		s.expect(j, run.End, engine.WhileJobsWait)
	}
}

// Splits implements engine.Splitter.
func (s *replay) Splits(j *engine.Job) bool {
	return s.placer.record(j) != nil && s.run(j).Leads != nil
}

// goesByPod reports whether the job's pods start one by one, each on its own node.
// In a run that was lost, some may never have started.
func (s *replay) goesByPod(j *engine.Job) bool {
	run := s.run(j)
	return j.Independent() && run.Leads != nil && (run.Lost || len(run.Leads) >= s.ahead[j.Index()]+j.Shape().Size)
}

// isOver reports whether a job that is due has come to the end of a run.
func (s *replay) isOver(j *engine.Job) bool {
	return !j.Waiting() || s.goesByPod(j) && s.ahead[j.Index()] == len(s.run(j).Leads)
}

// Observe implements engine.Observer.
func (s *replay) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Started && s.placer.record(ev.Job) != nil {
		s.expect(ev.Job, s.run(ev.Job).End, engine.Incidental)
	}
}

// Schedule implements engine.Scheduler.
func (s *replay) Schedule(p engine.Pass) {
	for _, ref := range s.due {
		if ref.Current() && s.isOver(ref.Job()) {
			s.requeue(p, ref.Job())
		}
	}
	// Jobs that took no time go first, since those that started in the same second took their room.
	for _, ref := range s.due {
		if ref.Current() && ref.Job().Empty() {
			s.try(p, ref.Job())
		}
	}
	for _, ref := range s.due {
		if ref.Current() {
			s.try(p, ref.Job())
		}
	}
	s.due = slices.DeleteFunc(s.due, func(ref engine.Ref) bool { return !ref.Current() })
	p.RefuseAll(engine.Reason{Cause: model.Behind, Detail: "there was room, but the real scheduler did not start it"})
}

func (s *replay) requeue(p engine.Pass, j *engine.Job) {
	delete(s.ahead, j.Index())
	switch {
	case j.Waiting() || len(j.Ahead()) > 0: // all its pods go
		p.Evict(j, engine.Reason{})
		p.Admit(j)
	case s.run(j).Lost:
		p.Requeue(j)
	default:
		p.Preempt(j, 0)
	}
	p.PassTurn(j)
}

func (s *replay) try(p engine.Pass, j *engine.Job) {
	run, pod := s.run(j), s.ahead[j.Index()]
	names, shape := run.Nodes, j.Shape()
	if s.goesByPod(j) {
		names, shape = names[pod:pod+1], p.Cluster().WithSize(shape, 1)
	}
	grant := engine.Grant{Slots: s.placer.placeOn(names, shape)}
	if grant.Slots == nil {
		return
	}
	if shape != j.Shape() {
		s.ahead[j.Index()]++
		p.StartAhead(j, grant.Slots)
		return
	}
	if p.Now() > run.Start && s.placer.record(j).Fate != model.StillPending {
		s.late++
	}
	if run.Lost { // it must last until its requeue, though the run that finished may be shorter
		grant.Pause = max(0, run.End-p.Now())
	}
	p.StartWith(j, grant)
}
