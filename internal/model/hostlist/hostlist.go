// Package hostlist reads and writes lists of nodes in Slurm's notation, as in gpu[01-04,7].
package hostlist

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// longestName is Slurm's own limit on a host name, with room to spare.
const longestName = 255

// Expand expands a list such as "a1,gpu[01-04,7]-[1-2]".
func Expand(s string) ([]string, error) {
	var all []string
	for _, item := range SplitOutside(s, '[', ']') {
		names := []string{""}
		for rest := strings.TrimSpace(item); rest != ""; {
			text, inside, opens := strings.Cut(rest, "[")
			inside, after, closes := strings.Cut(inside, "]")
			if strings.ContainsAny(text, " =") {
				return nil, input.Errorf("%s is not a list of nodes", parse.Quote(item)).
					Fix("check the quotes on this line")
			}
			if opens != closes || strings.Contains(text, "]") {
				return nil, input.Errorf("the brackets in %s do not match", parse.Quote(item))
			}
			numbers := []string{""}
			if opens {
				var err error
				numbers, err = Ranges(inside, (input.MaxNodes-len(all))/len(names))
				if err != nil {
					return nil, err
				}
			}
			if len(names[0])+len(text) > longestName {
				return nil, input.Errorf("a name in %s is longer than the limit of %d bytes",
					parse.Quote(item), longestName)
			}
			product := make([]string, 0, len(names)*len(numbers))
			for _, name := range names {
				for _, number := range numbers {
					product = append(product, name+text+number)
				}
			}
			names, rest = product, after
		}
		if names[0] != "" {
			all = append(all, names...)
		}
	}
	return all, nil
}

// numberRange is one item of a list such as "01-04,7,10-20:5".
type numberRange struct {
	first, last, step uint64
	width             int
}

func (n numberRange) count() uint64 { return (n.last-n.first)/n.step + 1 }

func parseRange(item string) (numberRange, error) {
	span, stride, strided := strings.Cut(strings.TrimSpace(item), ":")
	low, high, isRange := strings.Cut(span, "-")
	if !isRange {
		high = low
	}
	if !strided {
		stride = "1"
	}
	first, firstErr := strconv.ParseUint(low, 10, 50)
	last, lastErr := strconv.ParseUint(high, 10, 50)
	step, stepErr := strconv.ParseUint(stride, 10, 50)
	if firstErr != nil || lastErr != nil || stepErr != nil || last < first || step == 0 || len(low) > 20 {
		return numberRange{}, input.Errorf("%s is not a range", parse.Quote(item)).Fix("write one such as 01-08")
	}
	return numberRange{first, last, step, len(low)}, nil
}

// Ranges expands "01-04,7,10-20:5" to at most the given count, keeping padding.
func Ranges(s string, most int) ([]string, error) {
	var all []string
	for item := range strings.SplitSeq(s, ",") {
		r, err := parseRange(item)
		if err != nil {
			return nil, err
		}
		if r.count() > uint64(max(0, most-len(all))) {
			return nil, input.Errorf("[%.40s] takes the list past the limit of %d names", s, input.MaxNodes)
		}
		for n := r.first; n <= r.last; n += r.step {
			all = append(all, fmt.Sprintf("%0*d", r.width, n))
		}
	}
	return all, nil
}

// SplitOutside splits at the commas that are not inside brackets.
func SplitOutside(s string, opening, closing byte) []string {
	var items []string
	depth, start := 0, 0
	for i := range len(s) {
		switch {
		case s[i] == opening:
			depth++
		case s[i] == closing:
			depth--
		case s[i] == ',' && depth == 0:
			items, start = append(items, s[start:i]), i+1
		}
	}
	return append(items, s[start:])
}

// Compare orders names as Slurm orders its nodes: n2 before n10.
func Compare(a, b string) int {
	digits := func(s string) string {
		n := 0
		for n < len(s) && s[n]-'0' <= 9 {
			n++
		}
		return s[:n]
	}
	for a != "" && b != "" {
		x, y := digits(a), digits(b)
		if x == "" || y == "" {
			x, y = a[:1], b[:1]
		} else if len(x) != len(y) && x[0] != '0' && y[0] != '0' {
			return len(x) - len(y)
		}
		if x != y {
			return strings.Compare(x, y)
		}
		a, b = a[len(x):], b[len(y):]
	}
	return len(a) - len(b)
}
