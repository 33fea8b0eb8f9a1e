package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
)

// job is one submission. Its record is that of its last stay in the queue.
type job struct {
	*record
	earlier []*record // the runs that ended in a requeue
	extra   model.Extra
}

// first returns the record of the job's first stay.
func (j *job) first() *record {
	if len(j.earlier) > 0 {
		return j.earlier[0]
	}
	return j.record
}

// isWhole reports whether an id names one job. One that was cut to fit its column may be that of others too.
func isWhole(id string) bool { return id != "" && !strings.HasSuffix(id, "+") }

// finish turns the records into the workload.
func (h *history) finish() error {
	if h.asOf > 0 && len(h.records) == 0 {
		return input.Errorf("no job had been submitted by %s", utc(h.asOf)).
			Fix("give the time at which the export was taken; `rehearse inspect` shows its span")
	}
	h.latest = max(h.latest, h.asOf)
	if h.asOf > h.shown+model.Hour {
		h.Note("The export shows nothing after %s. What ran and waited then is taken to do so still.", utc(h.shown))
	}
	h.assumeOneCluster()
	h.addHiddenTasks()
	jobs := h.joinParts(h.gather())
	jobs = slices.DeleteFunc(jobs, h.neverCompeted)
	orderTies(jobs)
	h.nameApart(jobs)
	h.link(jobs)
	h.Expected = len(jobs)
	for i, j := range jobs {
		if err := h.Add(j.model(h.latest), i); err != nil {
			return err
		}
	}
	h.noteJobs(jobs)
	if h.asOf == 0 {
		h.open()
	}
	return nil
}

// assumeOneCluster gives the rows that name no cluster, such as scontrol's, the first that others name.
func (h *history) assumeOneCluster() {
	named := slices.IndexFunc(h.records, func(r record) bool { return r.cluster != "" })
	for i := 0; named >= 0 && i < len(h.records); i++ {
		h.records[i].cluster = cmp.Or(h.records[i].cluster, h.records[named].cluster)
	}
}

// gather returns the jobs in the order of their first rows.
func (h *history) gather() []*job {
	type key struct{ cluster, id string }
	var stays [][]*record
	position := make(map[key]int, len(h.records))
	for i := range h.records {
		r := &h.records[i]
		at, known := position[key{r.cluster, r.id}]
		if known && isWhole(r.id) {
			stays[at] = append(stays[at], r)
			continue
		}
		position[key{r.cluster, r.id}] = len(stays)
		stays = append(stays, []*record{r})
	}
	jobs := make([]*job, 0, len(stays))
	for _, list := range stays {
		slices.SortStableFunc(list, func(a, b *record) int {
			return cmp.Or(cmp.Compare(a.submit, b.submit), cmp.Compare(a.startOrNever(), b.startOrNever()))
		})
		jobs = append(jobs, &job{record: list[0]})
		for _, r := range list[1:] {
			switch j := jobs[len(jobs)-1]; {
			case j.isSameStay(r):
				j.merge(r)
				h.SkipRedundant("repeated row", r.line)
			case !j.isRequeuedAs(r):
				jobs = append(jobs, &job{record: r})
			case r.stage == cancelledInQueue:
				j.stage, j.final = ended, model.Cancelled
				h.SkipRedundant("a requeued job's last wait, in which it was cancelled", r.line)
			default:
				r.intent = r.or(j.intent)
				j.earlier, j.record = append(j.earlier, j.record), r
			}
		}
	}
	return jobs
}

func (r *record) startOrNever() model.Time { return cmp.Or(r.start, model.Never) }

func (r *record) isSameStay(other *record) bool {
	return r.submit == other.submit && (r.start == other.start || r.start == 0 || other.start == 0)
}

// merge takes from another export's row of the same stay whatever it knows better.
func (r *record) merge(other *record) {
	older, newer := *r, *other
	if cmp.Or(cmp.Compare(r.stage, other.stage), cmp.Compare(r.elapsed, other.elapsed)) >= 0 {
		older, newer = newer, older
	}
	*r = newer
	r.intent = newer.or(older.intent)
	r.rawID, r.name = cmp.Or(newer.rawID, older.rawID), cmp.Or(newer.name, older.name)
	if older.stage == pending && newer.stage == pending {
		// A job that became eligible late had been released by then.
		released := max(older.eligible, newer.eligible) >= r.submit+promptly
		r.held = (older.held || newer.held) && !released
		r.eligible = cmp.Or(r.eligible, older.eligible)
		r.ineligible = r.ineligible && older.ineligible
	}
}

