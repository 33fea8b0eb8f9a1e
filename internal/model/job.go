package model

// Job is one unit of work as a file describes it. It is small because a
// workload may hold a hundred million; rarer facts are in Extra.
type Job struct {
	ID       string
	Submit   Time
	Duration Time // true run time at normal speed, or Never
	// TimeLimit is the user's stated bound on Duration, or 0 for none. Backfill
	// plans by it; a job that overruns it is not killed.
	TimeLimit Time
	Request   *Request // shared, never nil
	Owner     *Owner   // shared, never nil
	Extra     *Extra   // nil if there is nothing to say
}

// Owner says whose a job is and where it was sent. Jobs with equal owners share
// one value, which is never changed afterwards.
type Owner struct {
	Queue    string // partition, virtual cluster or namespace
	User     string
	Account  string
	QOS      string
	Priority int // higher goes first, under policies that look at it
	// Reservation names the Outage that the job runs in, if any.
	Reservation string
	// NonPreempting jobs wait for room and never take it from a running job.
	NonPreempting bool `json:"Polite"` // the name in fingerprints
}

// Nobody owns the jobs of a file that names no owners.
var Nobody = &Owner{}

// Extra holds the facts that most jobs lack. Zero means absent throughout.
type Extra struct {
	// Hold is how long after Submit the job becomes eligible to run.
	Hold Time
	// Deadline is the instant by which the job should end.
	Deadline Time
	// After lists the ids of the jobs that must end first. Jobs that wait for the
	// same ones share the slice, which is never changed.
	After []string
	// Training ties the job to a table of speeds by GPU count.
	Training *Training
	// Recorded is what really happened to the job.
	Recorded *Recorded
}

// Training names the model that a job trains.
type Training struct {
	Model      string
	BatchSize  int
	Iterations float64
}

// Recorded is a job's history on the real cluster.
type Recorded struct {
	Start Time
	Nodes []string // where it ran, if known
	// Carried marks a job that was already running when the record began. Its
	// Submit is that instant and its Duration what was left. It starts at once,
	// and has no part in the figures for waits.
	Carried bool
	// Done is how long a Carried job had already run.
	Done Time
}

// Recorded returns what really happened to the job, or nil.
func (j *Job) Recorded() *Recorded {
	if j.Extra == nil {
		return nil
	}
	return j.Extra.Recorded
}

// Carried reports whether the job was already running when the record began.
func (j *Job) Carried() bool { return j.Recorded() != nil && j.Extra.Recorded.Carried }

// OpenAt cuts off what the job did before an instant. It reports false for a
// job that was over by then, or that came before it and has no record.
func (j *Job) OpenAt(at Time) bool {
	if j.Submit >= at {
		return true
	}
	r := j.Recorded()
	if r == nil || r.Start+j.Duration <= at && r.Start < at {
		return false
	}
	extra := *j.Extra
	extra.Hold = max(0, j.Eligible()-at)
	j.Submit, j.Extra = at, &extra
	if ran := at - r.Start; ran > 0 {
		extra.Hold, extra.Recorded = 0, &Recorded{Start: at, Nodes: r.Nodes, Carried: true, Done: r.Done + ran}
		if j.Duration < Never {
			j.Duration -= ran
		}
		if j.TimeLimit > 0 {
			j.TimeLimit = max(Second, j.TimeLimit-ran)
		}
	}
	return true
}

// Eligible returns when the job may first run, leaving After aside.
func (j *Job) Eligible() Time {
	if j.Extra == nil {
		return j.Submit
	}
	return j.Submit + j.Extra.Hold
}

// Deadline returns when the job should have ended, or Never.
func (j *Job) Deadline() Time {
	if j.Extra == nil || j.Extra.Deadline == 0 {
		return Never
	}
	return j.Extra.Deadline
}

// Workload is the jobs of one file, in the file's order.
type Workload struct {
	Jobs []Job
	// Dated is set if times count from the Unix epoch.
	Dated bool
	// Untimed is set if the file lists requests with no times, which suits
	// packing but not a replay.
	Untimed bool
	// Overhead is what is always taken on each node, by its name, as by DaemonSets.
	Overhead map[string]Resources
	// Skipped counts the rows that gave no job, by reason.
	Skipped []Skip
	// Capacity lists the calls of Ray's request_resources, in time order.
	Capacity []CapacityRequest
}

// CapacityRequest asks an autoscaler, from an instant until the next request,
// for a cluster that could hold these bundles if it were empty.
type CapacityRequest struct {
	At      Time
	Bundles []Bundle
}

// Skip is a number of rows left out for one reason.
type Skip struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
	// Line is where the first of them is, or 0 if unknown.
	Line int `json:"first_line,omitempty"`
	// Redundant marks rows that stand for no job of their own, such as a job's
	// steps or a row that is repeated. Leaving them out takes no load away.
	Redundant bool `json:"-"`
}
