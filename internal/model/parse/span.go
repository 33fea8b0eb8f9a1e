package parse

import (
	"math"
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// Span reads a length of time: bare seconds (90, 1.5e3), parts with units
// (1h30m, 2d, "5 min"), a clock (01:30:00, 2-01:30:00, "2 days, 1:30:00"), ISO
// 8601 (PT1H30M), or "never", which is model.Never. Anything else is at most
// model.MaxTime.
func Span(s string) (model.Time, error) {
	if n, ok := fixed(s, 6); ok && model.Time(n) <= model.MaxTime {
		return model.Time(n), nil
	}
	return SpanIn(s, model.Second)
}

// FiniteSpan is Span without "never".
func FiniteSpan(s string) (model.Time, error) {
	t, err := Span(s)
	if t == model.Never {
		return 0, input.Errorf("%s cannot be used here", Quote(s)).Fix("write a time such as 90s or 1h30m")
	}
	return t, err
}

// SpanIn is Span for a place where a bare number counts the given unit.
func SpanIn(s string, bare model.Time) (model.Time, error) {
	s = strings.TrimSpace(s)
	if s == "" {
		return 0, input.Errorf("the value is empty").Fix("write a time such as 90s or 1h30m")
	}
	text, negative := strings.CutPrefix(strings.ToLower(s), "-")
	var micros float64
	n, err := Number(text)
	ok := err == nil
	switch {
	case ok:
		micros = n * float64(bare)
	case text == "never" && !negative:
		return model.Never, nil
	case strings.Contains(text, ":") && twoFields.MatchString(text):
		return 0, input.Errorf("%s could be hours and minutes or minutes and seconds", Quote(s)).
			Fix("write HH:MM:SS, or units as in 1h30m")
	case strings.HasPrefix(text, "p"):
		micros, ok = isoSpan(text)
	default:
		micros, ok = spanOfParts(text)
	}
	switch {
	case !ok:
		return 0, input.Errorf("%s is not a length of time", Quote(s)).
			Fix("write seconds, or a form such as 1h30m or 01:30:00")
	case negative && micros > 0:
		return 0, input.Errorf("%s is negative", Quote(s)).Fix("write 0 or more")
	case micros > float64(model.MaxTime):
		return 0, input.Errorf("%s is more than the limit of 1,000 years", Quote(s)).Fix("check the unit")
	}
	return model.Time(math.Round(micros)), nil
}

var (
	twoFields = regexp.MustCompile(`^\d+:\d\d(\.\d+)?$`)
	// Years and months are left out because they have no fixed length.
	isoForm = regexp.MustCompile(`^p((?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?$`)
)

func isoSpan(s string) (micros float64, ok bool) {
	m := isoForm.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	return spanOfParts(m[1] + m[2])
}

// spanOfParts adds up numbers with units, largest unit first, and then a clock
// if there is one.
func spanOfParts(s string) (micros float64, ok bool) {
	if days, clock, found := strings.Cut(s, "-"); found {
		d, isNumber := fixed(days, 0)
		// After a day count, the fields that are missing are the smallest.
		clock += strings.Repeat(":0", max(0, 2-strings.Count(clock, ":")))
		micros, ok = clockSpan(clock)
		return float64(d)*float64(model.Day) + micros, ok && isNumber && micros < float64(model.Day)
	}
	previous := model.Never
	for s != "" {
		rest := strings.TrimLeft(s, "0123456789.")
		if strings.HasPrefix(rest, ":") {
			clock, ok := clockSpan(s)
			return micros + clock, ok && previous >= model.Day
		}
		n, err := Number(s[:len(s)-len(rest)])
		rest = strings.TrimLeft(rest, " ")
		s = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzµ")
		unit := TimeUnit(rest[:len(rest)-len(s)])
		if err != nil || unit == 0 || unit >= previous {
			return 0, false
		}
		micros, previous = micros+n*float64(unit), unit
		s = strings.TrimLeft(s, " ,")
	}
	return micros, previous != model.Never
}

// clockSpan reads H:M:S, with any number of hours.
func clockSpan(s string) (micros float64, ok bool) {
	hours, s, _ := strings.Cut(s, ":")
	minutes, seconds, _ := strings.Cut(s, ":")
	h, hOK := fixed(hours, 0)
	m, mOK := fixed(minutes, 0)
	sec, err := Number(seconds)
	return (float64(h*3600+m*60) + sec) * float64(model.Second), hOK && mOK && err == nil && m < 60 && sec < 60
}

// TimeUnit returns the length of a unit named as in Span, such as "min", or 0.
func TimeUnit(name string) model.Time {
	switch strings.ToLower(name) {
	case "us", "µs", "microsecond", "microseconds":
		return model.Microsecond
	case "ms", "msec", "millisecond", "milliseconds":
		return model.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return model.Second
	case "m", "min", "mins", "minute", "minutes":
		return model.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return model.Hour
	case "d", "day", "days":
		return model.Day
	case "w", "wk", "week", "weeks":
		return 7 * model.Day
	}
	return 0
}
