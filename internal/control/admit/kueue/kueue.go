package kueue

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

const (
	// wakeDelay is how long after quota is freed the parked jobs return, so that strict heads and victims get it first.
	wakeDelay = model.Second
	// evictionDelay is how long a victim takes to give up its quota.
	// It is short, but jobs can evict each other in turn.
	evictionDelay = 50 * model.Millisecond
)

// kueue is the engine.Admitter of a run, and an engine.Observer.
type kueue struct {
	*site
	world engine.World
	terms func(*model.Owner) terms

	workloads map[engine.Index]*workload
	unmanaged []engine.Ref
	refused   []refusal
	disturbed []*tree // those whose heads may now fare otherwise
	// unready counts the admitted workloads that have not started.
	unready    int
	admissions int
	// looped is set if jobs evicted each other so often that one was left alone.
	looped bool
	// spared is set if a job was left admitted that would have timed out for ever.
	spared bool

	bids     []*bid // scratch
	layouts  map[*spec.Flavor]*layout
	requests model.Requests
	narrowed map[narrowing]*model.Request
}

type refusal struct {
	job engine.Ref
	why string
}

// widest implements engine.Stages.Smallest: a job is possible if the tolerations of some flavor make it so.
func (k *kueue) widest(j engine.Submission) *model.Request {
	q := k.byName[j.Owner().Kueue.ClusterQueue]
	if q == nil {
		return j.Request()
	}
	kind := k.kindOf(q, kindKey{j.Request(), j.Owner().Kueue.Topology})
	if kind.widest != nil {
		return kind.widest
	}
	r := *j.Request()
	for _, g := range q.groups {
		for _, f := range g.flavors {
			r = withTolerations(r, f.Tolerations)
		}
	}
	kind.widest = k.requests.Intern(r)
	return kind.widest
}

// Arrive implements engine.Admitter.
func (k *kueue) Arrive(_ engine.View, j *engine.Job) {
	t := k.terms(j.Owner())
	switch {
	case t.refusal != "":
		k.refused = append(k.refused, refusal{j.Ref(), t.refusal})
	case t.queue == nil:
		k.unmanaged = append(k.unmanaged, j.Ref())
	default:
		k.enqueue(k.newWorkload(j, t))
	}
}

func (k *kueue) newWorkload(j *engine.Job, t terms) *workload {
	w := &workload{job: j, queue: t.queue, priority: t.priority, age: j.Submit(), number: j.Index()}
	w.kind = k.kindOf(t.queue, kindKey{j.Request(), j.Owner().Kueue.Topology})
	k.workloads[j.Index()] = w
	return w
}

func (k *kueue) enqueue(w *workload) {
	w.queue.push(w)
	k.explain(w, model.Behind, w.queue.behind)
	k.disturb(w.queue.tree)
}

func (k *kueue) disturb(t *tree) {
	if !slices.Contains(k.disturbed, t) {
		k.disturbed = append(k.disturbed, t)
	}
}

// Admit implements engine.Admitter.
func (k *kueue) Admit(g engine.Gate) {
	for _, ref := range k.unmanaged {
		if ref.Current() {
			g.Admit(ref.Job())
		}
	}
	for _, r := range k.refused {
		if r.job.Current() {
			g.Reject(r.job.Job(), r.why)
		}
	}
	k.unmanaged, k.refused = k.unmanaged[:0], k.refused[:0]
	for len(k.disturbed) > 0 {
		t := k.disturbed[0]
		k.disturbed = k.disturbed[1:]
		k.settle(t)
	}
}

// blocked reports whether blockAdmission holds everything up.
func (k *kueue) blocked() bool { return k.unready > 0 && k.PodsReady != nil && k.PodsReady.Blocks }

