package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

type reservation struct{ fields }

func (s *site) reservationClosures() ([]model.Outage, error) {
	calendar := parse.Calendar{Zone: s.opts.TimeZone}
	var closures []model.Outage
	for _, r := range s.reservations {
		from, fromErr := instant(calendar, r.text("starttime"))
		to, toErr := instant(calendar, r.text("endtime"))
		nodes, nodesErr := s.members(r.text("nodes"))
		if err := cmp.Or(r.wrap("reservationname", cmp.Or(fromErr, toErr)), r.wrap("nodes", nodesErr)); err != nil {
			return nil, err
		}
		if flags := r.text("flags"); strings.Contains(flags, "DAILY") || strings.Contains(flags, "WEEK") || strings.Contains(flags, "HOURLY") {
			s.Note("A reservation that repeats is applied only at the times listed.")
		}
		slices.Sort(nodes)
		if len(nodes) > 0 || r.text("nodes") == "ALL" {
			closures = append(closures, model.Outage{From: from, To: to, Nodes: nodes, Reservation: r.text("reservationname")})
		}
	}
	return closures, nil
}
