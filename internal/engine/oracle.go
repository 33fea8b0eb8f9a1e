package engine

import "github.com/rehearse/rehearse/internal/model"

// Oracle knows what no real scheduler does: true run times and the jobs to come.
// No port below World leads to one.
type Oracle interface {
	// Spec returns all that the workload says of a job.
	Spec(Submission) *model.Job
	// Remaining returns the work that a job has left, as time at rate 1, or Never.
	Remaining(*Job) model.Time
	// End returns when a running job will end if left alone, or Never.
	End(*Job) model.Time
	// Jobs counts the run's jobs, those yet to arrive included.
	Jobs() int
	// Job returns any one of them.
	Job(Index) *model.Job
}

// Oracle returns the truth about the run.
func (w World) Oracle() Oracle { return oracle(w.view) }

type oracle struct{ e *Engine }

func (oracle) Spec(s Submission) *model.Job  { return s.spec }
func (o oracle) Remaining(j *Job) model.Time { return j.remaining(o.e.now) }
func (oracle) End(j *Job) model.Time         { return j.end }
func (o oracle) Jobs() int                   { return o.e.arrivals.count() }
func (o oracle) Job(i Index) *model.Job      { return o.e.arrivals.spec(i) }

// Estimator expects a job to run to its time limit. It consults an Oracle only
// for a job that has none.
type Estimator struct{ oracle Oracle }

// NewEstimator returns an estimator that gives away no more of the oracle than that.
func NewEstimator(o Oracle) Estimator { return Estimator{o} }

// RunTime returns how long a job is expected to run in all.
func (e Estimator) RunTime(j *Job) model.Time {
	if j.TimeLimit() > 0 {
		return j.TimeLimit()
	}
	return e.oracle.Spec(j.submission).Duration
}

// End returns when a running job is expected to end.
func (e Estimator) End(j *Job) model.Time {
	if j.TimeLimit() > 0 {
		return j.since + max(0, j.Stretch(j.TimeLimit())-j.ran)
	}
	return e.oracle.End(j)
}
