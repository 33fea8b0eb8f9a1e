// Package measure holds the observers that watch a run and turn its events into
// a result.Result.
package measure

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

const secondsPerHour = 3600

// Options is what a Recorder needs to know.
type Options struct {
	Cluster *cluster.Cluster
	Oracle  engine.Oracle
	Mix     demand.Mix
	Waste   *demand.Waste
	// History keeps the time series and every job's nodes, which costs memory.
	History bool
	// Series keeps a History with no attempts, which costs little.
	Series bool
	// Window is the part of the run to measure, or nil for all.
	Window *model.Period
	// SpeedBasis returns the speed at which a job takes its duration. Nil means 1.
	SpeedBasis func(*engine.Job) float64
}

// Recorder is the engine.Meter that every run has.
type Recorder struct {
	oracle    engine.Oracle
	records   []result.Record
	fragments fragments
	bill      bill
	spending  *spending // nil if no type has a price
	history   *history
	causes    cellSet
	window    window

	// The makespan ends at the last start or end, which is known only later, so
	// the integrals are copied each time that one might have been the last.
	sofar, atActive usage
	active          model.Time

	drops     []result.Drop
	dropIndex map[result.Drop]int // in drops, by state and reason
}

// usage is GPUs at one instant, or GPU-seconds over a span.
type usage struct {
	present, allocated, waste, busyFree float64
	idle                                idleness
}

// NewRecorder returns a recorder for one run.
func NewRecorder(o Options) *Recorder {
	r := &Recorder{
		oracle:    o.Oracle,
		records:   make([]result.Record, o.Oracle.Jobs()),
		fragments: newFragments(o.Cluster, o.Mix, o.Waste),
		bill:      bill{groups: make([]account, len(o.Cluster.Groups)), window: newWindow(o.Window)},
		window:    newWindow(o.Window),
		drops:     []result.Drop{},
		dropIndex: map[result.Drop]int{},
		active:    -model.Never,
	}
	if slices.ContainsFunc(o.Cluster.Groups, func(g *cluster.Group) bool { return g.Price != nil }) {
		r.spending = newSpending(o, r.window)
	}
	if o.History || o.Series {
		r.history = &history{seriesOnly: !o.History}
	}
	return r
}

// Observe implements engine.Observer.
func (r *Recorder) Observe(v engine.View, ev engine.Event) {
	if r.history != nil {
		r.history.observe(v, ev)
	}
	if r.spending != nil {
		r.spending.observe(v, ev)
	}
	switch ev.Kind {
	case engine.Arrived:
		return
	case engine.NodeLaunched, engine.NodeJoined, engine.NodeLeft:
		r.fragments.update(ev.Node)
		r.bill.observe(v, ev)
		return
	case engine.Dropped:
		r.record(v, ev.Job)
		if ev.Job.State() != engine.Cancelled {
			r.drop(ev)
		}
		return
	case engine.Ended:
		r.record(v, ev.Job)
		r.active = v.Now()
	case engine.Started:
		r.active = v.Now()
	}
	for _, s := range ev.Slots() {
		n := v.Inventory().Nodes[s.Node]
		r.fragments.update(n)
		r.bill.update(n, v.Now())
	}
}

var finalStates = [...]result.State{
	engine.Running: result.Running, engine.Completed: result.Completed,
	engine.Unschedulable: result.Unschedulable, engine.Rejected: result.Rejected,
	engine.Cancelled: result.Cancelled,
}

func (r *Recorder) record(v engine.View, j *engine.Job) {
	end, group := model.Never, int32(0)
	if len(j.Slots()) > 0 {
		group = int32(v.Inventory().Nodes[j.Slots()[0].Node].Group.ID)
	}
	if j.State() == engine.Completed {
		end = v.Now()
	}
	*dense.At(&r.records, j.Index()) = result.Record{
		Start: j.FirstStart(), End: end, Wait: j.Waited(v.Now()), Preemptions: j.Preemptions(), Moves: j.Moves(),
		Outside: !r.window.has(r.oracle.Job(j.Index())),
		State:   finalStates[j.State()], Group: group, Ran: j.Ran(v.Now()), GPUSeconds: j.GPUSeconds(v.Now()),
	}
	r.causes.addCauses(j, &r.records[j.Index()], r.oracle.Job(j.Index()))
}

func (r *Recorder) drop(ev engine.Event) {
	key := result.Drop{State: ev.Job.State().String(), Reason: ev.Detail}
	at, ok := r.dropIndex[key]
	if !ok {
		at = len(r.drops)
		r.dropIndex[key] = at
		key.Example = ev.Job.ID()
		r.drops = append(r.drops, key)
	}
	r.drops[at].Jobs++
}

