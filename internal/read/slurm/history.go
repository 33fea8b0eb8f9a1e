package slurm

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// Exports gathers the jobs of one or more files from sacct, scontrol or squeue. They
// become a workload only together, since a job may be in several and depend on one in another.
type Exports struct {
	// AsOf, if not 0, is the instant after which nothing that the files say is used.
	AsOf model.Time

	history      *history
	format, name string // of the first file
}

// jobFormats is tried in order.
var jobFormats = []struct {
	name  string
	match func(head string, opts table.Options) bool
	read  func(*history, *source.File, table.Options) error
}{
	{"slurm-jobs-json", matchQueueJSON, (*history).readQueueJSON},
	{"sacct-json", matchSacctJSON, (*history).readSacctJSON},
	{"scontrol-jobs", matchScontrolJobs, (*history).readScontrolJobs},
	{"sacct", matchSacct, (*history).readSacct},
}

// Read takes in a file if it is an export of jobs, and otherwise leaves it unread.
func (e *Exports) Read(f *source.File, opts table.Options) (ours bool, err error) {
	for _, format := range jobFormats {
		if !format.match(f.Head(), opts) {
			continue
		}
		if e.history == nil {
			e.history, e.format, e.name = newHistory(e.AsOf), format.name, f.Name
		}
		return true, format.read(e.history, f, opts)
	}
	return false, nil
}

// Document returns the jobs of all the files that were read, of which there must be one.
func (e *Exports) Document() (*model.Document, error) {
	if err := e.history.finish(); err != nil {
		return nil, input.From(err).At(e.name, 0)
	}
	return e.history.Document(e.format, e.name)
}

// row is what an export says of one stay of a job in the queue and on nodes. Its strings
// may be parts of the file. A time of 0 is unset.
type row struct {
	record
	state, reason, nodeList string
	// asked returns the request as it was known before the job started.
	asked func() *model.Request
}

// record is what is kept of a row.
type record struct {
	id, cluster, name            string
	rawID                        int // 0 if unknown
	submit, eligible, start, end model.Time
	elapsed                      model.Time // -1 if unknown
	limit                        model.Time
	request                      *model.Request
	owner                        *model.Owner
	nodes                        []string
	gpuModel                     string // as given
	intent
	line  int
	stage stage
	final model.FinalState // once the stage is ended or later
	// unlimited is set if it asked for no time limit, ineligible if the export says that
	// it was not yet eligible, and held if only a person could release it.
	unlimited, ineligible, held bool
}

// stage is how far a record had got. A later export can only show a later one.
type stage uint8

const (
	pending stage = iota
	running
	cancelledInQueue
	ended
	interrupted // by preemption or a node's failure, so that a further run starts again from nothing
	requeued    // by its owner or a resize, so that a further run goes on from it
)

// history turns rows into jobs.
type history struct {
	*collect.Jobs
	asOf          model.Time // Exports.AsOf
	latest, shown model.Time // the last instant in the records, and in the rows before they were cut
	records       []record
	accounted     bool // some file is from sacct, which has the jobs that have left the queue
	collapsed     int  // jobs made from rows such as 7_[1-9]

	names     map[string]string // so that records share one copy of each
	nodeLists map[string][]string
	listed    int // names in nodeLists
}

func newHistory(asOf model.Time) *history {
	jobs := &collect.Jobs{Workload: model.Workload{Dated: true}, Scheduler: "Slurm"}
	return &history{Jobs: jobs, asOf: asOf, names: map[string]string{}, nodeLists: map[string][]string{}}
}

func (h *history) intern(name string) string {
	if _, known := h.names[name]; !known {
		own := strings.Clone(name)
		h.names[own] = own
	}
	return h.names[name]
}

// add takes a row that is not a step.
func (h *history) add(r row) (err error) {
	r.submit = cmp.Or(r.submit, r.eligible, r.start)
	h.shown = max(h.shown, r.submit)
	if h.asOf > 0 && r.submit > h.asOf {
		return nil
	}
	state, _, _ := strings.Cut(strings.TrimSuffix(r.state, "+"), " ")
	if state == "REVOKED" {
		h.Skip("run by another cluster of the federation", r.line)
		return nil
	}
	r.settle(state)
	r.final = collect.FinalState(state)
	h.shown = max(h.shown, r.end, r.start+r.elapsed)
	if h.asOf > 0 {
		r.cutAt(h.asOf)
	}
	h.latest = max(h.latest, r.submit, r.end)
	if r.start > 0 {
		if r.start < max(r.submit, r.eligible) {
			h.Note("Some jobs start before they are eligible, as happens when the clocks go back; " +
				"set workload.time_zone to the site's, or export with TZ=UTC.")
		}
		h.latest = max(h.latest, r.start+max(0, r.elapsed))
		r.start = max(r.start, r.submit)
		r.nodes, err = h.nodes(r.nodeList)
	} else {
		r.gpuModel = ""
	}
	r.gpuModel = h.intern(r.gpuModel)
	r.id, r.cluster, r.name = strings.Clone(r.id), h.intern(r.cluster), h.intern(r.name)
	return cmp.Or(err, h.addTasks(r.record))
}

