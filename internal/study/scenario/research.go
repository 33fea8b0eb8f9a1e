package scenario

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/schedule/elastic"
	"github.com/rehearse/rehearse/internal/control/schedule/hops"
	"github.com/rehearse/rehearse/internal/control/schedule/rp"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read"
)

func wireSpeed(w *wiring) (err error) {
	w.speed, err = speed.New(w.Speed.Spread, &w.cluster.Inventory, w.Seed)
	if err != nil || !w.speed.On() {
		return err
	}
	w.engine.Stages.Speed = w.speed.Speed
	w.Notef("Run times depend on where jobs run; a job's duration is taken to be its time at speed 1.")
	if len(w.speed.Unlisted) > 0 {
		w.Notef("No speed is given for %s, so jobs run there at speed 1.", strings.Join(w.speed.Unlisted, ", "))
	}
	return nil
}

func buildRP(w *wiring) (engine.Scheduler, error) {
	reserving, err := rp.NewReserving(w.RP, w.cluster)
	if err != nil {
		return nil, err
	}
	if tiers := reserving.Tiers[:len(reserving.Tiers)-1]; len(tiers) > 1 {
		w.Notef("R&P ranks the GPU models, best first, as %s (rp.tiers).", strings.Join(tiers, ", "))
	}
	reserving.Restrict(w.placer)
	policy := schedule.NewOrdered(schedule.ByArrival, schedule.Skipping, w.placer)
	policy.Delay = reserving
	return policy, nil
}

func buildHops(w *wiring) (engine.Scheduler, error) {
	w.noteOracle()
	if !w.speed.On() {
		w.Notef("With no speed.models or speed.spread, Hops is only its latency-ratio order, window and assignment.")
	}
	w.Notef("Hops plans afresh every %v, and a stop or move costs a job %v.", w.Hops.Round, w.Hops.Restart)
	return hops.New(w.Hops, w.speed, w.placer, w.world.Oracle())
}

func buildElastic(method elastic.Method) func(*wiring) (engine.Scheduler, error) {
	return func(w *wiring) (engine.Scheduler, error) {
		sizer := &elastic.Sizer{Scaling: w.ElasticFlow.Scaling}
		if dir := w.Workload.Throughputs; dir != "" {
			type throughputsIn config.Path
			var err error
			sizer.Throughputs, err = remember(w.scenario.files, throughputsIn(dir), func() (model.Throughputs, error) { return read.Throughputs(string(dir)) })
			if err != nil {
				return nil, err
			}
		}
		w.engine.Stages.Smallest = sizer.Smallest
		w.noteElasticity(method, sizer)
		return elastic.New(method, w.ElasticFlow, sizer, w.placer, w.world.Oracle()), nil
	}
}

func (w *wiring) noteElasticity(method elastic.Method, sizer *elastic.Sizer) {
	resizable, unmatched := 0, 0
	for i := range w.Jobs {
		if j := &w.Jobs[i]; sizer.Elastic(engine.Submitted(j)) {
			resizable++
		} else if j.Extra != nil && j.Extra.Training != nil {
			unmatched++
		}
	}
	if unmatched > 0 {
		w.Notef("%d jobs name a model and batch size that has no speed table in workload.throughputs, so they keep their recorded size.", unmatched)
	}
	switch deadlines := slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return j.Deadline() < model.Never }); {
	case resizable == 0 && !deadlines:
		w.Notef("No job has a deadline or a speed curve, so %s rejects and resizes nothing, and acts only by migration; workload.deadlines and elasticflow.scaling draw them.", w.policyName)
	case method == elastic.ElasticFlow:
		w.noteOracle()
		w.Notef("ElasticFlow's admission counts GPUs only: not CPU, memory, GPU models, speed factors or overheads.")
	}
	w.finish = append(w.finish, func(res *result.Result) {
		if w.controller != nil && method == elastic.ElasticFlow && res.Jobs.Rejected > 0 {
			w.Notef("ElasticFlow admits by the nodes that are running, and a job that it rejects makes the autoscaler launch nothing; " +
				"raise nodes.NAME.count and min, or use policy edf, which rejects nothing.")
		}
		if w.controller != nil && resizable > 0 {
			w.Notef("The autoscaler launches nodes for an elastic job's smallest size only.")
		}
		if s := w.ElasticFlow; res.Migrations+res.Preemptions > 0 && s.MoveCost == nil && !s.Overheads {
			w.Notef("Moves, resizes and stops are free for jobs with a deadline and cost others %v (elasticflow.move_cost).", elastic.DefaultMoveCost)
		}
	})
}

// drawDeadlines gives a deadline to each job that has none.
func (s *Setup) drawDeadlines() {
	slack := s.Workload.Deadlines
	if slack.High == 0 {
		return
	}
	s.Jobs = slices.Clone(s.Jobs)
	rng := s.Seed.Stream("deadlines")
	for i := range s.Jobs {
		j, times := &s.Jobs[i], slack.At(rng.Float64())
		if j.Deadline() < model.Never || j.Duration >= model.Never {
			continue
		}
		var extra model.Extra
		if j.Extra != nil {
			extra = *j.Extra
		}
		extra.Deadline, j.Extra = j.Eligible()+max(1, j.Duration.Scale(times)), &extra
	}
	s.Notef("Deadlines are made up: %v to %v times each job's duration after it arrives.", slack.Low, slack.High)
}
