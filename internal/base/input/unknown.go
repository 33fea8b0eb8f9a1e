package input

import (
	"fmt"
	"slices"
	"strings"
)

// Unknown reports a name that is not among the known ones. It suggests the nearest
// if one is near, and lists the choices. what is the kind of name, such as "policy".
func Unknown(what, name string, known []string) *Error {
	const fewChoices = 24
	e := Errorf("unknown %s %q", what, name)
	nearest, isNear := Nearest(name, known)
	switch {
	case len(known) == 0:
		return e
	case len(known) <= fewChoices && isNear:
		return e.Fix("did you mean %q? Known: %s", nearest, strings.Join(known, ", "))
	case len(known) <= fewChoices:
		return e.Fix("use one of %s", strings.Join(known, ", "))
	case isNear:
		return e.Fix("did you mean %q?", nearest)
	}
	return e.Fix("use one of %s", summarise(name, known))
}

// summarise shortens a long list of choices. Of dotted keys it gives those in the
// name's own section or, if there are none, the sections.
func summarise(name string, known []string) string {
	const maxListed = 60
	own, _, _ := strings.Cut(name, ".")
	var inOwn, sections []string
	for _, k := range known {
		section, _, dotted := strings.Cut(k, ".")
		if dotted && section == own {
			inOwn = append(inOwn, k)
		}
		if dotted {
			section += ".*"
		}
		sections = append(sections, section)
	}
	choices := inOwn
	if choices == nil {
		choices = slices.Compact(slices.Sorted(slices.Values(sections)))
	}
	if len(choices) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(choices[:maxListed], ", "), len(choices)-maxListed)
	}
	return strings.Join(choices, ", ")
}

// Nearest returns the known name that is the fewest edits from name, ignoring case,
// and the earliest on a tie. It reports false if none is near enough to be what was meant.
func Nearest(name string, known []string) (nearest string, found bool) {
	const longestCompared = 200 // bounds the quadratic distance on junk
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	least := 0
	for _, k := range known {
		edits, isNear := distance(name, strings.ToLower(k))
		if isNear && (!found || edits < least) {
			nearest, least = k, edits
			found = true
		}
	}
	return nearest, found
}

// distance counts the edits from a typed name to a known one. They are near if one
// starts the other, or at most a third of the letters differ, leaving aside the sections
// that they share. A name that ends a dotted key, as "rows" does, is one edit from it.
func distance(typed, known string) (edits int, isNear bool) {
	if strings.HasSuffix(known, "."+typed) {
		return 1, true
	}
	for {
		section, rest, dotted := strings.Cut(typed, ".")
		if !dotted || !strings.HasPrefix(known, section+".") {
			break
		}
		typed, known = rest, known[len(section)+1:]
	}
	edits = editDistance(typed, known)
	startsAlike := typed != "" && strings.HasPrefix(known, typed) || len(known) > 2 && strings.HasPrefix(typed, known)
	return edits, startsAlike || edits <= (max(len(typed), len(known))+2)/3 && 2*edits <= len(typed)
}

// editDistance counts the letters to add, drop, change or swap with a neighbour.
func editDistance(a, b string) int {
	twoAbove, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoAbove, above, row = above, row, twoAbove
		row[0] = i + 1
		for j := range len(b) {
			changed := above[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, row[j]+1, above[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoAbove[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
