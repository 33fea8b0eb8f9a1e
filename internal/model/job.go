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
	// Unranked is set for a pod that states no priority, and so takes that of the PriorityClass in QOS.
	Unranked bool `json:",omitzero"`
	// Kueue is zero for a job that has nothing to do with it.
	Kueue KueueTerms `json:",omitzero"`
}

// Nobody owns the jobs of a file that names no owners.
var Nobody = &Owner{}

// Extra holds the facts that most jobs lack. Zero means absent throughout.
type Extra struct {
	// Hold is how long after Submit the job becomes eligible to run.
	Hold Time
	// Deadline is the instant by which the job should end.
	Deadline Time
	// After lists the ids of the jobs that must complete first. It is short for one Condition.
	After []string
	// Training ties the job to a table of speeds by GPU count.
	Training *Training
	// Recorded is what really happened to the job.
	Recorded *Recorded

	// The tags keep the fingerprints of jobs that lack the rest.
	Conditions []Condition `json:",omitzero"`
	// Either is set if one of the Conditions suffices.
	Either bool   `json:",omitzero"`
	Array  *Array `json:",omitzero"`
	// Cancelled is the instant at which its owner cancels the job, started or not.
	Cancelled Time `json:",omitzero"`
	// Unlimited is set if the job asked for no time limit, and so gets no default one.
	Unlimited bool `json:",omitzero"`
	// Independent is set if its bundles are of one kind and each runs for the Duration on its own, as a Job's pods do.
	Independent bool `json:",omitzero"`
	// Linger is how long after a pod's end the job's controller reported it, and so freed its quota.
	Linger Time `json:",omitzero"`
	// FinalState is not in Recorded, since a file may give it without a start.
	FinalState FinalState `json:",omitzero"`

	// Origin is the record of a job that was re-timed, resized or copied. It no longer
	// says what happened, but still where the Duration was measured.
	Origin *Recorded `json:"-"`
	// Unmoved is a recorded job as it was before a what-if moved it, which says where it could have run.
	Unmoved *Job `json:"-"`
	// Cut is the run time that a what-if's limit has taken off the Duration.
	Cut Time `json:"-"`
}

// Training names the model that a job trains.
type Training struct {
	Model      string
	BatchSize  int
	Iterations float64
}

// Condition is something that a job needs of others before it is eligible.
type Condition struct {
	// IDs is not empty. Jobs that wait for the same ones share the slice, which is never changed.
	IDs   []string
	Await Await
	// Delay is how much longer the job then waits.
	Delay Time
}

// Conditions returns what the job needs of others, with its After.
func (j *Job) Conditions() []Condition {
	switch {
	case j.Extra == nil:
		return nil
	case len(j.Extra.After) > 0:
		return []Condition{{IDs: j.Extra.After}}
	}
	return j.Extra.Conditions
}

// Await is what a job needs of those that it runs after.
type Await uint8

// The kinds of dependency.
const (
	Completion Await = iota // if one of them cannot complete, the job can never run
	AnyEnd                  // they have ended or will never run
	AnyStart                // they have started or will never run
)

// Array is the jobs that were submitted together as its tasks. They share one value.
type Array struct {
	ID string
	// Throttle is the most tasks that may run at a time, or 0 for any number.
	Throttle int
}

// Array returns the array that the job is a task of, or nil.
func (j *Job) Array() *Array {
	if j.Extra == nil {
		return nil
	}
	return j.Extra.Array
}

// Eligible returns when the job may first run, leaving its Conditions aside.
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
