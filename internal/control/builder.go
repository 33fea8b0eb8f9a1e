package control

import (
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Builder is what a placement may know of a run. It has no jobs, only the typical demand.
type Builder struct {
	Settings *config.Values
	Seed     random.Seed
	Cluster  *cluster.Cluster
	Mix      demand.Mix
	Waste    *demand.Waste

	w *Wiring
}

func (w *Wiring) builder() *Builder {
	return &Builder{w.Values, w.Seed, w.Cluster, w.Mix, w.Waste, w}
}

// Notef tells the user what was assumed or left out.
func (b *Builder) Notef(format string, args ...any) { b.w.Notef(format, args...) }

// Draws declares that the seed decides something.
func (b *Builder) Draws(what string) { b.w.Draws(what) }

// AddedJobs counts the copies that more demand has put in the workload.
func (b *Builder) AddedJobs() int { return b.w.Added }

// Throughputs reads a folder of speed tables.
func (b *Builder) Throughputs(dir config.Path) (model.Throughputs, error) {
	return b.w.Files.Throughputs(dir)
}

// Text reads a file that the component parses for itself.
func (b *Builder) Text(path config.Path) (string, error) { return b.w.Files.Text(path) }

// Watch adds an observer, if the run has events.
func (b *Builder) Watch(o engine.Observer) {
	if b.w.Engine != nil {
		b.w.Engine.Watch(o)
	}
}

// PolicyBuilder is what a policy may know of a run. What a real scheduler could not
// know is behind Oracle, Estimator and Record, so that asking for it shows in the output.
type PolicyBuilder struct {
	*Builder
	// Placer is nil if the policy ChoosesNodes and the user named no placement.
	Placer *cluster.Placer
	Clock  engine.Clock
	// Open and Dated are those of the Wiring.
	Open, Dated bool
}

func (b *PolicyBuilder) usePlacement(preferred *Placement) error {
	err := b.w.wirePlacement(preferred)
	b.Placer = b.w.Placer
	return err
}

// Manifests returns the site's standing Kubernetes objects.
func (b *PolicyBuilder) Manifests() model.Manifests { return b.w.Manifests }

// Oracle returns true run times, and notes that the policy used them.
func (b *PolicyBuilder) Oracle() engine.Oracle {
	if !b.w.Policy.Custom {
		b.noteOracle("used true run times, which a real scheduler does not know.")
	}
	return b.w.Engine.World().Oracle()
}

// noteOracle says what the policy knew, and has it marked wherever it is named.
func (b *PolicyBuilder) noteOracle(format string, args ...any) {
	b.PolicyNotef(format, args...)
	b.w.knowsRunTimes = true
}

// Estimator returns time limits or, where jobs have none, true run times, which it notes.
func (b *PolicyBuilder) Estimator() engine.Estimator {
	unlimited := b.Count(func(j engine.Submission) bool { return j.TimeLimit() == 0 })
	unlimitedTrials := b.w.Trials != nil && b.w.Trials.TimeLimit == 0
	if unlimitedTrials {
		unlimited--
	}
	if unlimited > 0 {
		b.noteOracle("used true run times for the %s with no time limit; "+
			"a real scheduler does not know them.", plural.Of(unlimited, "job"))
	}
	if unlimitedTrials {
		b.noteOracle("used the trials' true run times; set trial.time_limit to what they would declare.")
	}
	b.OnResult(func(res result.Result) {
		if b.Open && b.w.Trials == nil && res.Jobs.Total > len(b.w.Jobs) {
			b.noteOracle("used the true run times of the work that was submitted, which has no time limit.")
		}
	})
	return engine.NewEstimator(b.w.Engine.World().Oracle())
}

// Record returns when and where jobs really ran, and marks the run as a replay of that.
func (b *PolicyBuilder) Record() (Record, error) {
	b.w.ReplaysRecord = true
	queued, recorded := false, false
	for i := range b.w.Jobs {
		if j := &b.w.Jobs[i]; !j.Carried() {
			queued, recorded = true, recorded || j.ReallyRan()
		}
	}
	if queued && !recorded {
		return nil, input.Errorf("policy %s needs a workload with real start times, such as sacct's, "+
			"and with its own submit times", b.w.Policy.Name).
			At(string(b.w.Workload.File), 0).Fix("choose another policy")
	}
	return b.w.Record, nil
}

// Record returns what a real cluster did with a job, or nil.
type Record func(*engine.Job) *model.Recorded

// Record is the run's Record.
func (w *Wiring) Record(j *engine.Job) *model.Recorded {
	return w.Engine.World().Oracle().Spec(j.Submission()).Recorded()
}

// Reservations returns the cluster's reservations, and leaves it to the policy to honour them.
func (b *PolicyBuilder) Reservations() []Outage {
	b.w.PlansReservations = true
	return b.w.Outages(true)
}

// Submissions visits the jobs, with all trials as one. It is for checks and notes:
// it shows what was asked for, but neither when nor for how long.
func (b *PolicyBuilder) Submissions(yield func(engine.Submission) bool) {
	for j := range b.w.EveryJob {
		if !yield(engine.Submitted(j)) {
			return
		}
	}
}

// Count returns how many of the Submissions pass a test.
func (b *PolicyBuilder) Count(test func(engine.Submission) bool) (count int) {
	for j := range b.Submissions {
		if test(j) {
			count++
		}
	}
	return count
}

// Owners lists those who submit jobs.
func (b *PolicyBuilder) Owners() []*model.Owner { return b.w.Owners() }

// Past lists the jobs that had really ended when the run began, in order of submission.
func (b *PolicyBuilder) Past() []model.Job { return b.w.Past }

// PrioritiesDiffer reports whether the jobs have more than one priority.
func (b *PolicyBuilder) PrioritiesDiffer() bool {
	jobs := b.w.Jobs
	differs := func(j engine.Submission) bool { return j.Owner().Priority != jobs[0].Owner.Priority }
	return len(jobs) > 0 && b.Count(differs) > 0
}

// Timing returns the random numbers that decide when the policy's loops tick, and
// how many timings were played to choose them, or 0.
func (b *PolicyBuilder) Timing() (_ *rand.Rand, among int) {
	t := b.w.Timing
	if t.Tried != nil {
		among = t.Tried.Count
	}
	return b.Seed.Stream(b.w.Policy.Name + " timing " + strconv.Itoa(t.Number)), among
}

// IsFirstTiming reports whether the run is the first of the policy's Timings, or the only one.
func (b *PolicyBuilder) IsFirstTiming() bool { return b.w.Timing.Number <= 1 }

// Resizes declares that the policy may run a job on as little as smallest says.
func (b *PolicyBuilder) Resizes(smallest func(engine.Submission) *model.Request) {
	b.w.Engine.Stages.Smallest = smallest
}

// Lacks gives a reason why waits may differ from those on record.
func (b *PolicyBuilder) Lacks(reason string) { b.w.Lacks = append(b.w.Lacks, reason) }

// OnClose has f called once when the run is over, even if it has failed. An error fails it.
func (b *PolicyBuilder) OnClose(f func() error) { b.w.closePolicy = sync.OnceValue(f) }

// PolicyNotef, Unread and OnResult are those of the Wiring. The result is for reading.
func (b *PolicyBuilder) PolicyNotef(format string, args ...any) { b.w.PolicyNotef(format, args...) }
func (b *PolicyBuilder) Unread(why string, prefixes ...string)  { b.w.Unread(why, prefixes...) }
func (b *PolicyBuilder) OnResult(f func(result.Result)) {
	b.w.OnResult(func(res *result.Result) { f(*res) })
}
