// Package report writes results as terminal tables, JSON and an HTML page.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rehearse/rehearse/internal/base/plural"
)

// JSON writes one document, indented.
func JSON(w io.Writer, document any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(document)
}

// Plain makes a user's text safe for a terminal, by spelling out control and
// direction characters.
func Plain(s string) string {
	unsafe := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(s, unsafe) {
		return strings.ToValidUTF8(s, "?")
	}
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Duration writes seconds to about three digits, in the unit that suits them.
func Duration(seconds float64) string {
	u := timeUnitFor(seconds)
	return Number(seconds/u.seconds) + " " + u.name
}

type timeUnit struct {
	name    string
	seconds float64
}

func timeUnitFor(seconds float64) timeUnit {
	switch size := math.Abs(seconds); {
	case size >= 3*86400:
		return timeUnit{"d", 86400}
	case size >= 2*3600:
		return timeUnit{"h", 3600}
	case size >= 120:
		return timeUnit{"min", 60}
	}
	return timeUnit{"s", 1}
}

// Number writes about three digits, and all the digits of a larger number.
func Number(x float64) string {
	size := math.Abs(x)
	switch {
	case x == math.Trunc(x) || size >= 99.95:
		return Count(int(math.Round(x)))
	case size >= 9.995:
		return strconv.FormatFloat(x, 'f', 1, 64)
	case size >= 0.1:
		return strconv.FormatFloat(x, 'f', 2, 64)
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}

// Count writes a whole number with its thousands separated.
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Percent writes a share from 0 to 1.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Money writes dollars, with cents below a thousand.
func Money(dollars float64) string {
	switch {
	case dollars < 0:
		return "-" + Money(-dollars)
	case dollars >= 1000:
		return "$" + Count(int(math.Round(dollars)))
	}
	return fmt.Sprintf("$%.2f", dollars)
}

// Counted writes a count with its noun, which is given in the singular.
func Counted(n int, noun string) string { return Count(n) + " " + plural.Noun(n, noun) }

// instant writes a time on the workload's axis.
func instant(seconds float64, dated bool) string {
	if dated {
		return time.Unix(int64(seconds), 0).UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return Number(seconds) + " s"
}

// someOf lists a few names, and counts the rest.
func someOf(names []string, separator string) string {
	const most = 3
	if len(names) <= most+1 {
		return strings.Join(names, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], separator), len(names)-most)
}
