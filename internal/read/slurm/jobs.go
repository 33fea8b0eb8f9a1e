package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// record is one allocation in the accounting, from text or from JSON. A time of
// 0 is unset.
type record struct {
	id, cluster                  string
	rawID                        int // 0 if unknown
	submit, eligible, start, end model.Time
	elapsed                      model.Time // -1 if unknown
	limit                        model.Time
	state, nodeList              string
	request                      *model.Request
	owner                        *model.Owner
	line                         int
}

// history turns records into jobs.
type history struct {
	*collect.Jobs
	seen      map[recordKey]int // to its index in Jobs
	nodeLists map[string][]string
	nodeNames map[string]string // so that all lists share one copy of each
	listed    int               // names in nodeLists
	unstarted map[recordKey]int // to the jobs that the row stands for
	collapsed int               // jobs made from rows such as 7_[1-9]
	clusters  map[string]int    // numbered in the order of their first rows
	running   map[int]bool      // by index in Jobs; true if its run time so far is unknown
	latest    model.Time
	opening   opening
	joined    map[recordKey][]string // the parts of each heterogeneous job
	unlimited int
}

type recordKey struct {
	id      string
	cluster int
	submit  model.Time
}

func newHistory(jobs *collect.Jobs) *history {
	jobs.Dated, jobs.Scheduler = true, "Slurm"
	return &history{
		Jobs: jobs, seen: map[recordKey]int{}, nodeLists: map[string][]string{}, nodeNames: map[string]string{},
		unstarted: map[recordKey]int{}, clusters: map[string]int{},
		running: map[int]bool{}, joined: map[recordKey][]string{},
	}
}

// maxCollapsed bounds the jobs that a small file can declare. Slurm itself gives
// a row of its own to every task of an array that has started.
const maxCollapsed = 1_000_000

// add takes a record that is not a step.
func (h *history) add(r record) error {
	r.submit = cmp.Or(r.submit, r.eligible, r.start)
	state, _, _ := strings.Cut(strings.TrimSuffix(r.state, "+"), " ")
	if state == "PENDING" {
		r.start, r.end = 0, 0 // at most a forecast
	}
	h.latest = max(h.latest, r.submit, r.start, r.end)
	h.opening.see(r)
	tookNoTime := r.start == r.end && r.elapsed <= 0
	cancelledInQueue := r.nodeList == "None assigned" || r.nodeList == "" && state == "CANCELLED" && tookNoTime
	switch {
	case state == "PENDING":
		h.skipUnstarted("still pending", r)
	case state == "REVOKED":
		h.Skip("run by another cluster of the federation", r.line)
	case r.start == 0 && r.end == 0 && state == "":
		h.skipUnstarted("not started by the export", r)
	case r.start == 0 || cancelledInQueue:
		h.skipUnstarted("never started", r)
	default:
		return h.addTasks(r)
	}
	return nil
}

// addTasks adds a record's job, or one for each task if it stands for several of an array.
func (h *history) addTasks(r record) error {
	array, tasks, collapsed := splitArray(r.id)
	if !collapsed {
		return h.addRun(r)
	}
	numbers, err := ranges(tasks, input.MaxNodes)
	h.collapsed += len(numbers)
	if h.collapsed > maxCollapsed {
		return input.Errorf("rows such as %s stand for more jobs than the limit of %d",
			parse.Quote(r.id), maxCollapsed).Fix("give each task of an array a row of its own")
	}
	for _, n := range numbers {
		r.id = array + "_" + n
		err = cmp.Or(err, h.addRun(r))
	}
	return err
}

// splitArray parts an id such as 7_[1-9%4] into 7 and 1-9.
func splitArray(id string) (array, tasks string, collapsed bool) {
	array, tasks, opens := strings.Cut(id, "_[")
	tasks, closes := strings.CutSuffix(tasks, "]")
	tasks, _, _ = strings.Cut(tasks, "%")
	return array, tasks, opens && closes
}

func (h *history) skipUnstarted(why string, r record) {
	h.Skip(why+", so its run time is unknown", r.line)
	jobs := 1
	if _, tasks, collapsed := splitArray(r.id); collapsed {
		jobs = max(1, countRanges(tasks))
	}
	key := recordKey{strings.Clone(r.id), h.cluster(r.cluster), r.submit}
	if r.id == "" || strings.HasSuffix(r.id, "+") { // which may be that of other jobs too
		jobs += h.unstarted[key]
	}
	h.unstarted[key] = jobs
}

func (h *history) addRun(r record) error {
	job := model.Job{
		ID: r.id, Submit: r.submit, Duration: r.elapsed, TimeLimit: r.limit, Request: r.request, Owner: r.owner,
	}
	if r.elapsed < 0 {
		job.Duration = max(0, r.end-r.start)
	}
	if r.start < max(r.submit, r.eligible) {
		h.Note("Some jobs start before they are eligible, as happens when the clocks go back; " +
			"set workload.time_zone, or export with TZ=UTC.")
	}
	nodes, err := h.nodes(r.nodeList)
	if err != nil {
		return err
	}
	start := max(r.start, r.submit)
	hold := max(0, min(r.eligible, start)-r.submit)
	job.Extra = &model.Extra{Hold: hold, Recorded: &model.Recorded{Start: start, Nodes: nodes}}

	key := recordKey{r.id, h.cluster(r.cluster), r.submit}
	if leader, part, _ := strings.Cut(r.id, "+"); part != "" {
		joined := h.join(recordKey{leader, key.cluster, r.submit}, part, job, r.line)
		if joined {
			return nil
		}
	}
	i, repeated := h.seen[key]
	if repeated && h.Jobs.Jobs[i].Extra.Recorded.Start == start {
		// Of two exports that overlap, the later knows more.
		old := &h.Jobs.Jobs[i]
		old.Duration = max(old.Duration, job.Duration)
		if r.end > 0 {
			delete(h.running, i)
		}
		h.SkipRedundant("repeated row", r.line)
		return nil
	}
	i = len(h.Jobs.Jobs)
	if err := h.Add(job, i); err != nil {
		return err
	}
	key.id = h.Jobs.Jobs[i].ID
	if r.id != "" && !strings.HasSuffix(r.id, "+") { // an id cut short proves nothing
		h.seen[key] = i
	}
	if r.end == 0 && (r.elapsed < 0 || r.state == "RUNNING" || r.state == "SUSPENDED") {
		h.running[i] = r.elapsed < 0
	}
	if r.limit == 0 {
		h.unlimited++
	}
	return nil
}

