package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// queued is a job as the controller lists it. The tags are for `squeue --json`
// and `scontrol --json show job`; scontrol's text is put in the same form.
type queued struct {
	JobID      number `json:"job_id"`
	ArrayID    number `json:"array_job_id"`
	TaskID     number `json:"array_task_id"`
	Tasks      string `json:"array_task_string"` // those yet to get a record of their own
	Throttle   number `json:"array_max_tasks"`
	HetID      number `json:"het_job_id"`
	HetOffset  number `json:"het_job_offset"`
	Name       string
	User       string `json:"user_name"`
	UserID     number `json:"user_id"`
	Account    string
	Partition  string
	QOS        string
	Resv       string `json:"resv_name"`
	State      words  `json:"job_state"`
	Reason     string `json:"state_reason"`
	Dependency string
	Nodes      string
	Features   string
	Shared     words

	Submit    number `json:"submit_time"`
	Eligible  number `json:"eligible_time"`
	Start     number `json:"start_time"`
	End       number `json:"end_time"`
	Evaluated number `json:"last_sched_evaluation"`
	Limit     number `json:"time_limit"` // in minutes

	Asked     string `json:"tres_req_str"`
	Given     string `json:"tres_alloc_str"`
	PerJob    string `json:"tres_per_job"`
	PerNode   string `json:"tres_per_node"`
	PerSocket string `json:"tres_per_socket"`
	PerTask   string `json:"tres_per_task"`

	runTime model.Time // -1 if unknown
	line    int
}

func matchQueueJSON(head string, _ table.Options) bool {
	return jsondoc.Resembles(head, "{", "jobs", "job_state")
}

func (h *history) readQueueJSON(f *source.File, opts table.Options) error {
	return jsondoc.ItemsUnder(f, "jobs", func(q *queued) error {
		q.runTime = -1
		return h.unlessBad(h.addQueued(q), fmt.Sprint("job ", q.JobID), q.line, opts)
	})
}

// unlessBad returns a job's fault, or counts it if the user asked to go on.
func (h *history) unlessBad(err error, where string, line int, opts table.Options) error {
	switch {
	case err == nil:
	case opts.SkipBadRows:
		h.Skip("bad value", line)
	default:
		return input.From(err).In(where)
	}
	return nil
}

func (h *history) addQueued(q *queued) error {
	if q.Submit.time(model.Second) == 0 {
		return input.Errorf("the job has no time of submission").Fix("list the jobs again with `scontrol show job`")
	}
	r := row{reason: q.Reason, nodeList: q.Nodes, state: stateOf(q.State, false), record: record{
		id: q.id(), rawID: int(q.JobID), name: q.Name, line: q.line, elapsed: q.runTime,
		submit: q.Submit.time(model.Second), eligible: q.Eligible.time(model.Second),
		start: q.Start.time(model.Second), end: q.End.time(model.Second), limit: q.Limit.time(model.Minute),
		intent: intent{dependency: dependencyOf(q.Dependency), throttle: int(q.Throttle), live: true},
		owner: h.Owner(model.Owner{
			Queue: firstPartition(q.Partition), User: cmp.Or(q.User, fmt.Sprint(q.UserID)),
			Account: q.Account, QOS: q.QOS, Reservation: q.Resv,
		}),
	}}
	r.unlimited, r.ineligible = r.limit == 0, r.eligible == 0
	if evaluated := q.Evaluated.time(model.Second); h.asOf == 0 {
		h.latest = max(h.latest, evaluated)
	}
	d, err := q.demand()
	if err == nil {
		r.request, err = h.request(d)
	}
	if err != nil {
		return err
	}
	r.gpuModel = d.given.gpus.soleModel()
	r.asked = func() *model.Request { return h.asked(d) }
	return h.add(r)
}

func (q *queued) id() string {
	switch {
	case q.Tasks != "":
		return fmt.Sprintf("%d_[%s]", q.ArrayID, q.Tasks)
	case q.ArrayID > 0:
		return fmt.Sprintf("%d_%d", q.ArrayID, q.TaskID)
	case q.HetID > 0:
		return fmt.Sprintf("%d+%d", q.HetID, q.HetOffset)
	}
	return fmt.Sprint(q.JobID)
}

func (q *queued) demand() (d demand, err error) {
	var askedErr, givenErr error
	d.asked, askedErr = parseTRES(cmp.Or(q.Asked, q.Given))
	d.given, givenErr = parseTRES(q.Given)
	// The TRES lists have GPUs only if the site accounts for them, and a model only if it
	// accounts for that. Before 23.02 they also name the model that a job was merely given.
	stated, _, err := parseGRES(strings.ReplaceAll(cmp.Or(q.PerJob, q.PerNode, q.PerSocket, q.PerTask), "=", ":"))
	total := d.asked.gpus.total()
	if total == 0 && q.PerJob != "" {
		total = stated.total()
	} else if total == 0 && q.PerNode != "" {
		total = stated.total() * max(1, d.asked.nodes)
	}
	if stated.total() > 0 {
		d.asked.gpus = gpus{plain: total, models: stated.models}
		if stated.models != nil {
			d.asked.gpus.typed = total
		}
	}
	if !isUnset(q.Features) {
		d.constraints = q.Features
	}
	d.exclusive = len(q.Shared) == 1 && (q.Shared[0] == "none" || q.Shared[0] == "NO")
	return d, cmp.Or(askedErr, givenErr, err)
}