func (k *kueue) admit(b *bid) {
	w, q := b.workload, b.queue
	var slots []cluster.Slot
	if topologyOf(b) != nil {
		slots = k.slotsFor(b, nil)
	}
	q.remove(w)
	k.reserve(w, slices.Clone(b.wants))
	q.admissions++
	k.world.AdmitAs(w.job, k.requestOf(b))
	switch {
	case !w.job.Waiting(): // the flavor's nodes could never hold it
	case slots != nil:
		k.world.Start(w.job, slots)
	case k.PodsReady != nil:
		k.awaitPods(w)
	}
}

// reserve gives a workload its quota. It is unready until it has started.
func (k *kueue) reserve(w *workload, claims []claim) {
	k.admissions++
	k.unready++
	w.claims, w.admitted, w.since = claims, k.admissions, k.world.Now()
	w.resume, w.why = nil, ""
	k.account(w.queue)
	w.queue.addAdmitted(w)
}

// narrowing is a kind on some flavors, whose names are joined.
type narrowing struct {
	kind    *kind
	flavors string
}

// requestOf returns what a bid's pods ask for once they are admitted.
func (k *kueue) requestOf(b *bid) *model.Request {
	key := narrowing{kind: b.kind}
	for _, f := range b.flavors {
		key.flavors += f.Name + " "
	}
	if k.narrowed[key] == nil {
		r := *b.kind.request
		for i, f := range b.flavors {
			r = withTolerations(r, f.Tolerations)
			where := &r.Bundles[b.kind.choices[i].podSet].Where
			if len(r.Bundles) == 1 {
				where = &r.Where
			}
			*where = selecting(*where, f.Labels)
		}
		k.narrowed[key] = k.requests.Intern(r)
	}
	return k.narrowed[key]
}

func (k *kueue) shapeOf(b *bid) *cluster.Shape {
	return k.world.Cluster().Shape(k.requestOf(b), b.job.Class().Shape().Pool)
}

// awaitPods evicts a workload that has not started in time.
// It does so again only while other work goes on, lest the run never end.
func (k *kueue) awaitPods(w *workload) {
	admission, keepAlive := w.admitted, engine.WhileJobsWait
	if w.timeouts > 0 {
		keepAlive = engine.Incidental
	}
	k.world.At(k.world.Now()+k.PodsReady.Timeout, keepAlive, func() {
		switch {
		case w.admitted != admission || w.started:
		case w.timeouts > 0 && !k.world.Working():
			k.spared = true
		default:
			k.evict(victim{w, podsNotReadyInTime})
		}
	})
}

// evict has a victim leave after a moment.
func (k *kueue) evict(v victim) {
	if v.evicted {
		return
	}
	w, admission, t := v.workload, v.admitted, v.queue.tree
	w.evicted, w.queue.leaving = true, append(w.queue.leaving, w)
	w.hasty++
	if k.world.Now()-w.since > 2*wakeDelay {
		w.hasty = 0
	}
	k.looped = k.looped || w.hasty == mostHastyEvictions
	t.evicting++
	k.world.At(k.world.Now()+evictionDelay, engine.Always, func() {
		t.evicting--
		if w.admitted == admission { // it may have ended meanwhile
			k.suspend(v)
		}
	})
}

// suspend takes an evicted workload's pods, and queues it again.
func (k *kueue) suspend(v victim) {
	w, j := v.workload, v.job
	w.queue.countEviction(v, k.world.Now())
	k.release(w, 0)
	w.why = "Kueue evicted it: " + string(v.reason)
	k.world.Evict(j, engine.Reason{Cause: model.Limit, Detail: w.why})
	if !j.Waiting() { // its nodes have left for good
		return
	}
	if v.reason == podsNotReadyInTime {
		k.backOff(w)
		return
	}
	w.queue.push(w)
}

func (k *kueue) backOff(w *workload) {
	p, now := k.PodsReady, k.world.Now()
	if w.timeouts >= p.MaxRetries {
		why := "its pods were not ready in time, and Kueue retries only " + plural.Of(p.MaxRetries, "time")
		k.world.Reject(w.job, why)
		return
	}
	const mostDoublings = 20
	pause := min(p.Backoff<<min(w.timeouts, mostDoublings), p.MaxBackoff)
	w.timeouts++
	if !p.KeepsAge {
		w.age = now
	}
	k.world.At(now+pause, engine.WhileJobsWait, func() {
		if w.job.Held() {
			k.enqueue(w)
			k.world.Reschedule()
		}
	})
}

