package kubernetes

import (
	"cmp"
	"strconv"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// This file follows an object from one of its states to the next.

// identity is what an object keeps throughout its life.
type identity struct {
	kind, namespace, name text
	instance              text // its uid, or else its creation time
}

func (id identity) String() string { return string(id.namespace + "/" + id.name) }

func (o *object) identity() identity {
	m := &o.Metadata
	return identity{o.kind(), m.namespace(), m.Name, cmp.Or(m.UID, m.CreationTimestamp)}
}

// tracked is what is remembered of an object. A time of 0 is unknown, or has not come.
type tracked struct {
	identity
	uid     text
	version uint64 // the resourceVersion of its latest state, or 0
	ended   bool
	// stopped is when its deletion was first asked for, and gone is when that was done.
	stopped, gone model.Time

	// At most one of these is set.
	pod    *pod
	parent *parent
	node   *node
}

// sighting is how a state came to be in the file. It is zero for one in a dump.
type sighting struct {
	event, deleted bool
	at             model.Time // 0 in kubectl's own streams
}

// state is one state of an object, while it is being read.
type state struct {
	*tracked
	object *object
	// at is when it was seen, or else the last time that is known to have passed by then.
	at model.Time
	// first is set if no other state came before it in the file, and latest if none of those is newer.
	first, latest bool
}

func (d *dump) track(o *object, seen sighting) state {
	id := o.identity()
	s := state{tracked: d.known[id], object: o, at: d.timeOf(o, seen)}
	switch {
	case s.tracked == nil || id.name == "":
		s.tracked, s.first = &tracked{identity: id, uid: o.Metadata.UID}, true
		d.known[id] = s.tracked
	case d.listing != nil:
		d.SkipRedundant("repeated object", 0)
	default:
		d.watched = true
	}
	version, _ := strconv.ParseUint(string(o.Metadata.ResourceVersion), 10, 64) // 0 if it is absent
	s.latest = o.ended() || !s.ended
	if version > 0 && s.version > 0 && version != s.version {
		s.latest = version > s.version
	}
	if s.latest {
		s.version, s.ended = version, o.ended()
	}
	d.trackDeletion(s, seen)
	return s
}

func (d *dump) trackDeletion(s state, seen sighting) {
	m := &s.object.Metadata
	due := d.time(m.DeletionTimestamp) // the end of the grace period
	var asked model.Time
	if due > 0 {
		grace := value(d, cmp.Or(m.DeletionGracePeriodSeconds, "0"), parse.Count)
		asked = max(1, due-model.Time(min(grace, maxGrace))*model.Second)
	}
	switch {
	case seen.deleted && seen.at > 0:
		s.gone = seen.at
	case due > 0 && (s.latest || s.gone == 0):
		s.gone = due
	case seen.deleted && s.gone == 0:
		s.gone = max(1, s.at)
		if !s.ended {
			d.Note("kubectl's streams do not say when an object was deleted, so it goes at the last time " +
				"that its stream had shown. `rehearse record kubernetes` keeps the real times.")
		}
	}
	s.stopped = earlier(s.stopped, cmp.Or(asked, s.gone))
}

// maxGrace bounds a grace period, in seconds, so that it cannot overflow.
const maxGrace = 1 << 30

// earlier returns the earlier of two times, of which either may be 0 for none.
func earlier(a, b model.Time) model.Time { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// lastStamp returns the latest time that an object mentions as past, or 0.
func (o *object) lastStamp() model.Time {
	last := max(stampOrZero(o.Metadata.CreationTimestamp), stampOrZero(o.Status.CompletionTime))
	for _, c := range o.Status.Conditions {
		last = max(last, stampOrZero(c.LastTransitionTime), stampOrZero(c.LastHeartbeatTime))
	}
	for _, c := range o.Status.ContainerStatuses {
		last = max(last, stampOrZero(c.State.Terminated.FinishedAt))
	}
	return last
}

// stampOrZero reads a timestamp that is only a hint, and so is no reason to refuse a file.
func stampOrZero(stamp text) model.Time {
	if stamp == "" {
		return 0
	}
	at, err := parse.Calendar{}.Date(string(stamp))
	if err != nil {
		return 0
	}
	return at
}
