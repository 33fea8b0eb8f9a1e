package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// State is where a job is in its life.
type State uint8

// The states. From Completed on they are final.
const (
	Pending State = iota // not yet eligible, just evicted, or for a moment between two other states
	Waiting              // held or admitted
	Running
	Completed
	Unschedulable // nothing that the cluster has or could get would hold it
	Rejected      // turned away, preempted for good or out of retries
	Cancelled     // by its owner, while it waited
)

func (s State) String() string {
	return [...]string{Pending: "pending", Waiting: "waiting", Running: "running",
		Completed: "completed", Unschedulable: "unschedulable", Rejected: "rejected", Cancelled: "cancelled"}[s]
}

// Index numbers a run's jobs: first those of the workload, then those submitted later.
type Index int32

// Seat is a small number that a job has to itself from its arrival. That of a Completed job is another's after
// that instant, so a slice by Seat stays short, and is quicker than a map by Index.
type Seat int32

// Job is a job between its arrival and its final state. The value of a Completed
// job is used again for another after that instant, so keep a Ref and not a pointer.
type Job struct {
	submission
	class              *Class
	shape              *cluster.Shape
	slots              []cluster.Slot
	ahead              *headStarts // nil unless some of its pods have run ahead
	index              Index
	seat               Seat
	state              State
	held               bool // it waits and is not admitted
	enqueued           bool // the scheduler has been told of it
	hasTurn            bool // it counts against its array's throttle
	backingOff         bool // it is Pending after World.Displace
	preemptions, moves int32
	generation         uint64

	since, firstStart model.Time
	end               model.Time // of a running job that is left alone, or Never
	waited, ran       model.Time // before its present generation
	gpuSeconds        float64    // likewise
	rate, granted     float64    // see Rate and GrantedRate
	work              model.Time // left at resume, measured in time at rate 1
	resume            model.Time // when a running job's pause ends

	// awaited is its time under NextRound in a round, less its class's while it competes.
	awaited model.Time
	round   int

	position   int             // in Engine.running, or in Queue.holds
	prev, next *Job            // in its class
	inline     [1]cluster.Slot // backs slots, so that most jobs allocate none

	byCause CauseTimes // less the readings of its clocks while it waits
	kept    model.Time // the time under NextRound after which it did start
}

// Index returns the job's number in the run.
func (j *Job) Index() Index { return j.index }

// Seat returns the job's seat.
func (j *Job) Seat() Seat { return j.seat }

// State returns where the job is in its life.
func (j *Job) State() State { return j.state }

// Waiting reports whether the job is waiting, admitted or not.
func (j *Job) Waiting() bool { return j.state == Waiting }

// Held reports whether the job is waiting and is not admitted.
func (j *Job) Held() bool { return j.held }

// Class returns the class in which the job waits whenever it does.
func (j *Job) Class() *Class { return j.class }

// Shape returns what the job holds or waits for. It is its class's unless a policy resized it.
func (j *Job) Shape() *cluster.Shape { return j.shape }

// Slots returns where the job runs, or last ran.
func (j *Job) Slots() []cluster.Slot { return j.slots }

// Generation is unique to each period of waiting or running of each job, and rises with time.
func (j *Job) Generation() uint64 { return j.generation }

// Since returns when the present generation began.
func (j *Job) Since() model.Time { return j.since }

// Submit returns when the job was submitted.
func (j *Job) Submit() model.Time { return j.spec.Submit }

// Eligible returns when the job could first run, dependencies aside.
func (j *Job) Eligible() model.Time { return j.spec.Eligible() }

// Deadline returns when the job should have ended, or Never.
func (j *Job) Deadline() model.Time { return j.spec.Deadline() }

// FirstStart returns when the job first started, or Never.
func (j *Job) FirstStart() model.Time { return j.firstStart }

// Preemptions counts the times that the job was stopped and put back to wait,
// whether by the policy or by a lost node, and those that it was evicted before it started.
func (j *Job) Preemptions() int32 { return j.preemptions }

// Moves counts the job's moves and resizes.
func (j *Job) Moves() int32 { return j.moves }

// Rate returns the work that a running job does in a unit of time.
func (j *Job) Rate() float64 { return j.rate }

// GrantedRate returns the Grant.Rate of a running job: its Rate before Stages.Speed.
func (j *Job) GrantedRate() float64 { return j.granted }

// Stretch returns a running job's time limit as its user would set it for nodes as slow as it has.
func (j *Job) Stretch(limit model.Time) model.Time {
	if j.rate >= j.granted {
		return limit
	}
	return min(limit.Scale(j.granted/j.rate), model.MaxTime)
}

// Resumes returns when a running job makes progress again after a pause.
func (j *Job) Resumes() model.Time { return j.resume }

// PauseLeft returns what is left of the pause that a running job is in. A move adds its own to that.
func (j *Job) PauseLeft(now model.Time) model.Time { return max(0, j.resume-now) }

// Waited returns all the time that the job has waited up to now.
func (j *Job) Waited(now model.Time) model.Time {
	if j.state != Waiting {
		return j.waited
	}
	return j.waited + now - j.since
}

// Ran returns all the time that the job has run up to now.
func (j *Job) Ran(now model.Time) model.Time {
	if j.state != Running {
		return j.ran
	}
	return j.ran + now - j.since
}

// GPUSeconds returns all the GPU time that the job has held up to now.
func (j *Job) GPUSeconds(now model.Time) float64 {
	held := j.gpuSeconds + j.runGPUSeconds(now)
	for _, h := range j.Ahead() {
		held += h.GPUSeconds(now)
	}
	return held
}

// runGPUSeconds returns that of its present run, if it is running.
func (j *Job) runGPUSeconds(now model.Time) float64 {
	if j.state != Running {
		return 0
	}
	return float64((now - j.since).Seconds() * j.shape.Sum.GPU.Float())
}

func (j *Job) remaining(now model.Time) model.Time {
	if j.state != Running || j.work >= model.Never || now <= j.resume {
		return j.work
	}
	return max(0, j.work-(now-j.resume).Scale(j.rate))
}

// Ref is a job in one generation. It is safe to keep.
type Ref struct {
	job        *Job
	generation uint64
}

// Ref returns the job as it is now.
func (j *Job) Ref() Ref { return Ref{j, j.generation} }

// Current reports whether the job still waits, or still runs, as it did.
func (r Ref) Current() bool { return r.job.generation == r.generation }

// Job returns the job, which may be another one unless the Ref is Current.
func (r Ref) Job() *Job { return r.job }

func (e *Engine) newJob(index Index) *Job {
	if len(e.unused) == 0 {
		block := make([]Job, 64)
		for i := range block {
			block[i].slots, block[i].seat = block[i].inline[:0], e.seats
			e.seats++
			e.unused = append(e.unused, &block[i])
		}
	}
	j := e.unused[len(e.unused)-1]
	e.unused = e.unused[:len(e.unused)-1]
	spec := e.arrivals.spec(index)
	class := e.classFor(spec)
	*j = Job{
		submission: Submission{spec}, index: index, seat: j.seat, class: class, shape: class.shape, slots: j.slots[:0],
		since: e.now, firstStart: model.Never, end: model.Never, work: spec.Duration,
	}
	return j
}
