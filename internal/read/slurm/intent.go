package slurm

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// intent is what a job was stated to wait for, beside room.
type intent struct {
	dependency string // as sbatch takes it and scontrol shows it; empty or of that form
	tasks      string // the numbers of all its array's tasks, if they are known
	throttle   int
	// delayed is set if it asked to begin later or be held, and begins if its reason says so.
	delayed, begins bool
}

// or fills the gaps from another source.
func (i intent) or(other intent) intent {
	return intent{
		cmp.Or(i.dependency, other.dependency), cmp.Or(i.tasks, other.tasks), cmp.Or(i.throttle, other.throttle),
		i.delayed || other.delayed, i.begins || other.begins,
	}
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
		case is(name, "begin") || name == "hold":
			i.delayed = true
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
type condition struct{ kind, id string }

// conditions parses "afterok:1:2_3,singleton" or "after:4+10(unfulfilled)?afterany:5_*". It
// leaves out the minutes after a plus. either is set if one condition suffices.
func conditions(dependency string) (all []condition, either bool) {
	for term := range strings.FieldsFuncSeq(dependency, func(r rune) bool { return r == ',' || r == '?' }) {
		term, _, _ = strings.Cut(term, "(")
		kind, ids, typed := strings.Cut(term, ":")
		if !typed && kind != "singleton" {
			kind, ids = "afterany", term
		}
		for id := range strings.SplitSeq(ids, ":") {
			id, _, _ = strings.Cut(id, "+")
			all = append(all, condition{kind, strings.TrimSuffix(id, "_*")})
		}
	}
	return all, strings.Contains(dependency, "?")
}
