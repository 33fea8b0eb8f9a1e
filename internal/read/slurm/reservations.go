package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// reservationOutages returns the reservations, once the nodes and node sets are all known.
func (s *site) reservationOutages() ([]model.Outage, error) {
	calendar := parse.Calendar{Zone: s.opts.TimeZone}
	var outages []model.Outage
	for _, r := range s.reservations {
		from, fromErr := instant(calendar, r.text("starttime"))
		to, toErr := instant(calendar, r.text("endtime"))
		nodes, nodesErr := s.members(r.text("nodes"))
		if err := cmp.Or(r.wrap("reservationname", cmp.Or(fromErr, toErr)), r.wrap("nodes", nodesErr)); err != nil {
			return nil, err
		}
		if containsAny(r.text("flags"), "DAILY", "WEEK", "HOURLY") {
			s.Note("A reservation that repeats is applied only at the times listed.")
		}
		slices.Sort(nodes)
		if len(nodes) > 0 || r.text("nodes") == "ALL" {
			name := r.text("reservationname")
			outages = append(outages, model.Outage{From: from, To: to, Nodes: nodes, Reservation: name})
		}
	}
	return outages, nil
}
