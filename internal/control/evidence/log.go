// Package evidence asks of a log alone, with no simulation, how much of its waiting
// happened while there was room, what that waiting has in common, and which site rules would explain it.
//
// Room is judged by sums over the nodes that a job may use, so waiting on
// fragmentation counts as having room. Pools that share nodes count all of one another's jobs.
package evidence

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Log is when jobs waited and ran, on the real cluster or in a replay.
type Log struct {
	cluster  *cluster.Cluster
	capacity load
	dated    bool
	zone     *time.Location

	entries []entry // in order of submission
	span    model.Period
	ends    []model.Time // of all runs, in order
	all     usage
	pools   []*area // by id
	// waiting stands for all the jobs' first waits, in order of time. Each moment weighs the same.
	waiting []moment
	weight  float64 // in seconds
}

// entry is a job that ran.
type entry struct {
	admit.Applicant
	job      *model.Job
	load     load
	eligible model.Time
	runs     []model.Run
	heldOut  bool
	// pool is the nodes of its queue. suited is those among them that could hold it,
	// and counts only the jobs that are confined to just those.
	pool, suited *area
}

func (e *entry) start() model.Time { return e.runs[0].Start }

// moment is one job waiting at one instant.
type moment struct {
	*entry
	at model.Time
}

// HeldOut reports whether the i-th of n jobs, in order of submission, is kept from the search for standing
// rules. Every third of twelve blocks is, so that both parts see the busy seasons and the quiet ones.
func HeldOut(i, n int) bool { return Block(i, n)%3 == 1 }

// Block numbers the twelfths of a log.
func Block(i, n int) int { return 12 * i / n }

// Recorded returns the log of what really happened to the jobs.
func Recorded(in *assemble.Inputs) *Log {
	return newLog(in, func(i int) (model.Time, []model.Run) {
		j := &in.Jobs[i]
		if !j.ReallyRan() {
			return 0, nil
		}
		r := j.Recorded()
		return max(j.Eligible(), r.Eligible), append(slices.Clip(r.Earlier), j.LastRun())
	})
}

// Replayed returns the log of a run of the same jobs, which kept its history. It
// names nodes if the record does. It shows what the search finds where there is nothing to find.
func Replayed(in *assemble.Inputs, d *result.Detail) *Log {
	runs, named := make([][]model.Run, len(d.Records)), namesNodes(in.Jobs)
	for _, a := range d.History.Attempts {
		run := model.Run{Start: a.From, End: a.To}
		if named {
			for _, held := range d.History.Holdings(&a) {
				run.Nodes = append(run.Nodes, d.History.Nodes[held.Node].Name)
			}
		}
		runs[a.Job] = append(runs[a.Job], run)
	}
	return newLog(in, func(i int) (model.Time, []model.Run) {
		return max(in.Jobs[i].Eligible(), d.Records[i].Start-d.Records[i].Wait), runs[i]
	})
}

func namesNodes(jobs []model.Job) bool {
	return slices.ContainsFunc(jobs, func(j model.Job) bool { return j.ReallyRan() && j.Recorded().Nodes != nil })
}

func newLog(in *assemble.Inputs, history func(job int) (eligible model.Time, runs []model.Run)) *Log {
	c := cluster.New(in.Nodes.Types).Cluster()
	l := &Log{cluster: c, capacity: capacity(c.Groups), dated: in.Dated, zone: admit.Zone(in)}
	l.span.From = model.Never
	sizer := admit.NewSizer(in.Nodes.Types)
	for i := range in.Jobs {
		e := entry{job: &in.Jobs[i], heldOut: HeldOut(i, len(in.Jobs))}
		e.eligible, e.runs = history(i)
		if len(e.runs) == 0 {
			continue
		}
		e.Applicant = sizer.Applicant(e.job)
		e.load = loadOf(e.Size, e.job.Request.Sum().Memory)
		l.entries = append(l.entries, e)
		for _, run := range e.runs {
			l.ends = append(l.ends, run.End)
		}
		l.span = model.Period{From: min(l.span.From, e.job.Submit), To: max(l.span.To, e.start())}
	}
	slices.Sort(l.ends)
	l.sumUp()
	l.sample()
	return l
}

// sample spaces moments evenly over the jobs' first waits, laid end to end.
func (l *Log) sample() {
	const moments = 10_000
	wait := func(e *entry) float64 { return max(0, e.start()-e.eligible).Seconds() }
	total := 0.0
	for i := range l.entries {
		total += wait(&l.entries[i])
	}
	l.weight = total / moments
	next := l.weight / 2 // from the start of the present job's wait
	for i := range l.entries {
		e := &l.entries[i]
		for ; next < wait(e); next += l.weight {
			l.waiting = append(l.waiting, moment{e, e.eligible + model.Seconds(next)})
		}
		next -= wait(e)
	}
	slices.SortStableFunc(l.waiting, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
}

// seconds returns the waiting that some moments stand for.
func (l *Log) seconds(moments []moment) float64 { return float64(len(moments)) * l.weight }

// RoomShare returns the share of the waiting that had room, or 0 if no job waited.
func (l *Log) RoomShare() float64 { return share(len(where(l.waiting, moment.hadRoom)), l.waiting) }

// Unexplained is the waiting that had room and that no rule so far accounts for.
type Unexplained struct {
	*Log
	moments []moment // in order of time
}

// Unexplained returns the waiting that had room, less that of tasks whose array was at its throttle.
func (l *Log) Unexplained() Unexplained {
	byArray := usageBy(l.entries, func(e *entry) (*model.Array, bool) {
		return e.job.Array(), e.job.Array() != nil && e.job.Array().Throttle > 0
	})
	return Unexplained{l, where(l.waiting, func(m moment) bool {
		tasks := byArray[m.job.Array()]
		throttled := tasks != nil && tasks.at(m.at).units(admit.Jobs) >= float64(m.job.Array().Throttle)
		return !throttled && m.hadRoom()
	})}
}

// Share returns its share of all the waiting.
func (u Unexplained) Share() float64 { return share(len(u.moments), u.waiting) }

// Without takes away the waiting that some rules of the same log explain.
func (u Unexplained) Without(rules ...Rule) Unexplained {
	for _, rule := range rules {
		u.moments = where(u.moments, func(m moment) bool { return !rule.explains(m) })
	}
	return u
}

func where(moments []moment, holds func(moment) bool) []moment {
	return slices.DeleteFunc(slices.Clone(moments), func(m moment) bool { return !holds(m) })
}

func isFitted(m moment) bool { return !m.heldOut }

// during returns the part of some moments, in order of time, that is within a period.
func during(moments []moment, p model.Period) []moment {
	from := sort.Search(len(moments), func(i int) bool { return moments[i].at >= p.From })
	moments = moments[from:]
	return moments[:sort.Search(len(moments), func(i int) bool { return moments[i].at >= p.To })]
}

func share(count int, of []moment) float64 { return float64(count) / float64(max(1, len(of))) }

// distinct counts the values of a trait among some moments.
func distinct[T comparable](moments []moment, trait func(moment) T) int {
	seen := map[T]bool{}
	for _, m := range moments {
		seen[trait(m)] = true
	}
	return len(seen)
}

func countJobs(moments []moment) int {
	return distinct(moments, func(m moment) *entry { return m.entry })
}
