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
	lane   laneKey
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

// lane is waiting workloads of one priority, in turn. They are of one kind, so that if the first fails so would
// the others; or they have one shortage, so that they would if the first fails of that.
type lane struct {
	laneKey
	// lacked is the shortage for which it was last parked.
	lacked    shortage
	workloads []*workload
}

type laneKey struct {
	priority int
	kind     *kind // or nil
	shortage
}

// shortage has, for each flavor of a resource group, a claim that cannot be met. It is zero if that is not known.
type shortage [4]claim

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
	q.queue, q.behind = q, "other jobs of ClusterQueue "+q.name+" go first"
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
	w.lane = laneKey{priority: w.priority, kind: w.kind}
	l := q.activeByKey[w.lane]
	if l == nil {
		l = &lane{laneKey: w.lane}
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
	l := q.activeByKey[w.lane]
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

// park sets a workload aside until quota is freed, with those of its lane that would fail as it did, and returns them.
// Once a queue has many lanes, workloads are kept by their shortage, since sites have thousands of kinds.
func (q *queue) park(w *workload, short shortage) []*workload {
	const many = 8
	key := laneKey{priority: w.priority, kind: w.kind}
	if short != (shortage{}) && (len(q.parked) >= many || w.lane.kind == nil) {
		key = laneKey{priority: w.priority, shortage: short}
	}
	l := q.activeByKey[w.lane]
	if w.lane.kind == nil && w.lane != key {
		q.remove(w)
		l = &lane{workloads: []*workload{w}}
	} else {
		q.unlist(l)
	}
	q.sticky = nil
	if l.laneKey != key {
		l.laneKey = key
		for _, moved := range l.workloads {
			moved.lane = key
		}
	}
	parked := l.workloads
	l.lacked = short
	if earlier := q.parkedByKey[key]; earlier != nil {
		earlier.join(l)
	} else {
		q.parked, q.parkedByKey[key] = append(q.parked, l), l
	}
	return parked
}

// join takes over another lane's workloads.
func (l *lane) join(other *lane) {
	fewer := other.workloads
	if len(fewer) > len(l.workloads) {
		l.workloads, fewer = slices.Clip(fewer), l.workloads
	}
	for _, w := range fewer {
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

// removeAdmitted leaves the workload's claims to the caller.
func (q *queue) removeAdmitted(w *workload) {
	at, _ := slices.BinarySearchFunc(q.admitted, w, firstVictimLast)
	q.admitted = slices.Delete(q.admitted, at, at+1)
	q.leaving = slices.DeleteFunc(q.leaving, func(other *workload) bool { return other == w })
	w.claims, w.admitted, w.evicted, w.started = nil, 0, false, false
}