func (r *Recorder) snapshot(v engine.View) usage {
	c, f := v.Inventory(), &r.fragments
	return usage{c.GPU.Float(), c.Allocated.Float(), max(0, f.sum.waste), f.sum.busyFree.Float(), f.idle(v)}
}

// Elapse implements engine.Meter.
func (r *Recorder) Elapse(v engine.View, to model.Time) {
	if r.active == v.Now() {
		r.atActive = r.sofar
	}
	now, sum := r.snapshot(v), &r.sofar
	seconds := (r.window.clip(to) - r.window.clip(v.Now())).Seconds()
	sum.present += now.present * seconds
	sum.allocated += now.allocated * seconds
	sum.waste += now.waste * seconds
	sum.busyFree += now.busyFree * seconds
	for cause, gpus := range &now.idle {
		sum.idle[cause] += gpus * seconds
	}
	if r.history != nil {
		r.history.elapse(v, to, &now)
	}
}

// ResultSoFar is Result for a run that will not go on. It does not compare with the record, which is of a whole one.
func (r *Recorder) ResultSoFar(v engine.View) *result.Result {
	for i := range r.records {
		if r.records[i].State == result.Pending {
			r.records[i].Start, r.records[i].End = model.Never, model.Never
		}
	}
	res := r.Result(v)
	counts := res.Jobs
	left := counts.Total - counts.Completed - counts.Running - counts.Unschedulable - counts.Rejected - counts.Cancelled
	res.Partial, res.Recorded = &result.Partial{Played: (v.Now() - v.Began()).Seconds(), NotStarted: left}, nil
	return res
}

// Result sums up the run. Call it once, when the run is over.
func (r *Recorder) Result(v engine.View) *result.Result {
	for _, j := range v.Running() {
		r.record(v, j)
	}
	r.records = append(r.records, make([]result.Record, r.oracle.Jobs()-len(r.records))...)
	res := &result.Result{Schema: result.Schema, Dropped: r.drops, Skipped: []model.Skip{}, Notes: []string{}}
	res.Detail = &result.Detail{Records: r.records, Began: v.Began()}
	res.Detail.Spec = func(i int) *model.Job { return r.oracle.Job(engine.Index(i)) }
	slices.SortStableFunc(res.Dropped, func(a, b result.Drop) int { return cmp.Compare(b.Jobs, a.Jobs) })
	r.window.describe(v, res)
	sumJobs(res)
	sumGroups(res, r.causes.cells, v.Inventory().Groups)
	res.Recorded = agreement(res.Detail)
	res.Starved = longestWaits(res.Detail)
	r.sumUsage(v, res)
	r.bill.sum(v, res)
	if r.spending != nil {
		r.spending.sum(v, res)
	}
	r.year(v).sum(v, res)
	if r.history != nil {
		r.history.finish(v)
		res.Detail.History = &r.history.History
	}
	res.WaitByCause = result.WaitCauses(r.waited(v), secondsPerHour)
	return res
}

// waited returns job-seconds by cause: those of the jobs that are measured or, with no window, all that there were.
func (r *Recorder) waited(v engine.View) (seconds [model.NumCauses]float64) {
	if r.window.isSet() {
		var sum cell
		for _, c := range r.causes.cells {
			sum.add(c)
		}
		return sum.waitSeconds
	}
	for _, q := range v.Queues() {
		for cause, waited := range q.Waited() {
			seconds[cause] += waited
		}
	}
	return seconds
}

func (r *Recorder) sumUsage(v engine.View, res *result.Result) {
	used := r.atActive
	if r.active == v.Now() {
		used = r.sofar
	}
	res.Makespan = max(0, r.active-v.Began()).Seconds()
	res.GPUHours = used.present / secondsPerHour
	res.IdleByCause = result.IdleCauses(used.idle)
	if res.Makespan == 0 { // all of it happened in one instant
		used = r.snapshot(v)
	}
	if used.present == 0 {
		return
	}
	res.GPUAllocation = used.allocated / used.present
	res.Fragmentation = used.idle.fragmented() / used.present
	res.FragmentationByCause = result.FragmentCauses{
		Slivers:    used.idle[result.IdleSlivers] / used.present,
		Stranded:   used.idle[result.IdleStranded] / used.present,
		Scattered:  used.idle[result.IdleScattered] / used.present,
		WrongModel: used.idle[result.IdleWrongModel] / used.present,
	}
	res.FragmentationFGD = used.waste / used.present
	res.IdleOnBusyNodes = used.busyFree / used.present
}
