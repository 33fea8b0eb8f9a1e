package recorded

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// diagnosis asks of the record alone how much of its waiting happened while there
// was room, and what that waiting has in common.
//
// Room is judged by sums over the nodes that a job's queue may use, so waiting on
// fragmentation counts as having room. Pools that share nodes count all of one another's jobs.
type diagnosis struct {
	cluster *cluster.Cluster
	jobs    []model.Job
	dated   bool

	all    usage
	byPool []usage
	byUser map[string]*usage
}

// moment is one job waiting at one instant.
type moment struct {
	job *model.Job
	at  model.Time
}

const (
	// moments is how many evenly spaced ones stand for all the waiting.
	moments = 10_000
	// notable is the share of the waiting with room that a trait must cover to be named.
	notable = 0.1
)

// diagnose returns sentences with no capital and no stop, or none if hardly any waiting had room.
func diagnose(c *cluster.Cluster, jobs []model.Job, dated bool) []string {
	d := &diagnosis{
		cluster: c, jobs: jobs, dated: dated, byPool: make([]usage, len(c.Pools)), byUser: map[string]*usage{},
	}
	d.sumUp()
	waiting := d.sample()
	roomy := slices.DeleteFunc(slices.Clone(waiting), func(m moment) bool { return !d.hadRoom(m) })
	if float64(len(roomy)) <= notable*float64(len(waiting)) {
		return nil
	}
	first := fmt.Sprintf("%.0f%% of the recorded waiting happened while, in total, there was room for the job",
		100*share(len(roomy), waiting))
	findings := []string{first, d.idle(roomy), d.hourOfDay(roomy), d.ceiling(roomy), d.unusedNodes()}
	return slices.DeleteFunc(findings, func(s string) bool { return s == "" })
}

func share(count int, of []moment) float64 { return float64(count) / float64(len(of)) }

func (d *diagnosis) sumUp() {
	overlaps := func(a, b *cluster.Pool) bool {
		return slices.ContainsFunc(a.Groups, func(g *cluster.Group) bool { return slices.Contains(b.Groups, g) })
	}
	sharing := make([][]int, len(d.cluster.Pools))
	for _, a := range d.cluster.Pools {
		for _, b := range d.cluster.Pools {
			if overlaps(a, b) {
				sharing[a.ID] = append(sharing[a.ID], b.ID)
			}
		}
	}
	for i := range d.jobs {
		j := &d.jobs[i]
		if !j.ReallyRan() {
			continue
		}
		if d.byUser[j.Owner.User] == nil {
			d.byUser[j.Owner.User] = &usage{}
		}
		r, held := j.Recorded(), loadOf(j.Request.Sum())
		for _, run := range append(slices.Clip(r.Earlier), model.Run{Start: r.Start, End: j.RecordedEnd()}) {
			d.all.add(run.Start, run.End, held)
			d.byUser[j.Owner.User].add(run.Start, run.End, held)
			for _, pool := range sharing[d.cluster.Pool(j.Owner.Queue).ID] {
				d.byPool[pool].add(run.Start, run.End, held)
			}
		}
	}
	d.all.finish()
	for i := range d.byPool {
		d.byPool[i].finish()
	}
	for _, u := range d.byUser {
		u.finish()
	}
}

// sample spaces moments evenly over the jobs' first waits, laid end to end.
func (d *diagnosis) sample() (all []moment) {
	firstWait := func(j *model.Job) (from model.Time, seconds float64) {
		if !j.ReallyRan() {
			return 0, 0
		}
		from = max(j.Eligible(), j.Recorded().Eligible)
		return from, max(0, j.Recorded().Run(0).Start-from).Seconds()
	}
	total := 0.0
	for i := range d.jobs {
		_, seconds := firstWait(&d.jobs[i])
		total += seconds
	}
	gap := total / moments
	next := gap / 2 // from the start of the present job's wait
	for i := range d.jobs {
		from, seconds := firstWait(&d.jobs[i])
		for ; next < seconds; next += gap {
			all = append(all, moment{&d.jobs[i], from + model.Seconds(next)})
		}
		next -= seconds
	}
	return all
}

func capacity(groups []*cluster.Group) (all load) {
	for _, g := range groups {
		all = all.plus(loadOf(g.Resources), float64(max(g.Count, g.Max)))
	}
	return all
}