// release ends a workload's admission, and frees its quota after a delay.
func (k *kueue) release(w *workload, delay model.Time) {
	k.markStarted(w)
	k.free(w.queue, w.claims, delay)
	w.queue.removeAdmitted(w)
}

// shrink frees the quota of an admitted workload's pods that have finished. They are never run again.
func (k *kueue) shrink(w *workload) {
	q, before, left := w.queue, w.kind.request.Size(), w.job.Unfinished()
	w.kind = k.kindOf(q, kindKey{k.requests.Intern(w.kind.request.WithSize(left)), w.kind.topology})
	spare := slices.Clone(w.claims)
	for i := range spare {
		spare[i].amount = spare[i].amount / units(before) * units(before-left)
		w.claims[i].amount -= spare[i].amount
	}
	k.free(q, spare, w.job.Linger())
}

func (k *kueue) free(q *queue, claims []claim, delay model.Time) {
	if delay > 0 {
		k.world.At(k.world.Now()+delay, engine.WhileJobsWait, func() {
			k.free(q, claims, 0)
			k.world.Reschedule()
		})
		return
	}
	k.account(q)
	q.give(claims)
	k.freed(q.tree)
}

func (k *kueue) markStarted(w *workload) {
	if w.started {
		return
	}
	wasBlocked := k.blocked()
	w.started = true
	k.unready--
	if wasBlocked && !k.blocked() {
		for _, q := range k.queues {
			k.disturb(q.tree)
		}
		k.world.Wake(k.world.Now() + evictionDelay)
	}
}

// freed tries the heads of a tree again now, and its parked jobs soon.
func (k *kueue) freed(t *tree) {
	k.disturb(t)
	k.world.Reschedule()
	if !t.waking {
		t.waking = true
		k.wakeAfter(t, wakeDelay)
	}
}

// wakeAfter lets a chain of evictions run its course first.
func (k *kueue) wakeAfter(t *tree, delay model.Time) {
	k.world.At(k.world.Now()+delay, engine.WhileJobsWait, func() {
		if t.evicting > 0 || slices.Contains(k.disturbed, t) && delay != wakeDelay {
			k.wakeAfter(t, evictionDelay)
			return
		}
		t.waking = false
		k.wakeParked(t)
		k.disturb(t)
		k.world.Reschedule()
	})
}

// Observe implements engine.Observer.
func (k *kueue) Observe(_ engine.View, ev engine.Event) {
	if ev.Job == nil {
		k.nodesChanged()
		return
	}
	w := k.workloads[ev.Job.Index()]
	over := ev.Kind == engine.Ended || ev.Kind == engine.Dropped
	switch {
	case ev.Kind == engine.Ended && w != nil && w.admitted > 0:
		k.release(w, ev.Job.Linger())
	case over && w != nil && w.admitted > 0:
		k.release(w, 0)
	case over && w != nil:
		k.disturb(w.queue.tree) // it may have been a head
	case ev.Kind == engine.Started && w != nil && w.admitted > 0:
		k.markStarted(w)
	case ev.Kind == engine.Started && w == nil && ev.Job.Carried():
		k.adopt(ev.Job)
	case ev.Kind == engine.AheadStopped && w != nil && !ev.Ahead.Lost:
		k.shrink(w)
	}
	if over {
		delete(k.workloads, ev.Job.Index())
		k.nodesChanged()
	}
}

// nodesChanged wakes the jobs that may have waited for the nodes of a topology.
func (k *kueue) nodesChanged() {
	if len(k.layouts) == 0 {
		return
	}
	for _, q := range k.queues {
		k.freed(q.tree)
	}
}
