package parse

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// compactDate is a date with nothing between its fields, as in 20240304 or 20240304T103000Z.
var compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[-_T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?(\D.*)?)?$`)

// isCompact reports whether s is a compactDate that cannot be a number of seconds.
func isCompact(s string) bool {
	const shortest = len("202403041030")
	return len(s) >= shortest && (s[:2] == "19" || s[:2] == "20") && !strings.ContainsAny(s[:shortest], ".,") &&
		compactDate.MatchString(s) && !strings.ContainsAny(s, "smhdw")
}

// withSeparators rewrites a compactDate in the extended form of ISO 8601.
func withSeparators(s string) string {
	m := compactDate.FindStringSubmatch(s)
	if m == nil {
		return s
	}
	clock := cmp.Or(m[4], "00") + ":" + cmp.Or(m[5], "00") + ":" + cmp.Or(m[6], "00")
	return m[1] + "-" + m[2] + "-" + m[3] + "T" + clock + m[7]
}

// NumericDate is Date for a place that is declared to hold dates, where a number is
// either a compact date or a spreadsheet's count of days, such as 45355.375.
func (c Calendar) NumericDate(s string) (model.Time, error) {
	const unixEpoch, lastDay = 25569, 99_999 // as spreadsheets count
	if days, err := Number(s); err == nil && days >= unixEpoch && days <= lastDay {
		seconds := int64((days-unixEpoch)*model.Day.Seconds() + 0.5)
		return c.Date(time.Unix(seconds, 0).UTC().Format(time.DateTime))
	}
	return c.Date(withSeparators(s))
}

// DateCheck watches the times of a file that have no unit, and so count seconds,
// for signs that they are dates. The zero value is ready to use.
type DateCheck struct {
	cleared     bool // some time is no date
	first       string
	least, most model.Time
	layouts     []string // those of digitLayouts that every time fits
	fine        bool     // some time has the long fraction that a time of day gives
	ragged      bool     // some time is not a whole number of minutes, as day numbers would seldom all be
}

var digitLayouts = []string{"20060102", "2006010215", "02012006", "01022006", "060102"}

// The range of a spreadsheet's day numbers from 2009 to 2036, when read as seconds.
const firstDayNumber, lastDayNumber = 40_000 * model.Second, 50_000 * model.Second

// See takes a time as it was written and as it was read.
func (d *DateCheck) See(text string, t model.Time) {
	if d.cleared {
		return
	}
	if d.first == "" {
		*d = DateCheck{first: text, least: t, most: t, layouts: slices.Clone(digitLayouts)}
	}
	d.least, d.most = min(d.least, t), max(d.most, t)
	d.fine = d.fine || t%model.Millisecond != 0
	d.ragged = d.ragged || t%model.Minute != 0
	d.layouts = slices.DeleteFunc(d.layouts, func(layout string) bool {
		date, err := time.Parse(layout, fmt.Sprintf("%0*d", len(layout), t/model.Second))
		return err != nil || date.Year() < 2010 || date.Year() > 2039
	})
	hasUnit := strings.ContainsAny(strings.ToLower(text), ":smhdw")
	d.cleared = hasUnit || len(d.layouts) == 0 && (d.least < firstDayNumber || d.most > lastDayNumber)
}

// Err returns an error with no remedy if the times differ and all look like dates.
func (d *DateCheck) Err() *input.Error {
	const fewYears = 1000 * model.Second // of day numbers
	switch {
	case d.cleared || d.least == d.most:
		return nil
	case len(d.layouts) > 0:
		return input.Errorf("times such as %s could be dates or seconds", Quote(d.first))
	case d.fine || d.ragged && d.most-d.least < fewYears:
		return input.Errorf("times such as %s could be a spreadsheet's day numbers or seconds", Quote(d.first))
	}
	return nil
}
