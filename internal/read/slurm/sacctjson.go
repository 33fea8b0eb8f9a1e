package slurm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// MatchSacctJSON reports whether a file is from `sacct --json` or slurmrestd.
func MatchSacctJSON(head string, _ table.Options) bool {
	return jsondoc.Resembles(head, "{", "jobs", "submission") || jsondoc.Resembles(head, "{", "jobs", "meta", "errors")
}

type jsonJob struct {
	JobID                     number `json:"job_id"`
	Cluster, Partition, Nodes string
	User, Account, QOS        string
	Constraints               string
	SubmitLine                string `json:"submit_line"`
	Reservation               struct{ Name words }
	State                     struct{ Current words }
	Time                      struct{ Submission, Eligible, Start, End, Elapsed, Limit number }
	TRES                      struct{ Requested, Allocated jsonTRES }
	Array                     struct {
		JobID  number `json:"job_id"`
		TaskID number `json:"task_id"`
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

// ReadSacctJSON reads the accounting as JSON, from release 21.08 on.
func ReadSacctJSON(f *source.File, opts table.Options) (*model.Document, error) {
	h := newHistory(&collect.Jobs{})
	err := jsondoc.ItemsUnder(f, "jobs", func(job *jsonJob) error {
		r, err := job.record(h)
		if err == nil {
			err = h.add(r)
		}
		if err != nil && !opts.SkipBadRows {
			return input.From(err).In("job " + r.id)
		}
		if err != nil {
			h.Skip("bad value", 0)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	h.finish()
	return h.Document("sacct-json", f.Name)
}

func (j *jsonJob) record(h *history) (r record, err error) {
	// Releases differ in how they mark a time as unset: 0, or the top of 32 bits.
	span := func(n number, unit model.Time) model.Time {
		if n >= 1<<32-2 || model.Time(n) > model.MaxTime/unit {
			return 0
		}
		return model.Time(n) * unit
	}
	r = record{
		id: strconv.FormatInt(int64(j.JobID), 10), rawID: int(j.JobID), cluster: j.Cluster, nodeList: j.Nodes,
		submit: span(j.Time.Submission, model.Second), eligible: span(j.Time.Eligible, model.Second),
		start: span(j.Time.Start, model.Second), end: span(j.Time.End, model.Second),
		elapsed: span(j.Time.Elapsed, model.Second), limit: span(j.Time.Limit, model.Minute),
		owner: h.Owner(model.Owner{
			Queue: j.Partition, User: j.User, Account: j.Account, QOS: j.QOS,
			Reservation: strings.Join(j.Reservation.Name, " "),
		}),
	}
	if len(j.State.Current) > 0 {
		r.state = j.State.Current[0]
	}
	if j.Array.JobID > 0 {
		r.id = fmt.Sprintf("%d_%d", j.Array.JobID, j.Array.TaskID)
	} else if j.Het.JobID > 0 {
		r.id = fmt.Sprintf("%d+%d", j.Het.JobID, j.Het.Offset)
	}
	if r.submit == 0 {
		return r, input.Errorf("the job has no time.submission").
			Fix("give the output of `sacct --json`, not of squeue or scontrol")
	}
	asked, askedErr := j.TRES.Requested.sum()
	given, givenErr := j.TRES.Allocated.sum()
	r.request, err = h.request(demand{asked, given, j.Constraints, isExclusive(j.SubmitLine)})
	return r, cmp.Or(askedErr, givenErr, err)
}
