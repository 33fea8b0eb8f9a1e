// Package plural makes a noun agree with its count.
package plural

import (
	"strconv"
	"strings"
)

// Of writes a count and its noun, which is given in the singular: "1 job", "2 retries".
func Of(count int, noun string) string { return strconv.Itoa(count) + " " + Noun(count, noun) }

// Noun is Of without the count. It knows only the regular plurals.
func Noun(count int, noun string) string {
	stem, endsInY := strings.CutSuffix(noun, "y")
	switch {
	case count == 1:
		return noun
	case endsInY && strings.TrimRight(stem, "aeiou") == stem:
		return stem + "ies"
	}
	return noun + "s"
}
