package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// State is where a job is in its life.
type State uint8

// The states. From Completed on they are final.
const (
	Pending State = iota // not yet eligible
	Waiting
	Running
	Completed
	Unschedulable // nothing that the cluster has or could get would hold it
	Rejected      // turned away, cancelled or out of retries
)

func (s State) String() string {
	return [...]string{Pending: "pending", Waiting: "waiting", Running: "running",
		Completed: "completed", Unschedulable: "unschedulable", Rejected: "rejected"}[s]
}

// Index numbers a run's jobs: first Config.Jobs, then those submitted later.
type Index int32

// Job is a job between its arrival and its fate. Policies only read it. The
// value of a Completed job is used again for another after that instant, so a
// pointer kept longer must be checked against Generation or Index.
type Job struct {
	*model.Job
	Class *Class
	// Shape is what the job holds. It is Class.Shape unless a policy resized it.
	Shape *cluster.Shape
	Slots []cluster.Slot
	Index Index
	State State
	// Preemptions counts the times it was stopped and put back to wait, whether
	// by the policy or by a lost node. Moves counts moves and resizes.
	Preemptions, Moves int32
	// Generation is unique to each spell of waiting or running of each job, and rises
	// with time.
	Generation uint64
	// Since is when the present spell began.
	Since model.Time
	// End is when a running job will end if left alone, or Never.
	End        model.Time
	FirstStart model.Time // Never until it has started
	// Waited and Ran sum its earlier spells.
	Waited, Ran model.Time
	Rate        float64 // work done per unit of time

	gpuSeconds float64    // of its earlier spells
	granted    float64    // Grant.Rate
	work       model.Time // left at resume, measured in time at rate 1
	resume     model.Time // when a running job's pause ends
	position   int        // in Engine.Running
	prev, next *Job       // in Class
	reason     *Reason    // its own, overriding the class's
	inline     [1]cluster.Slot
}

// Waiting reports whether the job is waiting to be started.
func (j *Job) Waiting() bool { return j.State == Waiting }

// Remaining returns the work left, as time at rate 1, or Never.
func (j *Job) Remaining(now model.Time) model.Time {
	if j.State != Running || j.work >= model.Never || now <= j.resume {
		return j.work
	}
	return max(0, j.work-(now-j.resume).Scale(j.Rate))
}

// GrantedRate returns the Grant.Rate of a running job: its Rate before Config.Speed.
func (j *Job) GrantedRate() float64 { return j.granted }

// Resumes returns when a running job makes progress again after a pause.
func (j *Job) Resumes() model.Time { return j.resume }

// Wait returns all the time that the job has waited up to now.
func (j *Job) Wait(now model.Time) model.Time {
	if j.State == Waiting {
		return j.Waited + now - j.Since
	}
	return j.Waited
}

// Use returns all the time that the job has run up to now, and the GPU time that
// it has held.
func (j *Job) Use(now model.Time) (ran model.Time, gpuSeconds float64) {
	if j.State != Running {
		return j.Ran, j.gpuSeconds
	}
	spell := now - j.Since
	return j.Ran + spell, j.gpuSeconds + float64(spell.Seconds()*j.Shape.Sum.GPU.Float())
}

// Estimate returns how long the job is expected to run: its time limit, or for
// want of one its true duration.
func (j *Job) Estimate() model.Time {
	if j.TimeLimit > 0 {
		return j.TimeLimit
	}
	return j.Duration
}

// Next returns the job that joined the same class after this waiting one, or nil.
func (j *Job) Next() *Job { return j.next }

func (e *Engine) newJob(index Index) *Job {
	if len(e.unused) == 0 {
		block := make([]Job, 64)
		for i := range block {
			e.unused = append(e.unused, &block[i])
		}
	}
	j := e.unused[len(e.unused)-1]
	e.unused = e.unused[:len(e.unused)-1]
	spec, slots := e.Spec(index), j.Slots[:0]
	if slots == nil {
		slots = j.inline[:0]
	}
	*j = Job{Job: spec, Index: index, Slots: slots, FirstStart: model.Never, End: model.Never, Since: e.now, work: spec.Duration}
	return j
}