func (d *diagnosis) hadRoom(m moment) bool {
	pool := d.cluster.Pool(m.job.Owner.Queue)
	return d.byPool[pool.ID].at(m.at).plus(loadOf(m.job.Request.Sum()), 1).within(capacity(pool.Groups))
}

func (d *diagnosis) idle(roomy []moment) string {
	spans := d.all.idleSpans(capacity(d.cluster.Groups))
	counts, total := make([]int, len(spans)), 0
	for _, m := range roomy {
		i := sort.Search(len(spans), func(i int) bool { return spans[i].To > m.at })
		if i < len(spans) && spans[i].From <= m.at {
			counts[i]++
			total++
		}
	}
	if share(total, roomy) < notable {
		return ""
	}
	worst := spans[slices.Index(counts, slices.Max(counts))]
	return fmt.Sprintf("%.0f%% of that was while the cluster stood idle, above all from %s to %s",
		100*share(total, roomy), d.instant(worst.From), d.instant(worst.To))
}

func (d *diagnosis) instant(t model.Time) string {
	if d.dated {
		return time.UnixMicro(int64(t)).UTC().Format("2006-01-02 15:04 UTC")
	}
	return fmt.Sprintf("%.0f s", t.Seconds())
}

// hourOfDay looks for an hour at which the waiting ends, as under a calendar.
func (d *diagnosis) hourOfDay(roomy []moment) string {
	const fewestDays, timesChance = 10, 4
	var counts [24]int
	days := map[model.Time]bool{} // by their hour
	for _, m := range roomy {
		start := m.job.Recorded().Run(0).Start
		counts[start%model.Day/model.Hour]++
		days[start/model.Hour] = true
	}
	hour, seen := slices.Index(counts[:], slices.Max(counts[:])), 0
	for at := range days {
		if int(at%24) == hour {
			seen++
		}
	}
	if !d.dated || seen < fewestDays || share(counts[hour], roomy) < timesChance/24.0 {
		return ""
	}
	return fmt.Sprintf("%.0f%% of it ended between %02d:00 and %02d:00 UTC, as under a calendar",
		100*share(counts[hour], roomy), hour, hour+1)
}

// ceiling looks for waiting that would have taken a user past the most that they ever held.
func (d *diagnosis) ceiling(roomy []moment) string {
	counts, total, worst := map[string]int{}, 0, ""
	for _, m := range roomy {
		user := m.job.Owner.User
		u := d.byUser[user]
		held := u.at(m.at)
		with := held.plus(loadOf(m.job.Request.Sum()), 1)
		if held.jobs == 0 || user == "" ||
			with.jobs <= u.peak.jobs && with.gpus <= u.peak.gpus && with.cpus <= u.peak.cpus {
			continue
		}
		counts[user]++
		total++
		if counts[user] > counts[worst] {
			worst = user
		}
	}
	if share(total, roomy) < notable {
		return ""
	}
	peak := d.byUser[worst].peak
	most := fmt.Sprintf("%.0f CPUs", peak.cpus)
	if peak.gpus > 0 {
		most = fmt.Sprintf("%.0f GPUs", peak.gpus)
	}
	return fmt.Sprintf("in %.0f%% of it the job would have taken its user past the most that they ever ran, as under "+
		"a cap (above all %s, who never had more than %.0f jobs or %s)", 100*share(total,
		roomy), worst, peak.jobs, most)
}

// unusedNodes goes by the nodes that jobs name or, if they name none, by the peak of use.
func (d *diagnosis) unusedNodes() string {
	unused := d.cluster.ByName()
	named := len(unused)
	for i := range d.jobs {
		if r := d.jobs[i].Recorded(); r != nil {
			for _, name := range r.Nodes {
				delete(unused, name)
			}
		}
	}
	peak := d.all.peak.shareOf(capacity(d.cluster.Groups))
	switch n := len(unused); {
	case n < named && float64(n) >= notable*float64(named):
		names := slices.Sorted(maps.Keys(unused))
		return fmt.Sprintf("%d of the %d nodes never ran a job, such as %s", n, named,
			strings.Join(names[:min(n, 3)], ", "))
	case n == named && peak > 0 && peak <= 1-notable:
		return fmt.Sprintf("at most %.0f%% of the cluster was ever in use", 100*peak)
	}
	return ""
}
