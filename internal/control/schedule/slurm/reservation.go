package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// reservation is nodes that an administrator keeps for some jobs, or for none.
type reservation struct {
	control.Outage
	set nodeSet
}

// expectReservations asks for a pass when each of them begins and ends.
func (s *Scheduler) expectReservations(all []control.Outage) {
	slices.SortStableFunc(all, func(a, b control.Outage) int { return cmp.Compare(a.From, b.From) })
	for _, r := range all {
		s.reservations = append(s.reservations, &reservation{Outage: r})
		for _, at := range []model.Time{r.From, r.To} {
			if at > s.timers.Now() {
				s.timers.At(at, engine.WhileJobsWait, s.disturb)
			}
		}
	}
}

// inReservation reports whether the job has a reservation to run in. Once that
// is over, the job takes its chances with the rest.
func (w *waiter) inReservation(now model.Time) bool {
	return w.reservation != nil && now < w.reservation.To
}

// confined reports whether the job may run nowhere but in its reservation.
func (w *waiter) confined(now model.Time) bool {
	return w.inReservation(now) && !w.reservation.Flexible
}

// addReserved adds to a set the nodes of a job's own reservation. Until that begins, they
// may be another's.
func (s *Scheduler) addReserved(nodes nodeSet, own *reservation, now model.Time) {
	copy(s.usable, own.set)
	if now < own.From {
		s.avoidReservations(s.usable, now, own.From)
	}
	nodes.addAll(s.usable)
}

// avoidReservations takes from a set the nodes that are reserved at some time
// in a span, and returns the name of one such reservation.
func (s *Scheduler) avoidReservations(nodes nodeSet, from, to model.Time) (name string) {
	for _, r := range s.reservations {
		if r.From < to && r.To > from {
			nodes.removeAll(r.set)
			name = r.Reservation
		}
	}
	return name
}

// reservationOf returns the first reservation of a name that is not yet over.
func (s *Scheduler) reservationOf(name string, now model.Time) *reservation {
	for _, r := range s.reservations {
		if r.Reservation == name && r.To > now {
			return r
		}
	}
	return nil
}
