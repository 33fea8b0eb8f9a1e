package table

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
)

var (
	// The number at the start of a cell, with any marks, and its unit.
	marked = regexp.MustCompile(`^(-?\d[\d.,' ]*\d)((?:[eE][-+]?\d+)? ?[A-Za-z]*)$`)
	// A number whose marks could all be between thousands.
	grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ ']\d{3})+)$`)
)

// unsure is the decimal mark of a table in which not even a point can be trusted.
const unsure = '?'

// survey looks through the first rows for what settles the decimal mark and the
// order of dates. One cell cannot: 1,234 and 01/02/2024 each have two readings.
func (t *Table) survey() {
	head := t.file.Head()
	mayHaveCommas := t.header.Separator != ',' || strings.Contains(head, `"`)
	var commas, points bool
	var cells []string
	var lists []int
	for _, name := range t.layout.Lists {
		lists = append(lists, t.Column(name).index)
	}
	for line := range strings.Lines(head) {
		cells, _ = splitQuoted(line, t.header.Separator, cells[:0])
		for i, cell := range cells {
			if t.calendar.Order == parse.EitherOrder && mayEndInYear(cell) {
				t.calendar.Order = parse.OrderOf(cell)
			}
			if mayHaveCommas && strings.ContainsAny(cell, ",.") && !slices.Contains(lists, i) {
				mark := decimalMark(cell)
				commas, points = commas || mark == ',', points || mark == '.'
			}
		}
	}
	switch {
	case commas && !points:
		t.decimal = ','
	case commas == points && t.header.Separator == ';': // which those who write 1.234 for a thousand use
		t.decimal = unsure
	case points && !commas:
		t.decimal = '.'
	}
}

// mayEndInYear is a quick test for a date such as 1/2/2024.
func mayEndInYear(cell string) bool {
	const shortest, marks = len("1/1/2024"), "/-."
	return len(cell) >= shortest && strings.ContainsAny(cell[1:3], marks) && strings.ContainsAny(cell[3:6], marks)
}

// decimalMark returns the decimal mark that a cell proves, or 0.
func decimalMark(cell string) byte {
	m := marked.FindStringSubmatch(norm.NFKC.String(cell))
	switch {
	case m == nil:
		return 0
	case grouped.MatchString(m[1]) && strings.Count(m[1], ".") > 1:
		return ','
	case grouped.MatchString(m[1]) && strings.Count(m[1], ",") > 1:
		return '.'
	case grouped.MatchString(m[1]):
		return 0
	}
	i := strings.LastIndexAny(m[1], ",.")
	if i < 0 || strings.IndexByte(m[1], m[1][i]) != i {
		return 0
	}
	return m[1][i]
}

// plainNumber rewrites a number as package parse takes it: no marks between
// thousands, a decimal point, and ASCII digits. Other text comes back as it is.
func (t *Table) plainNumber(cell string) (string, error) {
	if strings.Trim(cell, "0123456789") == "" {
		return cell, nil
	}
	cell = strings.Replace(cell, "\u2212", "-", 1) // the minus sign of Nordic spreadsheets
	m := marked.FindStringSubmatch(norm.NFKC.String(cell))
	if m == nil {
		return norm.NFKC.String(cell), nil
	}
	whole, fraction := m[1], ""
	mark := decimalMark(cell)
	if mark == 0 && strings.Count(whole, ",")+strings.Count(whole, ".") == 1 {
		mark = t.decimal
		if mark == unsure || mark == 0 && strings.Contains(whole, ",") {
			return "", input.Errorf("the mark in %s could mark decimals or thousands", parse.Quote(cell)).
				Fix("save the table with commas between cells, decimal points and nothing between thousands")
		}
	}
	if mark == 0 && t.decimal != ',' && strings.Count(whole, ".") == 1 {
		mark = '.'
	}
	if i := strings.LastIndexByte(whole, mark); i >= 0 {
		whole, fraction = whole[:i], "."+whole[i+1:]
	}
	if grouped.MatchString(whole) {
		whole = strings.NewReplacer(",", "", ".", "", " ", "", "'", "").Replace(whole)
	} else if strings.ContainsAny(whole, ",.' ") {
		return cell, nil
	}
	return whole + fraction + m[2], nil
}