// stateOf picks from a state and its flags the word that sacct's text has for them.
func stateOf(state words, hasEnded bool) string {
	for _, word := range state {
		if hasEnded && (word == "REQUEUED" || word == "RESIZING") && state[0] != "PREEMPTED" &&
			state[0] != "NODE_FAIL" {
			return word
		}
	}
	if len(state) == 0 {
		return ""
	}
	return state[0]
}

var (
	scontrolJob = regexp.MustCompile(`\A\s*(?:JobId=\d+ |No jobs in the system)`)
	// A value ends at the next key. Only those of free text, such as a job's name, hold spaces.
	scontrolKey = regexp.MustCompile(`(?:^|\s)([A-Z][A-Za-z/:_]*)=`)
)

func matchScontrolJobs(head string, _ table.Options) bool { return scontrolJob.MatchString(head) }

// readScontrolJobs reads `scontrol show job`, with a line or a paragraph for each job.
func (h *history) readScontrolJobs(f *source.File, opts table.Options) error {
	var pairs map[string]string
	firstLine := 0
	for {
		line, more := f.Next()
		if opens := strings.HasPrefix(strings.TrimSpace(line), "JobId="); opens || !more {
			if pairs != nil {
				err := h.unlessBad(h.addPairs(pairs, firstLine, opts), "job "+pairs["JobId"], firstLine, opts)
				if err != nil {
					return input.From(err).At(f.Name, firstLine)
				}
			}
			pairs, firstLine = map[string]string{}, f.Line()
		}
		if !more {
			noteUnended(&h.Notes, f)
			return f.Err()
		}
		keys := scontrolKey.FindAllStringSubmatchIndex(line, -1)
		for i, at := range keys {
			key, end := line[at[2]:at[3]], len(line)
			if i+1 < len(keys) {
				end = keys[i+1][0]
			}
			// Free text comes last and may look like pairs, but for the name, which comes first.
			if _, seen := pairs[key]; pairs != nil && (!seen || pairs["Command"] == "") {
				pairs[key] = cmp.Or(strings.TrimSpace(line[at[1]:end]), "(null)")
			}
		}
	}
}

func (h *history) addPairs(pairs map[string]string, line int, opts table.Options) (err error) {
	text := func(keys ...string) string {
		for _, key := range keys {
			if !isUnset(pairs[key]) {
				return pairs[key]
			}
		}
		return ""
	}
	whole := func(key string) number {
		n, wrong := count(cmp.Or(text(key), "0"))
		if id, notID := strconv.Atoi(text(key)); notID == nil { // ids go beyond any count
			n, wrong = id, nil
		}
		err = cmp.Or(err, wrong)
		return number(n)
	}
	instant := func(key string) number {
		t, _, wrong := parse.Calendar{Zone: opts.TimeZone}.Instant(cmp.Or(text(key), "0"))
		err = cmp.Or(err, wrong)
		return number(t / model.Second)
	}
	if pairs["NumNodes"] == "" || text("TRES", "ReqTRES") == "" {
		return input.Errorf("the entry has no TRES, so the listing was cut short").Fix("list the jobs again")
	}
	user, _, _ := strings.Cut(text("UserId"), "(")
	q := &queued{
		JobID: whole("JobId"), ArrayID: whole("ArrayJobId"), Throttle: whole("ArrayTaskThrottle"),
		HetID: whole("HetJobId"), HetOffset: whole("HetJobOffset"), Name: text("JobName"), User: user,
		Account: text("Account"), Partition: text("Partition"), QOS: text("QOS"), Resv: text("Reservation"),
		State: words{text("JobState")}, Reason: text("Reason"), Dependency: text("Dependency"),
		Nodes: text("NodeList"), Features: text("Features"), Shared: words{text("OverSubscribe")},
		Submit: instant("SubmitTime"), Eligible: instant("EligibleTime"), Start: instant("StartTime"),
		End: instant("EndTime"), Evaluated: instant("LastSchedEval"),
		Tasks: text("ArrayTaskId"), Asked: text("ReqTRES", "TRES"), Given: text("AllocTRES"),
		PerJob: text("TresPerJob"), PerNode: text("TresPerNode"), PerSocket: text("TresPerSocket"),
		PerTask: text("TresPerTask"), line: line,
	}
	limit, limitErr := duration(text("TimeLimit"), model.Minute)
	runTime, runErr := duration(text("RunTime"), model.Second)
	q.Limit, q.runTime = number(limit/model.Minute), runTime
	if err := cmp.Or(err, limitErr, runErr); err != nil {
		return err
	}
	return h.addQueued(q)
}
