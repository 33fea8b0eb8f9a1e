package raystate

import (
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// recordingVersion is the newest version of a recording that can be read.
const recordingVersion = 1

func (o object) checkHeader() error {
	switch version := value(o, "version", parse.Count); {
	case o.text("rehearse") != "ray-history":
		return input.Errorf("this is not a history of Ray, but %s", parse.Quote(o.text("rehearse"))).
			Fix("keep it in a file of its own")
	case version < 1:
		return input.Errorf("the history has no version").Fix("restore its first line, or record it again")
	case version > recordingVersion:
		return input.Errorf("the history is of version %d, and this Rehearse reads up to %d",
			version, recordingVersion).Fix("upgrade Rehearse")
	}
	return nil
}

// addRecordedLine takes in a line of `rehearse record ray`.
func (o object) addRecordedLine() {
	switch typ := o.text("type"); typ {
	case "ADDED", "MODIFIED":
		o.child("object").addRow(o.seen("time", seconds))
	case "DELETED":
		o.child("object").addDeletion(kind(o.text("kind")), o.seen("time", seconds))
	case "COUNT":
		of := kind(o.text("kind"))
		o.totals[of] = max(o.totals[of], value(o.child("object"), "total", parse.Count))
	case "GAP": // in which nothing says that the cluster still ran
		from := o.instant("from", seconds)
		o.gaps = append(o.gaps, model.Period{From: from, To: max(from, o.instant("time", seconds))})
	case "MARK":
		o.opened = earlier(o.opened, o.seen("time", seconds))
	default:
		o.fail("type", input.Unknown("type of line", typ,
			[]string{"ADDED", "MODIFIED", "DELETED", "COUNT", "GAP", "MARK"}))
	}
}

// addDeletion takes in that Ray forgot something before it was seen to end.
func (o object) addDeletion(of kind, at model.Time) {
	task := attemptKey{o.id("task_id"), value(o, "attempt_number", parse.Count)}
	actor, group, node := o.id("actor_id"), o.id("placement_group_id"), o.id("node_id")
	switch {
	case of == tasks && o.attempts[task] != nil:
		o.attempts[task].vanished = at
	case of == actors && o.actors[actor] != nil:
		o.actors[actor].vanished = at
	case of == groups && o.groups[group] != nil:
		o.groups[group].vanished = at
	case of == nodes && o.nodes[node] != nil:
		o.nodes[node].vanished = at
	}
}
