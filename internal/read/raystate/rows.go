package raystate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// addReply takes in a reply of the dashboard's state API.
func (o object) addReply() error {
	list := o.child("data").child("result")
	rows, total := list.children("result"), value(list, "total", parse.Count)
	if !value(o, "result", parse.Bool) {
		return input.Errorf("the dashboard refused this request: %s", parse.Quote(o.text("msg"))).
			Fix("ask it again, with detail=1 and a limit of at most 10000")
	}
	if o.err != nil {
		return o.err
	}
	for _, row := range rows {
		row.record = &record{Exports: o.Exports}
		of := row.addRow(0)
		o.totals[of] = max(o.totals[of], total)
		if err := o.settle(row.err); err != nil {
			return err
		}
	}
	return nil
}

// addRow takes in a row of the state API, and returns its kind, or "" if it is of no use. at is when a recorder
// saw it, or 0.
func (o object) addRow(at model.Time) kind {
	switch {
	case o.has("task_id") && !o.has("object_id"):
		o.addTask()
		return tasks
	case o.has("actor_id"):
		o.addActor(at)
		return actors
	case o.has("placement_group_id"):
		o.addGroup(at)
		return groups
	case o.has("resources_total"):
		o.addNode()
		return nodes
	}
	o.jobs.SkipRedundant("a row that is no task, actor, placement group or node", 0)
	return ""
}

// attempt returns the one that a record is about. A faulty record changes only a copy; see keep.
func (o object) attempt(numberKey string) attempt {
	key := attemptKey{o.ownID("task_id"), value(o, numberKey, parse.Count)}
	a := known(o.attempts, key)
	a.attemptKey, a.vanished = key, 0
	return a
}

// known returns a copy of what is known under a key.
func known[K comparable, V any](all map[K]*V, key K) V { return *cmp.Or(all[key], new(V)) }

// keep stores what a record said, unless the record is faulty.
func keep[K comparable, V any](o object, all map[K]*V, key K, v V) {
	if o.err == nil {
		*entry(all, key) = v
	}
}

func (o object) addTask() {
	a := o.attempt("attempt_number")
	o.define(&a, o.typeOfTask("type"))
	for _, event := range o.children("events") {
		a.reach(event.text("state"), event.seen("created_ms", milliseconds))
	}
	a.created = cmp.Or(a.created, o.seen("creation_time_ms", milliseconds))
	a.start = cmp.Or(a.start, o.seen("start_time_ms", milliseconds))
	a.end = cmp.Or(a.end, o.seen("end_time_ms", milliseconds))
	a.failed = a.failed || o.text("state") == "FAILED"
	keep(o, o.attempts, a.attemptKey, a)
}

// define takes from the object what a task is and asks for.
func (o object) define(a *attempt, typ taskType) {
	a.typ = typ
	a.fill(o.demand())
	a.actor, a.parent = o.id("actor_id"), o.id("parent_task_id")
}

func (o object) addActor(at model.Time) {
	key := o.ownID("actor_id")
	a := known(o.actors, key)
	a.vanished = 0
	a.fill(o.demand())
	state := o.text("state")
	if state == "DEAD" && !a.alive && !a.pending && !o.binary {
		at = 0 // it may have died long before a recorder saw it
	}
	a.reach(state, at)
	keep(o, o.actors, key, a)
}

func (o object) addGroup(at model.Time) {
	key := o.ownID("placement_group_id")
	g := known(o.groups, key)
	wasThere := o.groups[key] != nil && !g.over
	g.job, g.vanished = o.id("creator_job_id"), 0
	o.readBundles(&g)

	state, stats := o.text("state"), o.child("stats")
	g.asked = cmp.Or(stats.seen("creation_request_received_ns", nanoseconds), g.asked)
	wait := stats.span("end_to_end_creation_latency_us", microseconds)
	if placed := wait > 0 || state == "CREATED"; placed && g.asked > 0 {
		// Ray counts the latency anew when it places a group again.
		g.start = earlier(g.start, min(g.asked+wait, model.MaxTime))
		o.until = max(o.until, g.start)
	}
	if state == "REMOVED" {
		g.over = true
		if wasThere {
			g.end = at
		}
	}
	keep(o, o.groups, key, g)
}

func (o object) readBundles(g *group) {
	listed := o.children("bundles")
	if len(listed) == 0 {
		return
	}
	o.fail("bundles", collect.CheckBundles(len(listed)))
	var bundles []model.Bundle
	var placed []id
	for _, item := range listed {
		b := item.bundle("unit_resources")
		if n := len(bundles); n > 0 && isLike(&bundles[n-1], &b) {
			bundles[n-1].Count++
		} else {
			bundles = append(bundles, b)
		}
		if node := item.id("node_id"); node != "" {
			placed = append(placed, node)
		}
	}
	g.request = o.jobs.Request(model.Request{Bundles: bundles, Group: true})
	if len(g.nodes) == 0 {
		g.nodes = slices.Compact(placed)
	}
}

func isLike(a, b *model.Bundle) bool {
	return reflect.DeepEqual(a.Resources, b.Resources) && reflect.DeepEqual(a.Where, b.Where)
}

func (o object) addNode() {
	n := o.node()
	n.vanished = 0
	o.size(&n, "resources_total")
	o.label(&n)
	n.head = n.head || value(o, "is_head_node", parse.Bool)
	n.start = cmp.Or(o.seen("start_time_ms", milliseconds), n.start)
	n.end = cmp.Or(o.seen("end_time_ms", milliseconds), n.end)
	n.over = n.over || o.text("state") == "DEAD"
	keep(o, o.nodes, n.id, n)
}

// node returns a copy of the one that a record is about.
func (o object) node() node {
	key := o.ownID("node_id")
	n := known(o.nodes, key)
	n.id = key
	return n
}

// size gives a node the resources under a key, if there are any.
func (o object) size(n *node, key string) {
	all := o.child(key)
	if len(all.fields) == 0 {
		return
	}
	r, _ := o.resources(key)
	o.fail(key, collect.CheckNodeGPU(r.GPU))
	if !all.has("memory") {
		r.Memory = model.Unlimited
	}
	n.resources = &r
	n.head = n.head || all.has("node:__internal_head__")
}

func (o object) label(n *node) {
	n.labels = o.texts("labels")
	maps.DeleteFunc(n.labels, func(key, _ string) bool { return isNodeID(key) })
}
