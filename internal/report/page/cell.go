package page

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// figure is the number that a cell or a bar shows, for sorting and for CSV.
type figure struct {
	Value float64 `json:"value"`
	// Unit is "s", "%", "pt", "USD", "x" or empty. A span of time is always in seconds.
	Unit string `json:"unit,omitempty"`
	// Margin is half the width of an interval, and To the upper end of a range.
	Margin float64 `json:"margin,omitempty"`
	To     float64 `json:"to,omitempty"`
	// Note is the rest of the text.
	Note string `json:"note,omitempty"`
}

const amountPattern = `([-+]?)(\$?)((?:0|[1-9]\d*(?:,\d{3})*)(?:\.\d+)?(?:e[-+]\d+)?)(%|x\b| (?:s|min|h|d|pt)\b)?`

var (
	amountForm = regexp.MustCompile(amountPattern)
	// The groups are what comes before, the amount, a joining word, a second amount, and what comes after.
	figureForm = func() *regexp.Regexp {
		amount := regexp.MustCompile(`\((\?:)?`).ReplaceAllString(amountPattern, "(?:")
		return regexp.MustCompile(`^([~<]|estimated )?(` + amount + `)(?: (±|to) (` + amount + `))?( .*)?$`)
	}()
	secondsIn = map[string]float64{"s": 1, "min": 60, "h": 3600, "d": 86400}
)

// readAmount takes text that matches amountPattern.
func readAmount(text string) (value float64, unit string) {
	m := amountForm.FindStringSubmatch(text)
	sign, dollar, digits := m[1], m[2], strings.ReplaceAll(m[3], ",", "")
	value, _ = strconv.ParseFloat(sign+digits, 64) // too large a number is infinite
	unit = strings.TrimSpace(m[4])
	switch {
	case dollar != "":
		return value, "USD"
	case secondsIn[unit] > 0:
		return value * secondsIn[unit], "s"
	}
	return value, unit
}

// readFigure returns nil unless the text begins with a number, such as "1.5 h ± 20 min" or "~+3.2%".
// exact is the number before it was rounded, in the terms of Table.Exact, or NaN.
func readFigure(text string, exact float64) *figure {
	m := figureForm.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	before, first, joiner, second, after := m[1], m[2], m[3], m[4], m[5]
	f := &figure{}
	f.Value, f.Unit = readAmount(first)
	switch joiner {
	case "±":
		f.Margin, _ = readAmount(second)
	case "to":
		f.To, _ = readAmount(second)
	}
	if !math.IsNaN(exact) {
		f.Value, before = f.scaled(exact), strings.TrimPrefix(before, "<")
	}
	f.Note = strings.TrimSpace(before + after)
	if math.IsInf(math.Abs(f.Value)+math.Abs(f.Margin)+math.Abs(f.To), 0) {
		return nil
	}
	return f
}

// scaled turns a share into percent, if that is the figure's unit.
func (f *figure) scaled(x float64) float64 {
	if f.Unit == "%" || f.Unit == "pt" {
		return 100 * x
	}
	return x
}

// figure returns nil for a name, and for other text that is no number.
func (t *Table) figure(row, column int) *figure {
	if column < t.Names {
		return nil
	}
	exact := math.NaN()
	if row < len(t.Exact) && column < len(t.Exact[row]) {
		exact = t.Exact[row][column]
	}
	return readFigure(t.Rows[row][column], exact)
}

// figure is that of the bar's text. The bar's length gives more digits if it is of the same number.
func (b Bar) figure() *figure {
	f := readFigure(b.Text, math.NaN())
	if f == nil || b.Value == 0 {
		return f
	}
	const rounding = 0.05
	if exact := f.scaled(b.Value); math.Abs(exact-f.Value) <= rounding*(1+math.Abs(f.Value)) {
		f.Value, f.Margin = exact, f.scaled(b.Margin)
	}
	return f
}
