package fault

import (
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
