package parse

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zone names must work on Windows and in bare containers

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder uint8

// With EitherOrder, a date that has two readings is refused.
const (
	EitherOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// Calendar holds what a written date may leave unsaid. The zero value means UTC
// and no known order.
type Calendar struct {
	Zone  *time.Location
	Order DateOrder
}

// Instant reads a point in time: a date, which counts from the Unix epoch and
// sets dated, or else a finite Span from time zero.
func (c Calendar) Instant(s string) (t model.Time, dated bool, err error) {
	if n, ok := fixed(s, 6); ok && model.Time(n) <= model.MaxTime {
		return model.Time(n), false, nil
	}
	s = strings.TrimSpace(s)
	if isCompact(s) {
		s = withSeparators(s)
	}
	if isISO(s) || dateStart.MatchString(s) {
		t, err = c.Date(s)
		return t, true, err
	}
	t, err = FiniteSpan(s)
	return t, false, err
}

// Date reads a date with an optional time and zone: 2024-03-01T10:00:00Z,
// 2024-03-01 10:00+08:00, 2024/03/01, 1.3.2024, 3/14/2024 9:00 PM, 1 Mar 2024.
func (c Calendar) Date(s string) (model.Time, error) {
	s = strings.TrimSpace(s)
	year, month, day, rest, err := c.splitDate(s)
	if err != nil {
		return 0, err
	}
	clock, zone, ok := splitClock(rest)
	if !ok || month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(year, month) {
		return 0, notADate(s)
	}
	zone = cmp.Or(zone, c.Zone, time.UTC)
	when := time.Date(year, time.Month(month), day, 0, 0, int(clock/model.Second), int(clock%model.Second)*1000, zone)
	t := model.Time(when.UnixMicro())
	if t < 0 || t > model.MaxTime {
		return 0, input.Errorf("%s is outside the years 1970 to 2968", Quote(s))
	}
	return t, nil
}

// OrderOf returns the order that a date such as 14/03/2024 proves, if any.
func OrderOf(s string) DateOrder {
	m := yearLast.FindStringSubmatch(s)
	switch {
	case m == nil:
		return EitherOrder
	case m[2] == "." || atoi(m[1]) > 12:
		return DayFirst
	case atoi(m[3]) > 12:
		return MonthFirst
	}
	return EitherOrder
}

// Zone reads a time zone: a name such as Europe/Oslo, UTC, or an offset such
// as +08:00.
func Zone(s string) (*time.Location, error) {
	if zone := offsetZone(strings.ToUpper(s)); zone != nil {
		return zone, nil
	}
	// "Local" would make a result depend on the machine.
	if zone, err := time.LoadLocation(s); err == nil && s != "" && s != "Local" {
		return zone, nil
	}
	return nil, input.Errorf("unknown time zone %s", Quote(s)).
		Fix("write a name such as America/New_York, or an offset such as +08:00")
}

var (
	yearFirst = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)`)
	yearLast  = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4})`)
	dayName   = regexp.MustCompile(`^(\d\d?)[- ]([A-Za-z]{3,9})[- ](\d{4})`)
	nameDay   = regexp.MustCompile(`^([A-Za-z]{3,9}) (\d\d?),? (\d{4})`)
	dateStart = regexp.MustCompile(`^\d+([-/.]\d\d?[-/.]\d|[- ][A-Za-z]{3,9}[- ]\d{4})|^[A-Za-z]{3,9} \d\d?,? \d`)
	clockForm = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([AP]M)? ?(.*)$`)
	offset    = regexp.MustCompile(`^(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?(?: UTC)?$`)
)

func isISO(s string) bool { return len(s) >= 10 && s[4] == '-' && s[7] == '-' }

func (c Calendar) splitDate(s string) (year, month, day int, rest string, err error) {
	if isISO(s) && atoi(s[8:10]) >= 0 {
		return atoi(s[:4]), atoi(s[5:7]), atoi(s[8:10]), s[10:], nil
	}
	if m := yearFirst.FindStringSubmatch(s); m != nil {
		return atoi(m[1]), atoi(m[2]), atoi(m[3]), s[len(m[0]):], nil
	}
	if m := dayName.FindStringSubmatch(s); m != nil {
		return atoi(m[3]), monthNamed(m[2]), atoi(m[1]), s[len(m[0]):], nil
	}
	if m := nameDay.FindStringSubmatch(s); m != nil {
		return atoi(m[3]), monthNamed(m[1]), atoi(m[2]), s[len(m[0]):], nil
	}
	m := yearLast.FindStringSubmatch(s)
	if m == nil {
		return 0, 0, 0, "", notADate(s)
	}
	order := c.Order
	if order == EitherOrder {
		order = OrderOf(s)
	}
	day, month = atoi(m[1]), atoi(m[3])
	switch {
	case order == MonthFirst:
		day, month = month, day
	case order == EitherOrder && day != month:
		return 0, 0, 0, "", input.Errorf("%s could have the day or the month first", Quote(s)).
			Fix("write dates as 2024-03-01")
	}
	return atoi(m[4]), month, day, s[len(m[0]):], nil
}

// splitClock reads what follows a date. zone is nil if none is written.
func splitClock(s string) (clock model.Time, zone *time.Location, ok bool) {
	if s == "" {
		return 0, nil, true
	}
	var hour, minute int
	var second model.Time
	if len(s) == len("T15:04:05") && (s[0] == 'T' || s[0] == ' ') && s[3] == ':' && s[6] == ':' {
		hour, minute, second = atoi(s[1:3]), atoi(s[4:6]), model.Time(atoi(s[7:]))*model.Second
	} else {
		clockText := strings.TrimLeft(s, "Tt ,_")
		m := clockForm.FindStringSubmatch(strings.ToUpper(clockText))
		if m == nil || clockText == s {
			return 0, nil, false
		}
		seconds, _ := strconv.ParseFloat("0"+strings.Replace(m[3], ",", ".", 1), 64) // the pattern admits only numbers
		hour, minute, second = atoi(m[1]), atoi(m[2]), model.Seconds(seconds)
		if m[4] != "" {
			if hour > 12 {
				return 0, nil, false
			}
			hour %= 12
			if m[4] == "PM" {
				hour += 12
			}
		}
		zone = offsetZone(m[5])
		if zone == nil && m[5] != "" {
			return 0, nil, false
		}
	}
	ok = hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= model.Minute
	return model.Time(hour)*model.Hour + model.Time(minute)*model.Minute + second, zone, ok
}

func offsetZone(s string) *time.Location {
	if s == "Z" || s == "UTC" || s == "GMT" {
		return time.UTC
	}
	m := offset.FindStringSubmatch(s)
	if m == nil || atoi(m[2]) > 14 || atoi(m[3]) > 59 {
		return nil
	}
	seconds := atoi(m[2])*3600 + max(0, atoi(m[3]))*60
	if m[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(s, seconds)
}

func monthNamed(name string) int {
	for m := time.January; m <= time.December; m++ {
		if strings.HasPrefix(strings.ToLower(m.String()), strings.ToLower(name)) {
			return int(m)
		}
	}
	return 0
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// atoi reads a few digits, or returns -1.
func atoi(s string) int {
	if n, ok := fixed(s, 0); ok {
		return int(n)
	}
	return -1
}

func notADate(s string) error {
	return input.Errorf("%s is not a date", Quote(s)).Fix("write one such as 2024-03-01 10:00:00")
}