// settle works out the stage, and clears the times that are only Slurm's expectations.
func (r *row) settle(state string) {
	r.heldOrDelayed = r.reason == "BeginTime" || strings.HasPrefix(r.reason, "JobHeld")
	if state == "COMPLETING" && r.elapsed == 0 && r.end > r.start { // as scontrol shows a job that is being requeued
		state = "PENDING"
	}
	tookNoTime := r.start == r.end && r.elapsed <= 0
	switch {
	case state == "PENDING" || state == "REQUEUE_HOLD" || state == "SPECIAL_EXIT" || r.start+r.end == 0 && state == "":
		r.stage, r.start, r.end = pending, 0, 0
		// sacct keeps the last reason that a job had, also once it is eligible.
		blocked := r.reason == "DependencyNeverSatisfied" || strings.Contains(strings.ToLower(r.reason), "held")
		r.held = state != "PENDING" && state != "" || blocked && (r.live || r.eligible == 0)
	case r.start == 0 || r.nodeList == "None assigned" || r.nodeList == "" && state == "CANCELLED" && tookNoTime:
		r.stage, r.start = cancelledInQueue, 0
	case state == "RUNNING" || state == "SUSPENDED" || state == "CONFIGURING" || r.end == 0 && r.elapsed < 0:
		r.stage, r.end = running, 0
	case state == "PREEMPTED" || state == "NODE_FAIL" || state == "BOOT_FAIL":
		r.stage = interrupted
	case state == "REQUEUED" || state == "RESIZING":
		r.stage = requeued
	default:
		r.stage = ended
	}
	if r.stage >= ended {
		if r.elapsed < 0 {
			r.elapsed = max(0, r.end-r.start)
		}
		r.end = cmp.Or(r.end, r.start+r.elapsed)
	}
}

// cutAt takes a row back to what an export at an instant would have shown.
func (r *row) cutAt(at model.Time) {
	switch {
	case r.start > at || r.stage == cancelledInQueue && r.end > at:
		r.stage, r.start, r.end, r.request = pending, 0, 0, r.asked()
		r.heldOrDelayed = false // the reason is the last that the job had
	case r.start > 0 && (r.end > at || r.stage == running):
		r.stage, r.end, r.elapsed = running, 0, at-r.start
	}
	if r.stage == pending && r.eligible > at {
		r.ineligible = true
	}
	r.held = r.held || r.stage == pending && r.ineligible && r.holdOption && !r.beginOption
}

// maxCollapsed bounds the jobs that a small file can declare.
const maxCollapsed = 1_000_000

// addTasks adds a record, or one for each task if it stands for several of an array.
func (h *history) addTasks(r record) error {
	array, tasks, collapsed := strings.Cut(r.id, "_[")
	if !collapsed {
		h.records = append(h.records, r)
		return collect.CheckJobs(len(h.records))
	}
	tasks, throttle := splitThrottle(strings.TrimSuffix(tasks, "]"))
	r.throttle, r.rawID = cmp.Or(throttle, r.throttle), 0
	numbers, err := hostlist.Ranges(tasks, maxCollapsed-h.collapsed)
	switch {
	case err != nil && r.start == 0: // Slurm cuts a long list short
		h.Skip("unstarted tasks of an array, whose list is cut short or too long", r.line)
		return nil
	case err != nil:
		return input.Errorf("rows such as %s stand for more jobs than the limit of %d, or list them wrongly",
			parse.Quote(r.id), maxCollapsed).Fix("give each task of an array a row of its own")
	}
	h.collapsed += len(numbers)
	for _, n := range numbers {
		r.id = array + "_" + n
		h.records = append(h.records, r)
	}
	return collect.CheckJobs(len(h.records))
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
	names, err = hostlist.Expand(list)
	if err != nil {
		return nil, err
	}
	h.listed += len(names)
	if h.listed > maxListed {
		return nil, input.Errorf("the different lists of nodes add up to more names than the limit of %d", maxListed).
			Fix("export a shorter time, or leave out NodeList")
	}
	for i, name := range names {
		names[i] = h.intern(name)
	}
	if len(h.names)-len(h.records) > input.MaxNodes { // a record brings one name of its own
		return nil, collect.TooManyNodes()
	}
	h.nodeLists[strings.Clone(list)] = names
	return names, nil
}
