package raystate

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/model"
)

// id is one of Ray's ids in hexadecimal, or "" for none.
type id string

// kind is a kind of row, by its name in the state API.
type kind string

const (
	tasks  kind = "tasks"
	actors kind = "actors"
	groups kind = "placement_groups"
	nodes  kind = "nodes"
)

// taskType has the names of Ray's TaskType. It is "" until a task's definition has been seen.
type taskType string

const (
	normalTask   taskType = "NORMAL_TASK"
	creationTask taskType = "ACTOR_CREATION_TASK"
	methodCall   taskType = "ACTOR_TASK"
	driverTask   taskType = "DRIVER_TASK"
)

// life is the course of something that asks for resources. Times count from the Unix epoch, and 0 is unknown.
type life struct {
	asked, start, end model.Time
	// over is set if it has ended, whether or not end says when.
	over bool
	// vanished is when a recorder found that Ray no longer listed it.
	vanished model.Time
}

// ending returns when it ended, as far as is known, or 0.
func (l *life) ending() model.Time { return cmp.Or(l.end, l.vanished) }

// earlier returns the first of two times that is known.
func earlier(a, b model.Time) model.Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// demand is what a task or an actor asks for, and where it went.
type demand struct {
	request *model.Request // nil if unknown
	// job is the Ray job, that is, the driver, that it belongs to.
	job, group, node id
}

// fill takes what another sighting knows.
func (d *demand) fill(other demand) {
	d.request = cmp.Or(other.request, d.request)
	d.job = cmp.Or(other.job, d.job)
	d.group = cmp.Or(other.group, d.group)
	d.node = cmp.Or(other.node, d.node)
}

type attemptKey struct {
	task   id
	number int
}

// attempt is one try of a task. Its asked is when its arguments were ready.
type attempt struct {
	attemptKey
	demand
	life
	typ           taskType
	actor, parent id
	created       model.Time
	staged        bool // the file gives its states one by one, so a missing one did not happen
	failed        bool
}

// reach records a state of the task, by Ray's name for it.
func (a *attempt) reach(state string, at model.Time) {
	a.staged = true
	switch state {
	case "PENDING_ARGS_AVAIL":
		a.created = earlier(a.created, at)
	case "PENDING_NODE_ASSIGNMENT":
		a.asked = earlier(a.asked, at)
	case "RUNNING":
		a.start = earlier(a.start, at)
	case "FINISHED", "FAILED":
		a.end = max(a.end, at)
		a.failed = a.failed || state == "FAILED"
	}
}

// actorID needs no field, since the id of an actor's task is eight bytes and then the actor's.
func (a *attempt) actorID() id {
	const own, whole = 16, 48
	if a.actor == "" && len(a.task) == whole {
		return a.task[own:]
	}
	return a.actor
}

// actor has in its life the times at which it was seen to change, which its creation task may better.
type actor struct {
	demand
	life
	alive   bool // it was at some time
	pending bool // it waited for resources at some time
}

// reach records a state of the actor. at is 0 in a list, which has no times.
func (a *actor) reach(state string, at model.Time) {
	switch state {
	case "PENDING_CREATION":
		a.pending, a.asked = true, earlier(a.asked, at)
	case "ALIVE", "RESTARTING":
		a.alive, a.start = true, earlier(a.start, at)
	case "DEAD":
		a.over, a.end = true, earlier(a.end, at)
	}
}

// group is a placement group.
type group struct {
	life
	request *model.Request // nil if unknown
	job     id
	nodes   []id
}

// node has in its life when it joined and left.
type node struct {
	life
	id           id
	resources    *model.Resources // nil if unknown
	labels       map[string]string
	instanceType string
	head         bool
}

// entry returns a map's value for a key, which it makes if there is none.
func entry[K comparable, V any](all map[K]*V, key K) *V {
	if all[key] == nil {
		all[key] = new(V)
	}
	return all[key]
}