// isRequeuedAs reports whether a later record of the same id is of the same job. Ids
// are used again in time, and Slurm dates a requeued job's submission to its requeue.
func (r *record) isRequeuedAs(next *record) bool {
	const longestCleanup = 10 * model.Minute
	return r.start > 0 && r.owner.User == next.owner.User &&
		(r.stage >= interrupted || r.stage == running || next.submit <= r.end+longestCleanup && next.submit >= r.end)
}

// joinParts makes one gang of the parts of each heterogeneous job, as far as they are alike.
func (h *history) joinParts(jobs []*job) []*job {
	type key struct {
		cluster, id string
		submit      model.Time
	}
	leaders := map[key]*job{}
	for _, j := range jobs {
		if id, isFirst := strings.CutSuffix(j.id, "+0"); isFirst {
			leaders[key{j.cluster, id, j.submit}] = j
		}
	}
	return slices.DeleteFunc(jobs, func(j *job) bool {
		id, _, _ := strings.Cut(j.id, "+")
		leader := leaders[key{j.cluster, id, j.submit}]
		return leader != nil && leader != j && h.join(leader.record, j.record)
	})
}

// join adds a part to its leader's gang. It reports false if the part must be a job of its own.
func (h *history) join(leader, part *record) bool {
	a, b := *leader.request, *part.request
	if a.GPU() == 0 {
		a.Models = b.Models
	} else if b.GPU() == 0 {
		b.Models = a.Models
	}
	const maxParts = 256
	a.Bundles, a.Strategy = slices.Concat(a.Bundles, b.Bundles), model.StrictSpread
	b.Bundles, b.Strategy = a.Bundles, a.Strategy
	alike := h.Request(a) == h.Request(b) && leader.owner.Queue == part.owner.Queue
	if !alike || a.Size() > input.MaxBundles || len(a.Bundles) > maxParts {
		h.Note("The parts of a heterogeneous job that differ in partition, constraint or GPU model " +
			"are scheduled as separate jobs.")
		return false
	}
	leader.request = h.Request(a)
	leader.elapsed, leader.end = max(leader.elapsed, part.elapsed), max(leader.end, part.end)
	leader.nodes = slices.Concat(leader.nodes, part.nodes)
	return true
}

// neverCompeted skips a job that left the queue before the scheduler could consider it.
func (h *history) neverCompeted(j *job) bool {
	if j.stage != cancelledInQueue || !j.ineligible && j.end > max(j.submit, j.eligible) {
		return false
	}
	if j.end == 0 {
		h.Skip("never started, and the export does not say when it left the queue", j.line)
	} else {
		h.SkipRedundant("cancelled before it was eligible", j.line)
	}
	return true
}

// orderTies puts the jobs of one second in the order of their ids, as Slurm takes them.
// It moves no other job, so that workload.rows counts as the file does.
func orderTies(jobs []*job) {
	bySubmit := func(a, b int) int { return cmp.Compare(jobs[a].first().submit, jobs[b].first().submit) }
	places := make([]int, len(jobs))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, bySubmit)
	order := slices.Clone(places)
	slices.SortStableFunc(order, func(a, b int) int {
		if c := bySubmit(a, b); c != 0 {
			return c
		}
		return hostlist.Compare(jobs[a].id, jobs[b].id)
	})
	before := slices.Clone(jobs)
	for i, place := range places {
		jobs[place] = before[order[i]]
	}
}

// nameApart tells apart different jobs that have one id: the second is 123#2.
func (h *history) nameApart(jobs []*job) {
	uses, clusters := make(map[string]int32, len(jobs)), map[string]bool{}
	for i, j := range jobs {
		j.id = cmp.Or(j.id, strconv.Itoa(i))
		clusters[j.cluster] = true
		uses[j.id]++
		if uses[j.id] > 1 {
			j.id += "#" + strconv.Itoa(int(uses[j.id]))
		}
	}
	if len(clusters) > 1 {
		h.Note("The export mixes the jobs of %d clusters; choose one with sacct -M.", len(clusters))
	}
}

