package fault

import (
	"iter"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Outages is the part that closes nodes in the outages that the cluster's files list.
var Outages = &control.Part{Build: func(w *control.Wiring) error {
	if !w.ReplaysRecord { // the record already shows their effect
		outages := outagesOf(w)
		w.Engine.Stages.Begin = append(w.Engine.Stages.Begin, func() { setTimers(w.Engine.World(), outages) })
	}
	return nil
}}

func outagesOf(w *control.Wiring) []control.Outage {
	outages := w.Outages(false)
	dateDrains(w, outages)
	if w.PlansReservations {
		return outages
	}
	for _, r := range w.Outages(true) {
		w.PolicyNotef("does not plan around reservations: one that no job uses is an outage, " +
			"and the others are ignored.")
		if !slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return j.Owner.Reservation == r.Reservation }) {
			outages = append(outages, r)
		}
	}
	return outages
}

// drain is the last that a node did before it was found empty and closed.
type drain struct {
	outage             *control.Outage
	lastStart, lastEnd model.Time
}

// dateDrains moves back the outages that began by draining, or jobs would start on
// the nodes up to the last moment and run on through them. A node that a job had just
// left was closed at some time since a job last started on it: the middle is taken.
func dateDrains(w *control.Wiring, outages []control.Outage) {
	const cleanUp = 30 * model.Second // what Slurm allows a job for leaving a node, by default
	drains := map[string][]*drain{}
	var all []*drain
	for i := range outages {
		if o := &outages[i]; o.Emptied && len(o.Nodes) == 1 {
			d := &drain{outage: o}
			name := o.Nodes[0].Name()
			drains[name] = append(drains[name], d)
			all = append(all, d)
		}
	}
	if all == nil {
		return
	}
	for run := range recordedRuns(w.Jobs) {
		for _, name := range run.Nodes {
			for _, d := range drains[name] {
				if run.Start < d.outage.From {
					d.lastStart, d.lastEnd = max(d.lastStart, run.Start), max(d.lastEnd, run.End)
				}
			}
		}
	}
	for _, d := range all {
		if from := d.outage.From; d.lastEnd <= from+cleanUp && d.lastEnd >= from-cleanUp && d.lastEnd > 0 {
			d.outage.From -= (from - d.lastStart) / 2
			w.Notef("A drain is recorded only once its node is empty; " +
				"it is taken to begin halfway from the last start of a job there.")
		}
	}
}

// recordedRuns yields every stay of a job on real nodes.
func recordedRuns(jobs []model.Job) iter.Seq[model.Run] {
	return func(yield func(model.Run) bool) {
		for i := range jobs {
			j := &jobs[i]
			r := j.Recorded()
			if r == nil {
				continue
			}
			for _, run := range r.Earlier {
				if !yield(run) {
					return
				}
			}
			if j.ReallyRan() && !yield(j.LastRun()) {
				return
			}
		}
	}
}

// setTimers closes the nodes of each outage and opens them again.
func setTimers(world engine.World, outages []control.Outage) {
	for _, o := range outages {
		each := func(do func(*cluster.Node)) func() {
			return func() {
				for _, n := range o.Nodes {
					do(n)
				}
				world.Reschedule()
			}
		}
		if o.To > max(o.From, world.Now()) {
			world.At(o.From, engine.Incidental, each(world.Cordon))
			world.At(o.To, engine.WhileJobsWait, each(world.Uncordon))
		}
	}
}
