package slurm

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// matchSacctJSON reports whether a file is from `sacct --json` or slurmrestd.
func matchSacctJSON(head string, _ table.Options) bool {
	return jsondoc.Resembles(head, "{", "jobs", "submission") || jsondoc.Resembles(head, "{", "jobs", "meta", "errors")
}

type jsonJob struct {
	JobID                     number `json:"job_id"`
	Cluster, Partition, Nodes string
	User, Account, QOS        string
	Name, Constraints         string
	SubmitLine                string `json:"submit_line"`
	Reservation               struct{ Name words }
	State                     struct {
		Current words
		Reason  string
	}
	Time  struct{ Submission, Eligible, Start, End, Elapsed, Limit number }
	TRES  struct{ Requested, Allocated jsonTRES }
	Array struct {
		JobID  number `json:"job_id"`
		TaskID number `json:"task_id"`
		Task   string // the list of those yet to start
		Limits struct {
			Max struct{ Running struct{ Tasks number } }
		}
	}
	Het struct {
		JobID  number `json:"job_id"`
		Offset number `json:"job_offset"`
	}
}

type jsonTRES []struct {
	Type, Name string
	Count      number
}

func (list jsonTRES) sum() (t tres, err error) {
	for _, item := range list {
		name := strings.TrimSuffix(item.Type+"/"+item.Name, "/")
		err = cmp.Or(err, t.set(name, strconv.FormatInt(int64(item.Count), 10)))
	}
	return t, err
}

// readSacctJSON reads the accounting as JSON, from release 21.08 on.
func (h *history) readSacctJSON(f *source.File, opts table.Options) error {
	h.accounted = true
	return jsondoc.ItemsUnder(f, "jobs", func(j *jsonJob) error {
		return h.unlessBad(h.addAccounted(j), "job "+j.id(), 0, opts)
	})
}

func (j *jsonJob) id() string {
	q := queued{
		JobID: j.JobID, ArrayID: j.Array.JobID, TaskID: j.Array.TaskID, HetID: j.Het.JobID, HetOffset: j.Het.Offset,
	}
	// Some releases give the list as a bitmap.
	if tasks, _ := splitThrottle(j.Array.Task); tasksForm.MatchString(tasks) {
		q.Tasks = j.Array.Task
	}
	return q.id()
}

func (h *history) addAccounted(j *jsonJob) (err error) {
	r := row{reason: j.State.Reason, nodeList: j.Nodes, record: record{
		id: j.id(), rawID: int(j.JobID), cluster: j.Cluster, name: j.Name,
		submit: j.Time.Submission.time(model.Second), eligible: j.Time.Eligible.time(model.Second),
		start: j.Time.Start.time(model.Second), end: j.Time.End.time(model.Second),
		elapsed: j.Time.Elapsed.time(model.Second), limit: j.Time.Limit.time(model.Minute),
		intent: intentOf(j.SubmitLine).or(intent{throttle: int(j.Array.Limits.Max.Running.Tasks)}),
		owner: h.Owner(model.Owner{
			Queue: firstPartition(j.Partition), User: j.User, Account: j.Account, QOS: j.QOS,
			Reservation: strings.Join(j.Reservation.Name, " "),
		}),
	}}
	if r.submit == 0 {
		return input.Errorf("the job has no time.submission").
			Fix("give the output of `sacct --json` or `squeue --json`")
	}
	r.state = stateOf(j.State.Current, r.start > 0 && r.end > 0)
	r.unlimited, r.ineligible = r.limit == 0, r.eligible == 0 && r.start == 0
	asked, askedErr := j.TRES.Requested.sum()
	given, givenErr := j.TRES.Allocated.sum()
	d := demand{asked: asked, given: given, constraints: j.Constraints, exclusive: isExclusive(j.SubmitLine)}
	d.submitLine = j.SubmitLine
	r.request, err = h.request(d)
	if err := cmp.Or(askedErr, givenErr, err); err != nil {
		return err
	}
	r.gpuModel = d.given.gpus.soleModel()
	r.asked = func() *model.Request { return h.asked(d) }
	return h.add(r)
}
