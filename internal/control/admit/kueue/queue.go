package kueue

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// workload is a job that Kueue manages.
type workload struct {
	job      *engine.Job
	queue    *queue
	kind     *kind
	priority int
	// age is when it took its place in the order, and number breaks a tie.
	age    model.Time
	number engine.Index
	// resume is, by pod set and resource group, the flavor to try first. It is nil for the first of each.
	resume []int
	why    string // as last told to the engine

	// The rest is of an admitted one.
	claims   []claim
	admitted int // its place among all admissions, from 1
	since    model.Time
	evicted  bool // but it has not yet left
	started  bool
	// hasty counts the evictions in a row that came as soon as it was admitted, and timeouts those for unready pods.
	hasty, timeouts int
}

func byTurn(a, b *workload) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.age, b.age), cmp.Compare(a.number, b.number))
}

// lane is the waiting workloads of one priority and kind, in turn. If the first fails, so would the others.
type lane struct {
	laneKey
	workloads []*workload
}

type laneKey struct {
	kind     *kind
	priority int
}

// queue is a ClusterQueue.
type queue struct {
	*member
	spec.Policies
	tree   *tree
	groups []group
	kinds  map[kindKey]*kind

	// active has the first turn last. A lane is in it or in parked, and each has a key once at most.
	active, parked []*lane
	activeByKey    map[laneKey]*lane
	parkedByKey    map[laneKey]*lane
	// sticky stays the head while its victims leave.
	sticky *workload
	// admitted has the first victim last. leaving is those of them that have been evicted.
	admitted, leaving []*workload

	bid bid // that of its head, in the cycle in hand
	// behind, outbid and lackOf put reasons for waiting into words, once.
	behind, outbid string
	lackOf         map[cell]string

	tally
}

// group is a resource group of a queue.
type group struct {
	resources []string
	flavors   []*spec.Flavor
}

func (s *site) newQueue(written *spec.Member) *queue {
	q := &queue{
		member: s.newMember(written), Policies: written.Policies, kinds: map[kindKey]*kind{},
		activeByKey: map[laneKey]*lane{}, parkedByKey: map[laneKey]*lane{},
	}
	q.member.queue, q.behind = q, "other jobs of ClusterQueue "+q.name+" go first"
	q.outbid = "another queue took the quota that ClusterQueue " + q.name + " could borrow"
	for _, g := range written.Groups {
		own := group{resources: g.Resources}
		for _, f := range g.Flavors {
			own.flavors = append(own.flavors, cmp.Or(s.Flavors[f.Name], &spec.Flavor{Name: f.Name}))
		}
		q.groups = append(q.groups, own)
	}
	return q
}

func lastTurnFirst(a, b *lane) int { return byTurn(b.workloads[0], a.workloads[0]) }

// push gives a workload its turn.
func (q *queue) push(w *workload) {
	key := laneKey{w.kind, w.priority}
	l := q.activeByKey[key]
	if l == nil {
		l = &lane{laneKey: key}
	} else {
		q.unlist(l)
	}
	l.insert(w)
	q.list(l)
}

func (l *lane) insert(w *workload) {
	at, _ := slices.BinarySearchFunc(l.workloads, w, byTurn)
	l.workloads = slices.Insert(l.workloads, at, w)
}

func (q *queue) list(l *lane) {
	at, _ := slices.BinarySearchFunc(q.active, l, lastTurnFirst)
	q.active, q.activeByKey[l.laneKey] = slices.Insert(q.active, at, l), l
}

func (q *queue) unlist(l *lane) {
	at, _ := slices.BinarySearchFunc(q.active, l, lastTurnFirst)
	q.active = slices.Delete(q.active, at, at+1)
	delete(q.activeByKey, l.laneKey)
}

// head returns the workload whose turn it is, or nil.
func (q *queue) head() *workload {
	if q.sticky != nil && q.sticky.job.Held() {
		return q.sticky
	}
	q.sticky = nil
	for len(q.active) > 0 {
		w := q.active[len(q.active)-1].workloads[0]
		if w.job.Held() {
			return w
		}
		q.remove(w) // it was cancelled or given up
	}
	return nil
}

// remove takes a workload out of its active lane.
func (q *queue) remove(w *workload) {
	l := q.activeByKey[laneKey{w.kind, w.priority}]
	q.unlist(l)
	at := slices.Index(l.workloads, w)
	if at == 0 {
		l.workloads = l.workloads[1:]
	} else {
		l.workloads = slices.Delete(l.workloads, at, at+1)
	}
	if len(l.workloads) > 0 {
		q.list(l)
	}
	if q.sticky == w {
		q.sticky = nil
	}
}

// park sets a workload's lane aside until quota is freed, and returns it.
func (q *queue) park(w *workload) *lane {
	l := q.activeByKey[laneKey{w.kind, w.priority}]
	q.unlist(l)
	q.sticky = nil
	if earlier := q.parkedByKey[l.laneKey]; earlier != nil {
		earlier.join(l)
	} else {
		q.parked, q.parkedByKey[l.laneKey] = append(q.parked, l), l
	}
	return l
}

func (l *lane) join(other *lane) {
	for _, w := range other.workloads {
		l.insert(w)
	}
}

// wake gives the parked lanes another turn, but for those that are hopeless.
func (q *queue) wake(hopeless func(*lane) bool) {
	q.parked = slices.DeleteFunc(q.parked, func(l *lane) bool {
		if hopeless(l) {
			return false
		}
		delete(q.parkedByKey, l.laneKey)
		if newer := q.activeByKey[l.laneKey]; newer != nil {
			q.unlist(newer)
			l.join(newer)
		}
		q.list(l)
		return true
	})
}

func firstVictimLast(a, b *workload) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return cmp.Compare(a.admitted, b.admitted)
}

func (q *queue) addAdmitted(w *workload) {
	at, _ := slices.BinarySearchFunc(q.admitted, w, firstVictimLast)
	q.admitted = slices.Insert(q.admitted, at, w)
	q.take(w.claims)
}

func (q *queue) removeAdmitted(w *workload) {
	at, _ := slices.BinarySearchFunc(q.admitted, w, firstVictimLast)
	q.admitted = slices.Delete(q.admitted, at, at+1)
	q.leaving = slices.DeleteFunc(q.leaving, func(other *workload) bool { return other == w })
	q.give(w.claims)
	w.claims, w.admitted, w.evicted, w.started = nil, 0, false, false
}