// model returns the job for the workload. asOf is the end of the record.
func (j *job) model(asOf model.Time) model.Job {
	first, extra := j.first(), j.extra
	r := &model.Recorded{Start: j.start, Nodes: j.nodes, GPUModel: j.gpuModel}
	out := model.Job{
		ID: j.id, Submit: first.submit, Duration: j.elapsed, TimeLimit: j.limit,
		Request: j.request, Owner: j.owner, Extra: &extra,
	}
	extra.Recorded, extra.Unlimited, extra.FinalState = r, j.unlimited, model.Unfinished
	if eligible := first.eligibleTime(); eligible > out.Eligible() {
		r.Eligible = eligible
	}
	switch {
	case j.stage == pending && j.held:
		r.Fate, r.Start, out.Duration = model.StillHeld, asOf, 0
	case j.stage == pending:
		r.Fate, r.Start, out.Duration = model.StillPending, asOf, 0
	case j.stage == cancelledInQueue:
		r.Fate, r.Start, out.Duration, extra.Cancelled = model.CancelledInQueue, model.Never, 0, j.end
	case j.stage == running && j.elapsed < 0:
		r.Fate, out.Duration = model.StillRunning, asOf-j.start
	case j.stage == running:
		r.Fate = model.StillRunning
	default:
		extra.FinalState = j.final
	}
	for i, run := range j.earlier {
		next := j.record
		if i+1 < len(j.earlier) {
			next = j.earlier[i+1]
		}
		end := max(run.start, cmp.Or(run.end, next.submit))
		lost := run.stage == interrupted || run.stage == running
		r.Earlier = append(r.Earlier, model.Run{
			Start: run.start, End: end, Nodes: run.nodes, Lost: lost, Again: max(end, next.submit, next.eligible),
		})
		if !lost {
			out.Duration += end - run.start
		}
	}
	return out
}

// eligibleTime returns when a record became eligible, or its submission if that is not known.
func (r *record) eligibleTime() model.Time {
	if r.ineligible && !r.beginOption && !r.heldOrDelayed {
		return r.submit
	}
	return max(r.submit, min(r.eligible, r.startOrNever()))
}

func (h *history) noteJobs(jobs []*job) {
	var byStage [requeued + 1]int
	var again, noLimit int
	for _, j := range jobs {
		byStage[j.stage]++
		again += min(len(j.earlier), 1)
		if j.limit == 0 && !j.unlimited {
			noLimit++
		}
	}
	if h.asOf == 0 {
		h.NoteCount("Jobs still running at the export (%d) run for as long as they had by then.", byStage[running])
	}
	h.NoteCount("A job that was requeued (%d) is one job. Runs that preemption or a node's failure cut short "+
		"are left to the policy to repeat or not; others add to its run time.", again)
	h.NoteCount("Backfill plans by time limits, and the export gives none for %d of the jobs.", noLimit)
}

// open starts the workload where the export's window does. A listing of the queue has no window.
func (h *history) open() {
	at, where := h.latest, "A listing of the queue has no history, so the run opens at"
	if h.accounted {
		at, where = inferOpening(h.records), "Going by the gaps in its job ids, the export's window opens at"
	}
	if at == 0 {
		return
	}
	kept, carried := h.Jobs.Jobs[:0], 0
	for _, j := range h.Jobs.Jobs {
		stillThere := j.OpenAt(at)
		if !stillThere {
			h.SkipRedundant("over before the run opens", 0)
			continue
		}
		kept = append(kept, j)
		if j.Carried() {
			carried++
		}
	}
	h.Jobs.Jobs = model.WithoutLooseLinks(kept)
	h.Note("%s %s. The jobs running then (%d) hold their nodes and are left out of the waits.",
		where, utc(at), carried)
}

func utc(t model.Time) string { return time.UnixMicro(int64(t)).UTC().Format(time.DateTime) + " UTC" }