// join adds a part of a heterogeneous job to the gang of its first part. It
// reports false if the part must be a job of its own.
func (h *history) join(key recordKey, part string, job model.Job, line int) bool {
	if slices.Contains(h.joined[key], part) {
		h.SkipRedundant("repeated row", line)
		return true
	}
	i, ok := h.seen[recordKey{key.id + "+0", key.cluster, key.submit}]
	if !ok || part == "0" {
		return false
	}
	first := &h.Jobs.Jobs[i]
	a, b := *first.Request, *job.Request
	if a.GPU() == 0 {
		a.Models = b.Models
	} else if b.GPU() == 0 {
		b.Models = a.Models
	}
	const maxParts = 256
	a.Bundles, a.Strategy = slices.Concat(a.Bundles, b.Bundles), model.StrictSpread
	b.Bundles, b.Strategy = a.Bundles, a.Strategy
	alike := h.Request(a) == h.Request(b) && first.Owner.Queue == job.Owner.Queue
	if !alike || a.Size() > input.MaxBundles || len(a.Bundles) > maxParts {
		h.Note("The parts of a heterogeneous job that differ in partition, constraint or GPU model " +
			"are scheduled as separate jobs.")
		return false
	}
	first.Request = h.Request(a)
	first.Duration = max(first.Duration, job.Duration)
	first.Extra.Recorded.Nodes = slices.Concat(first.Extra.Recorded.Nodes, job.Extra.Recorded.Nodes)
	h.joined[key] = append(h.joined[key], part)
	return true
}

func (h *history) cluster(name string) int {
	i, ok := h.clusters[name]
	if !ok {
		i = len(h.clusters)
		h.clusters[strings.Clone(name)] = i
	}
	return i
}

// maxListed bounds the memory that short rows with long ranges of nodes can take.
const maxListed = 50_000_000

func (h *history) nodes(list string) (names []string, err error) {
	if isUnset(list) || strings.HasSuffix(list, "+") {
		return nil, nil
	}
	names, ok := h.nodeLists[list]
	if ok {
		return names, nil
	}
	list = strings.Clone(list)
	names, err = hostlist(list)
	if err != nil {
		return nil, err
	}
	h.listed += len(names)
	if h.listed > maxListed {
		return nil, input.Errorf("the different lists of nodes add up to more names than the limit of %d", maxListed).
			Fix("export a shorter time, or leave out NodeList")
	}
	for i, name := range names {
		names[i] = cmp.Or(h.nodeNames[name], name)
		h.nodeNames[names[i]] = names[i]
	}
	if len(h.nodeNames) > input.MaxNodes {
		return nil, collect.TooManyNodes()
	}
	h.nodeLists[list] = names
	return names, nil
}

func (h *history) finish() {
	jobs := h.Jobs.Jobs
	for i, unknown := range h.running {
		if unknown {
			jobs[i].Duration = h.latest - jobs[i].Extra.Recorded.Start
		}
	}
	h.NoteCount("Jobs still running at the export (%d) run for as long as they had by then.", len(h.running))
	unstarted := 0
	for key, n := range h.unstarted {
		if _, ranLater := h.seen[key]; !ranLater {
			unstarted += n
		}
	}
	h.NoteCount("Jobs that were pending or never started (%d, beside %d that ran) are left out, "+
		"so the real queue was longer than this one.", unstarted, len(jobs))
	h.NoteCount("Backfill plans by time limits, and the export gives none for %d of the jobs.", h.unlimited)
	if len(h.clusters) > 1 {
		h.Note("The export mixes the jobs of %d clusters; choose one with sacct -M.", len(h.clusters))
	}
	h.nameRequeues()
	at := h.opening.infer()
	if at > 0 {
		carried := 0
		for i := range jobs {
			jobs[i].OpenAt(at)
			if jobs[i].Carried() {
				carried++
			}
		}
		h.Note("Going by the gaps in its job ids, the export's window opens at %s UTC. "+
			"The jobs running then (%d) hold their nodes and are left out of the waits.",
			time.UnixMicro(int64(at)).UTC().Format(time.DateTime), carried)
	}
}

// nameRequeues tells apart the runs of one job: the second is 123#2.
func (h *history) nameRequeues() {
	runs := make(map[string]int32, len(h.Jobs.Jobs))
	for i := range h.Jobs.Jobs {
		job := &h.Jobs.Jobs[i]
		runs[job.ID]++
		if runs[job.ID] > 1 {
			if !strings.HasSuffix(job.ID, "+") { // ids that were cut short are alike by chance
				h.Note("Each run of a requeued job is replayed as a job of its own, such as 123#2.")
			}
			job.ID += "#" + strconv.Itoa(int(runs[job.ID]))
		}
	}
}
