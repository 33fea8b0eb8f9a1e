package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Raw returns a cell of the current row, or "" if the column is absent. It is
// part of a large string; use Text for what is kept.
func (t *Table) Raw(c Column) string {
	if c.index < 0 {
		return ""
	}
	return t.cells[c.index]
}

// Text returns a copy of a cell, with accents in their composed form.
func (t *Table) Text(c Column) string { return strings.Clone(norm.NFC.String(t.Raw(c))) }

// Blank reports whether a cell is absent, empty or a usual word for no value.
func (t *Table) Blank(c Column) bool {
	return c.index < 0 || isBlank(t.cells[c.index])
}

func isBlank(cell string) bool {
	switch cell {
	case "", "-", "NA", "N/A", "n/a", "null", "NULL", "None", "none", "NaT":
		return true
	}
	return false
}

// Value reads a numeric cell with a function such as parse.Count, allowing for
// the file's way of writing numbers.
func Value[T any](t *Table, c Column, read func(string) (T, error)) T {
	cell := t.Raw(c)
	if t.pointIsDecimal() {
		if v, err := read(cell); err == nil {
			return v
		}
	}
	var v T
	plain, err := t.plainNumber(cell)
	if err == nil {
		v, err = read(plain)
	}
	t.Fail(c, err)
	return v
}

func (t *Table) pointIsDecimal() bool { return t.decimal == 0 || t.decimal == '.' }

// Optional is Value, but gives fallback for a blank cell.
func Optional[T any](t *Table, c Column, read func(string) (T, error), fallback T) T {
	if t.Blank(c) {
		return fallback
	}
	return Value(t, c, read)
}

// Span reads a finite length of time.
func (t *Table) Span(c Column) model.Time {
	return t.span(c, parse.FiniteSpan)
}

// Duration reads a length of time that may be "never".
func (t *Table) Duration(c Column) model.Time {
	return t.span(c, parse.Span)
}

func (t *Table) span(c Column, read func(string) (model.Time, error)) model.Time {
	if c.unit == "" {
		return Value(t, c, read)
	}
	c.applied = true
	return Value(t, c, func(s string) (model.Time, error) {
		if _, err := parse.Signed(s); err != nil {
			return read(s)
		}
		unit := parse.TimeUnit(c.unit)
		if unit == 0 {
			return 0, input.Errorf("%q is not a unit of time", c.unit).Fix("write s, min or h in the column's name")
		}
		return parse.SpanIn(s, unit)
	})
}

// Instant reads a date, or a time from zero. A table must keep to one kind.
// Under a title such as "submit (date)", numbers are dates too.
func (t *Table) Instant(c Column) model.Time {
	at, dated, err := t.calendar.Instant(t.Raw(c))
	switch {
	case dated && (c.unit == "" || strings.Trim(t.Raw(c), "0123456789") != ""): // a unit speaks for bare digits
		t.Fail(c, err)
	case strings.EqualFold(c.unit, "date"):
		at, dated = Value(t, c, t.calendar.NumericDate), true
		c.applied = true
	case err != nil || c.unit != "" || !t.pointIsDecimal():
		at, dated = t.Span(c), false
	}
	if !dated && c.unit == "" && t.OK() {
		t.dateCheck.See(t.Raw(c), at)
	}
	switch {
	case !t.OK():
	case dated && t.undated > 0:
		t.Fail(c, input.Errorf("this is a date, but line %d has a bare time", t.undated).Fix("use one kind throughout"))
	case !dated && t.dated > 0:
		t.Fail(c, input.Errorf("%s is not a date, as line %d has", parse.Quote(t.Raw(c)), t.dated).
			Fix("use one kind throughout"))
	case dated && t.dated == 0:
		t.dated = t.line
	case !dated && t.undated == 0:
		t.undated = t.line
	}
	return at
}

// Between returns the time from a job's start to its end, which is in a column.
func (t *Table) Between(start model.Time, end Column) model.Time {
	span := t.Instant(end) - start
	if span < 0 {
		t.Fail(end, input.Errorf("the job ends %v before it starts", -span))
	}
	return span
}

// Bytes reads a size, or 0 from a blank cell. A bare number counts the unit in
// the column's title, or else the given one.
func (t *Table) Bytes(c Column, bare model.Bytes) model.Bytes {
	if c.unit != "" {
		c.applied = true
		var err error
		bare, err = parse.Bytes("1" + strings.TrimSuffix(c.unit, "ytes"))
		if err != nil {
			t.Fail(c, input.Errorf("%q is not a unit of memory", c.unit).Fix("write MiB or GiB in the column's name"))
		}
	}
	return Optional(t, c, func(s string) (model.Bytes, error) { return parse.BytesIn(s, bare) }, 0)
}

// noteUnits names the titles whose brackets, as in "cpus (milli)", had no effect.
func (t *Table) noteUnits() {
	for _, name := range slices.Sorted(maps.Keys(t.known)) {
		c := t.known[name]
		if c.unit != "" && !c.applied && c.unit != cmp.Or(t.calendar.Zone, time.UTC).String() {
			t.Note("The %s in the title %s was not applied to the values under it.",
				parse.Quote(c.unit), parse.Quote(c.title))
		}
	}
}

// Cached returns a function that gives what build would for the current row, which build must
// read only in the given columns. A long table repeats a few requests and owners, which need
// not be parsed again.
func Cached[T any](t *Table, build func() T, columns ...Column) func() T {
	const maxKept = 1 << 16
	columns = slices.DeleteFunc(columns, func(c Column) bool { return !c.Exists() })
	made := map[string]T{}
	var buffer []byte
	return func() T {
		key := buffer[:0]
		for _, c := range columns {
			for _, b := range []byte(t.cells[c.index]) { //nolint:staticcheck // faster than a call to copy a few bytes
				key = append(key, b)
			}
			key = append(key, '\r') // no cell holds a CR
		}
		buffer = key
		v, ok := made[string(key)]
		if !ok {
			if len(made) == maxKept {
				clear(made)
			}
			v = build()
			if t.OK() {
				made[string(key)] = v
			}
		}
		return v
	}
}
