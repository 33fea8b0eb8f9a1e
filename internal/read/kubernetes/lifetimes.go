package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file works out when each node was there.

// listedTogether is how far apart two dumps may seem and yet be of one moment, such as one for each pool.
// A quiet node reports its status every five minutes.
const listedTogether = 10 * model.Minute

// findDepartures sets when each node left, if it did. No node leaves before the pods on it have ended.
func (d *dump) findDepartures() {
	byName := map[string][]*node{}
	for _, n := range d.nodes {
		n.left = cmp.Or(n.gone, n.closed)
		if n.left == 0 && n.seen > 0 && n.seen+listedTogether < d.lastListed {
			n.left = n.seen
			d.Note("A node that a later dump lacks leaves when it was last known to be there, " +
				"so its cost may be understated.")
		}
		byName[string(n.name)] = append(byName[string(n.name)], n)
	}
	for _, namesakes := range byName {
		slices.SortStableFunc(namesakes, byAge)
	}
	hosts := map[*tracked]*node{}
	for _, t := range d.work {
		if t.pod == nil {
			continue
		}
		n := hostAt(byName[t.pod.node], t.pod.start)
		if n != nil && n.left > 0 {
			hosts[t] = n
			n.left = max(n.left, t.pod.start, cmp.Or(t.pod.end, t.gone))
		}
	}
	for t, n := range hosts {
		if n.gone > 0 || n.closed == 0 && !n.listedClosed { // a cordoned node keeps its pods
			t.gone = cmp.Or(t.gone, n.left)
		}
	}
}

// hostAt returns the one of some nodes, which had the same name in turn, that had it at an instant.
func hostAt(namesakes []*node, at model.Time) (host *node) {
	for _, n := range namesakes {
		if host == nil || n.created <= at {
			host = n
		}
	}
	return host
}

// followsNodes reports whether the file shows nodes come and go. One dump does not: it has only those that stayed.
func (d *dump) followsNodes() bool {
	return d.watched || d.firstListed+listedTogether < d.lastListed
}

// beginning returns when the cluster has its first size: at the first submission, or else when the file begins.
func (d *dump) beginning() model.Time {
	if d.Dated && len(d.Jobs.Jobs) > 0 {
		return d.Jobs.Jobs[0].Submit
	}
	begin := earlier(d.since, d.firstListed)
	if begin > 0 {
		return begin
	}
	for _, n := range d.nodes {
		begin = earlier(begin, n.created)
	}
	return begin
}

// stays returns the times, from an instant on, in which some nodes of one name were there. They are in order of age.
func stays(namesakes []*node, begin model.Time) (all []model.Period) {
	for i, n := range namesakes {
		stay := model.Period{From: max(begin, n.created), To: cmp.Or(n.left, model.Never)}
		if i+1 < len(namesakes) {
			stay.To = min(stay.To, namesakes[i+1].created)
		}
		switch last := len(all) - 1; {
		case stay.To <= stay.From:
		case last >= 0 && all[last].To >= stay.From:
			all[last].To = stay.To
		default:
			all = append(all, stay)
		}
	}
	return all
}

// addStays makes a cluster's nodes come and go as they did. A node that came back is a member twice.
func (d *dump) addStays(c *model.Cluster, byName map[string][]*node) {
	begin := d.beginning()
	for i := range c.Types {
		t := &c.Types[i]
		var members []model.Member
		for _, m := range t.Members {
			for _, stay := range stays(byName[m.Name], begin) {
				m.Stay = stay
				members = append(members, m)
			}
		}
		t.Members = members
		c.FollowStays(t, begin)
	}
	if len(c.Resizes) > 0 {
		c.Dated = true
		d.Note("Nodes come and go as they did in the file, and are billed only while they are there. " +
			"Setting nodes.NAME.count gives a type one size throughout.")
	}
}
