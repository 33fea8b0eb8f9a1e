package raystate

import "cmp"

// taskStates names those numbers of Ray's TaskStatus that bear on a replay.
var taskStates = map[string]string{
	"1": "PENDING_ARGS_AVAIL", "2": "PENDING_NODE_ASSIGNMENT", "8": "RUNNING", "11": "FINISHED", "12": "FAILED",
}

// addExportEvent takes in a line of a file under export_events. A task's lines each have some of its states.
func (o object) addExportEvent() {
	o.binary = true
	data := o.child("event_data")
	switch o.text("source_type") {
	case "EXPORT_TASK":
		data.addTaskEvent()
	case "EXPORT_ACTOR":
		data.addActor(o.seen("timestamp", seconds))
	case "EXPORT_NODE":
		data.addNode()
	}
}

func (o object) addTaskEvent() {
	a := o.attempt("attempt_number")
	if info := o.child("task_info"); len(info.fields) > 0 {
		info.define(&a, info.typeOfTask("type"))
	}
	updates := o.child("state_updates")
	a.fill(demand{job: o.id("job_id"), node: updates.id("node_id")})
	times := updates.child("state_ts_ns")
	for _, number := range times.keys() {
		a.reach(taskStates[number], times.seen(number, nanoseconds))
	}
	if a.typ != "" || a.staged { // else it is only profiling
		keep(o, o.attempts, a.attemptKey, a)
	}
}

// addHTTPEvent takes in an event that Ray's aggregator posted. One says what a thing is, and others what became of it.
func (o object) addHTTPEvent() {
	o.binary = true
	body := func(key string) object { return o.child(key).snakeCased() }
	switch o.text("event_type") {
	case "TASK_DEFINITION_EVENT":
		task := body("task_definition_event")
		task.addTaskDefinition(task.typeOfTask("task_type"))
	case "ACTOR_TASK_DEFINITION_EVENT":
		body("actor_task_definition_event").addTaskDefinition(methodCall)
	case "TASK_LIFECYCLE_EVENT":
		body("task_lifecycle_event").addTaskTransitions()
	case "ACTOR_DEFINITION_EVENT":
		body("actor_definition_event").addActor(0)
	case "ACTOR_LIFECYCLE_EVENT":
		body("actor_lifecycle_event").addActorTransitions()
	case "NODE_DEFINITION_EVENT":
		body("node_definition_event").addNodeDefinition()
	case "NODE_LIFECYCLE_EVENT":
		body("node_lifecycle_event").addNodeTransitions()
	}
}

func (o object) addTaskDefinition(typ taskType) {
	a := o.attempt("task_attempt")
	o.define(&a, typ)
	keep(o, o.attempts, a.attemptKey, a)
}

func (o object) addTaskTransitions() {
	a := o.attempt("task_attempt")
	a.fill(demand{job: o.id("job_id"), node: o.id("node_id")})
	for _, step := range o.children("state_transitions") {
		a.reach(step.text("state"), step.seen("timestamp", seconds))
	}
	keep(o, o.attempts, a.attemptKey, a)
}

func (o object) addActorTransitions() {
	key := o.ownID("actor_id")
	a := known(o.actors, key)
	for _, step := range o.children("state_transitions") {
		a.node = cmp.Or(a.node, step.snakeCased().id("node_id"))
		a.reach(step.text("state"), step.seen("timestamp", seconds))
	}
	keep(o, o.actors, key, a)
}

func (o object) addNodeDefinition() {
	n := o.node()
	o.label(&n)
	n.instanceType = o.text("instance_type_name")
	n.start = earlier(n.start, o.seen("start_timestamp", seconds))
	keep(o, o.nodes, n.id, n)
}

func (o object) addNodeTransitions() {
	n := o.node()
	for _, step := range o.children("state_transitions") {
		at := step.seen("timestamp", seconds)
		if step.text("state") == "DEAD" {
			n.over, n.end = true, at
			continue
		}
		n.start = earlier(n.start, at)
		step.size(&n, "resources")
	}
	keep(o, o.nodes, n.id, n)
}
