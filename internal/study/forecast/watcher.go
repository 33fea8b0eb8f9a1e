package forecast

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// watcher is the engine.Meter that follows some jobs until they start. To ask each why it
// waits at every instant would cost more than the run, so it asks at ever longer intervals.
type watcher struct {
	outcomes  []Outcome // in the order of the ids
	undecided int

	opening, nextLook model.Time
	jobs              []*watched // by engine.Index; nil for a job that is not followed, or no longer
}

type watched struct {
	spec    *model.Job
	outcome *Outcome
	job     *engine.Job // nil until it arrives
	blamed  []blame
	round   int // the one that its time under NextRound was spent waiting for
}

type blame struct {
	obstacle
	span model.Time
}

// obstacle is a Reason, or else one of the things that keep a job from arriving.
type obstacle struct {
	cause   model.Cause
	detail  string
	arrived bool
	held    bool
}

// isFirm is for a limit, whether or not the job also lacks room,
// or an administrator's reservation, which alone has a name.
func (o obstacle) isFirm() bool {
	return o.cause == model.Limit || o.held && o.cause.NoRoom() || o.cause == model.Reserved && o.detail != ""
}

func (o obstacle) String() string {
	switch {
	case !o.arrived:
		return o.detail
	case o.detail != "":
		return o.cause.String() + " (" + o.detail + ")"
	}
	return o.cause.String()
}

func newWatcher(jobs []model.Job, ids []string, opening model.Time) *watcher {
	w := &watcher{
		outcomes: make([]Outcome, len(ids)), jobs: make([]*watched, len(jobs)),
		opening: opening, nextLook: opening + model.Second,
	}
	position := make(map[string]int, len(ids))
	for i, id := range ids {
		position[id] = i
		w.outcomes[i] = Outcome{Wait: model.Never}
	}
	for i := range jobs {
		if at, asked := position[jobs[i].ID]; asked {
			w.jobs[i] = &watched{spec: &jobs[i], outcome: &w.outcomes[at]}
			w.undecided++
		}
	}
	return w
}

// Observe implements engine.Observer.
func (w *watcher) Observe(v engine.View, ev engine.Event) {
	if ev.Job == nil || int(ev.Job.Index()) >= len(w.jobs) || w.jobs[ev.Job.Index()] == nil {
		return
	}
	j := w.jobs[ev.Job.Index()]
	switch ev.Kind {
	case engine.Started:
		// Longer than any scheduler's round, so that the real one must have seen the job.
		const passedOver = 10 * model.Minute
		j.job = ev.Job
		j.noteRounds()
		most := j.mostBlamed()
		if most.arrived && most.cause == model.NextRound && ev.Job.Aged() > passedOver {
			most = obstacle{detail: "a rule that the files do not show, since there is room"}
		}
		*j.outcome = Outcome{v.Now() - w.opening, most.String(), most.isFirm()}
	case engine.Dropped:
		j.outcome.Obstacle = ev.Detail
	default:
		j.job = ev.Job
		return
	}
	w.jobs[ev.Job.Index()] = nil
	w.undecided--
}

// Elapse implements engine.Meter.
func (w *watcher) Elapse(_ engine.View, to model.Time) {
	for w.nextLook < to {
		interval := (w.nextLook - w.opening) / 2
		for _, j := range w.jobs {
			if j != nil {
				j.blame(j.obstacleAt(w.nextLook), interval)
			}
		}
		w.nextLook += interval
	}
}

func (j *watched) obstacleAt(now model.Time) obstacle {
	throttled := j.spec.Array() != nil && j.spec.Array().Throttle > 0
	switch {
	case j.job != nil:
		j.noteRounds()
		why := j.job.Why()
		return obstacle{cause: why.Cause, detail: why.Detail, arrived: true, held: j.job.Held()}
	case now < j.spec.Eligible():
		return obstacle{detail: "its begin time, or the pause after a requeue"}
	case !throttled:
		return obstacle{detail: "the jobs that it depends on"}
	case len(j.spec.Conditions()) > 0:
		return obstacle{detail: "the jobs that it depends on, and its array's throttle"}
	}
	return obstacle{detail: "its array's throttle"}
}

// noteRounds blames other jobs for the time spent waiting for a round that did not start this one.
func (j *watched) noteRounds() {
	round := j.job.Class().Queue().Rounds()
	awaited := slices.IndexFunc(j.blamed, func(b blame) bool { return b.arrived && b.cause == model.NextRound })
	if round != j.round && awaited >= 0 {
		span := j.blamed[awaited].span
		j.blamed = slices.Delete(j.blamed, awaited, awaited+1)
		j.blame(obstacle{cause: model.Behind, arrived: true}, span)
	}
	j.round = round
}

func (j *watched) blame(o obstacle, span model.Time) {
	i := slices.IndexFunc(j.blamed, func(b blame) bool { return b.obstacle == o })
	if i < 0 {
		i = len(j.blamed)
		j.blamed = append(j.blamed, blame{obstacle: o})
	}
	j.blamed[i].span += span
}

func (j *watched) mostBlamed() obstacle {
	most := blame{obstacle: obstacle{cause: model.NextRound, arrived: true}}
	for _, b := range j.blamed {
		if b.span > most.span {
			most = b
		}
	}
	return most.obstacle
}
