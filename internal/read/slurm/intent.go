package slurm

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// intent is what a job was stated to wait for, beside room.
type intent struct {
	dependency string // as sbatch takes it and scontrol shows it; empty or of that form
	tasks      string // the numbers of all its array's tasks, if they are known
	throttle   int
	// live is set if it is from the queue's listing, which shows changes since the submission.
	live bool
	// These say that it was submitted with --begin or --hold, and that one of those was its last reason to wait.
	beginOption, holdOption, heldOrDelayed bool
}

// or fills the gaps from another source.
func (i intent) or(other intent) intent {
	i.dependency, i.tasks = cmp.Or(i.dependency, other.dependency), cmp.Or(i.tasks, other.tasks)
	if !i.live && (other.live || i.throttle == 0) {
		i.throttle, i.live = other.throttle, other.live
	}
	i.beginOption, i.holdOption = i.beginOption || other.beginOption, i.holdOption || other.holdOption
	i.heldOrDelayed = i.heldOrDelayed || other.heldOrDelayed
	return i
}

var (
	dependencyForm = regexp.MustCompile(`^(?:(?:after[a-z]*|singleton|\(\w+\)|[\d_*+:,?])+)$`)
	tasksForm      = regexp.MustCompile(`^[\d,:-]+$`)
)

// intentOf reads a SubmitLine. Options in the job's script do not show there.
func intentOf(submitLine string) (i intent) {
	// A long option may be shortened to any prefix that no other has.
	is := func(name, option string) bool { return len(name) >= 3 && strings.HasPrefix(option, name) }
	for name, value := range submitOptions(submitLine) {
		switch {
		case is(name, "dependency"):
			i.dependency = dependencyOf(value)
		case is(name, "array"):
			tasks, throttle := splitThrottle(value)
			if tasksForm.MatchString(tasks) {
				i.tasks, i.throttle = strings.Clone(tasks), throttle
			}
		case is(name, "begin"):
			i.beginOption = true
		case name == "hold":
			i.holdOption = true
		}
	}
	return i
}

// dependencyOf returns a copy of a dependency, or "" for any other text.
func dependencyOf(text string) string {
	if !dependencyForm.MatchString(text) {
		return ""
	}
	return strings.Clone(text)
}

// splitThrottle parts 0-7%4 into 0-7 and 4.
func splitThrottle(text string) (tasks string, throttle int) {
	tasks, limit, _ := strings.Cut(text, "%")
	throttle, _ = strconv.Atoi(limit) // 0 for none
	return tasks, max(0, throttle)
}

// condition is one term of a dependency, such as afterok:12.
type condition struct {
	kind, id string
	delay    model.Time
}

// conditions parses "afterok:1:2_3,singleton" or "after:4+10(unfulfilled)?afterany:5_*".
// either is set if one condition suffices.
func conditions(dependency string) (all []condition, either bool) {
	for term := range strings.FieldsFuncSeq(dependency, func(r rune) bool { return r == ',' || r == '?' }) {
		term, _, _ = strings.Cut(term, "(")
		kind, ids, typed := strings.Cut(term, ":")
		if !typed && kind != "singleton" {
			kind, ids = "afterany", term
		}
		for id := range strings.SplitSeq(ids, ":") {
			id, minutes, _ := strings.Cut(id, "+")
			delay, _ := strconv.ParseUint(minutes, 10, 20) // 0 for none
			all = append(all, condition{kind, strings.TrimSuffix(id, "_*"), model.Time(delay) * model.Minute})
		}
	}
	return all, strings.Contains(dependency, "?")
}
