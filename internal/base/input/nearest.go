package input

import "strings"

// Unknown reports a name that is not among the known ones and suggests the
// nearest. what is the kind of name, such as "policy".
func Unknown(what, name string, known []string) *Error {
	const maxListed = 24
	e := Errorf("unknown %s %q", what, name)
	switch {
	case len(known) == 0:
		return e
	case len(known) > maxListed:
		return e.Fix("did you mean %q?", Nearest(name, known))
	}
	return e.Fix("did you mean %q? Known: %s", Nearest(name, known), strings.Join(known, ", "))
}

// Nearest returns the known name that is the fewest edits from name, ignoring
// case, and the earliest on a tie. A name that ends a dotted key, as "rows"
// ends "workload.rows", counts as one edit from it.
func Nearest(name string, known []string) string {
	const longestCompared = 200 // bounds the quadratic distance on junk
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	best, least := "", -1
	for _, k := range known {
		lower := strings.ToLower(k)
		d := editDistance(name, lower)
		if strings.HasSuffix(lower, "."+name) {
			d = 1
		}
		if least < 0 || d < least {
			best, least = k, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			swap := diagonal
			if a[i] != b[j] {
				swap++
			}
			diagonal = row[j+1]
			row[j+1] = min(swap, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
