package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

const reservationColumns = "name nodename|nodenames|nodes timestart|start timeend|end flags tres"

// isReservations goes before isEvents, whose exports also have nodes and times, but neither a name nor flags.
func isReservations(titles []string) bool {
	if hasAny(titles, "name") && hasAny(titles, "timestart") && hasAny(titles, "timeend") {
		return true
	}
	ownColumn := hasAny(titles, "name", "flags", "id", "assocs", "associations", "unusedwall")
	return isEvents(titles) && ownColumn && !hasAny(titles, "state", "reason")
}

// readReservations reads `sacctmgr show reservation`, which has past ones too, as if scontrol had listed them.
func (t *siteTable) readReservations() error {
	for _, needed := range [][2]string{{"nodename", "nodes"}, {"name", "names"}, {"timeend", "ends"}} {
		if !t.Column(needed[0]).Exists() {
			return input.Errorf("the reservations' %s are not listed", needed[1]).At(t.Name(), 0).
				Fix("run sacctmgr -P show reservation start=DATE format=Name,NodeName,TimeStart,TimeEnd,Flags,TRES")
		}
	}
	for t.Next() {
		value := func(column string, read func(string) string) setting {
			return setting{t.Column(column).Title(), strings.Clone(read(column)), t.Name(), t.Line()}
		}
		t.site.reservations = append(t.site.reservations, fields{
			"reservationname": value("name", t.name), "nodes": value("nodename", t.cell),
			"starttime": value("timestart", t.cell), "endtime": value("timeend", t.cell),
			"flags": value("flags", t.cell), "tres": value("tres", t.cell),
		})
	}
	if t.Row() < 0 && t.file.Err() == nil { // a cluster may have had none
		return nil
	}
	return t.Err()
}

// ignoredReservationFlags bear on scheduling, but are not modelled.
var ignoredReservationFlags = strings.Fields("ANY_NODES MAGNETIC PURGE_COMP REPLACE REPLACE_DOWN TIME_FLOAT")

// addReservations adds the reservations to the outages, once the nodes and node sets are all known.
func (s *site) addReservations() {
	for _, r := range s.reservations {
		name, flags := r["reservationname"], strings.ToUpper(r.text("flags"))
		from, fromErr := s.instant(r.text("starttime"))
		to, toErr := s.instant(r.text("endtime"))
		s.fail(cmp.Or(r["starttime"], name), fromErr)
		s.fail(cmp.Or(r["endtime"], name), toErr)
		nodes := s.members(r["nodes"])
		s.noteReservationFlags(flags)
		slices.Sort(nodes)
		if (len(nodes) > 0 || r.text("nodes") == "ALL") && s.takesMostCPUs(r, nodes) {
			s.outages = append(s.outages, model.Outage{
				From: from, To: to, Nodes: nodes, Reservation: name.value,
				Flexible: slices.Contains(list(flags), "FLEX"),
			})
		}
	}
}

func (s *site) noteReservationFlags(flags string) {
	if containsAny(flags, "DAILY", "WEEK", "HOURLY") {
		s.Note("A reservation that repeats is applied only at the times listed.")
	}
	for _, item := range list(flags) {
		if flag, _, _ := strings.Cut(item, "="); slices.Contains(ignoredReservationFlags, flag) {
			s.ignore("the reservation flag " + flag)
		}
	}
}

// takesMostCPUs rounds a reservation of some cores to all of its nodes or to none.
func (s *site) takesMostCPUs(r fields, nodes []string) bool {
	reserved, err := parseTRES(r.text("tres"))
	s.fail(r["tres"], err)
	all := 0
	for _, name := range nodes {
		if n := s.nodes[name]; n != nil {
			all += n.cpus
		}
	}
	// scontrol names the cores unless it reserves whole nodes, whose size a what-if may have changed.
	wholeNodes := r.text("nodecnt") != "" && r.text("coreids") == ""
	switch {
	case wholeNodes || reserved.cpus == 0 || reserved.cpus >= all:
		return true
	case 2*reserved.cpus > all:
		s.Note("A reservation of more than half of its nodes' cores is taken to hold the nodes whole.")
		return true
	}
	s.Note("A reservation of at most half of its nodes' cores is left out, and its jobs compete with the rest.")
	return false
}
