package measure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Tracer is the engine.Meter that follows one job. It reads the same reasons
// that the totals are made from.
type Tracer struct {
	id        string
	job       *engine.Job // while it waits or runs
	story     *result.Story
	index     engine.Index
	namesakes int // other jobs with the same id
	// round is the one that the passages from sinceRound on were waiting for, if they say so.
	round, sinceRound int
}

// NewTracer follows the first job to arrive with an id.
func NewTracer(id string) *Tracer { return &Tracer{id: id} }

// Observe implements engine.Observer.
func (t *Tracer) Observe(v engine.View, ev engine.Event) {
	j := ev.Job
	if j == nil || j.ID() != t.id {
		return
	}
	now := v.Now().Seconds()
	if t.story == nil {
		t.index = j.Index()
		t.story = &result.Story{Schema: result.Schema, ID: j.ID(), Request: j.Request().String(),
			Queue: j.Owner().Queue, Submit: j.Submit().Seconds()}
		if v.Now() > j.Submit() {
			t.add(result.Passage{What: "held", From: j.Submit().Seconds(), To: now})
		}
	}
	if j.Index() != t.index {
		if ev.Kind == engine.Ended || ev.Kind == engine.Dropped {
			t.namesakes++
		}
		return
	}
	t.job = j
	if ev.Kind == engine.Dropped || t.round != j.Class().Queue().Rounds() {
		t.passOver()
	}
	if ev.Kind == engine.Started {
		t.sinceRound = len(t.story.Passages)
	}
	t.story.State, t.story.Wait = j.State().String(), j.Waited(v.Now()).Seconds()
	moment := func(what string) { t.add(result.Passage{What: what, From: now, To: now, Detail: ev.Detail}) }
	switch ev.Kind {
	case engine.Started:
		p := result.Passage{What: "running", From: now, To: now, GPUs: j.Shape().Sum.GPU.Float()}
		for _, s := range j.Slots() {
			if name := v.Inventory().Nodes[s.Node].Name(); !slices.Contains(p.Nodes, name) {
				p.Nodes = append(p.Nodes, name)
			}
		}
		t.add(p)
	case engine.AheadStarted:
		ev.Detail = fmt.Sprintf("%d of its pods, ahead of the rest", ev.Ahead.Shape.Size)
		moment("started")
	case engine.Preempted, engine.Failed, engine.Vacated:
		moment(endings[ev.Kind].String())
	case engine.Ended, engine.Dropped:
		moment(j.State().String())
		t.job = nil
	}
}

func (t *Tracer) add(p result.Passage) { t.story.Passages = append(t.story.Passages, p) }

func (t *Tracer) last() *result.Passage { return &t.story.Passages[len(t.story.Passages)-1] }

// Elapse implements engine.Meter.
func (t *Tracer) Elapse(v engine.View, to model.Time) {
	if t.job == nil {
		return
	}
	if t.job.Waiting() {
		t.wait(v)
	}
	t.last().To = to.Seconds()
}

func (t *Tracer) wait(v engine.View) {
	if t.round != t.job.Class().Queue().Rounds() {
		t.passOver()
	}
	why := t.job.Why()
	if len(t.story.Passages) == 0 || !waitsFor(t.last(), why.Cause, why.Detail) {
		t.add(result.Passage{What: "waiting", From: v.Now().Seconds(),
			Why: why.Cause, Cause: why.Cause.Key(), Detail: why.Detail, Free: freeFor(t.job)})
	}
	behindAnother := why.Ahead != (engine.Submission{}) && why.Ahead != t.job.Submission()
	p := t.last()
	if behindAnother && (len(p.Ahead) == 0 || p.Ahead[len(p.Ahead)-1] != why.Ahead.ID()) {
		p.Ahead = append(p.Ahead, why.Ahead.ID())
	}
}

// passOver blames other jobs for the time in which this one waited for a round that did not start it.
func (t *Tracer) passOver() {
	t.round = t.job.Class().Queue().Rounds()
	recent := slices.Clone(t.story.Passages[t.sinceRound:])
	t.story.Passages = t.story.Passages[:t.sinceRound]
	for _, p := range recent {
		if p.What == "waiting" && p.Why == model.NextRound {
			p.Why, p.Cause = model.Behind, model.Behind.Key()
		}
		if len(t.story.Passages) > 0 && p.What == "waiting" && waitsFor(t.last(), p.Why, p.Detail) {
			t.last().To = p.To
			t.last().Ahead = slices.Compact(append(t.last().Ahead, p.Ahead...))
		} else {
			t.add(p)
		}
	}
	t.sinceRound = len(t.story.Passages)
}

func waitsFor(p *result.Passage, cause model.Cause, detail string) bool {
	return p.What == "waiting" && p.Why == cause && p.Detail == detail
}

func freeFor(j *engine.Job) *result.Free {
	f := &result.Free{JobsWaiting: j.Class().Queue().Waiting()}
	var best *cluster.Node
	for _, g := range j.Shape().Pool.Groups {
		if !j.Shape().Uses(g) {
			f.OtherGPUs += g.FreeGPU().Float()
			continue
		}
		f.GPUs += g.FreeGPU().Float()
		for _, n := range g.Nodes {
			if n.Open() && (best == nil || roomier(n, best, j.Shape().Sum.GPU > 0)) {
				best = n
			}
		}
	}
	if best == nil {
		return f
	}
	f.Node = best.Name()
	f.NodeGPUs, f.NodeSliver = int(best.Whole), best.Sliver.Float()
	if best.Group.LimitsCPU {
		f.NodeCPU = new(best.CPU.Float())
	}
	if best.Group.LimitsMemory {
		f.NodeMemory = new(best.Memory)
	}
	return f
}

func roomier(a, b *cluster.Node, byGPU bool) bool {
	order := 0
	if byGPU {
		order = cmp.Or(cmp.Compare(a.Whole, b.Whole), cmp.Compare(a.Sliver, b.Sliver))
	}
	return cmp.Or(order, cmp.Compare(a.CPU, b.CPU), cmp.Compare(a.Memory, b.Memory)) > 0
}

// Story returns the job's story once the run is over, and how many other jobs
// had its id. The story is nil if no job did.
func (t *Tracer) Story() (s *result.Story, namesakes int) {
	if t.story == nil {
		return nil, 0
	}
	var byCause [model.NumCauses]float64
	for _, p := range t.story.Passages {
		if p.What == "waiting" {
			byCause[p.Why] += (model.Seconds(p.To) - model.Seconds(p.From)).Seconds()
		}
	}
	t.story.WaitByCause = result.WaitCauses(byCause, 1)
	return t.story, t.namesakes
}
