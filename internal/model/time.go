// Package model is the vocabulary that every other package shares: time,
// resources, jobs and nodes. It imports nothing of ours.
package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Time is an instant on the workload's own axis, or a span, in microseconds.
// A workload that gives dates counts from the Unix epoch.
type Time int64

// Units of Time.
const (
	Microsecond Time = 1
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
	Minute           = 60 * Second
	Hour             = 60 * Minute
	Day              = 24 * Hour
	Year             = 365 * Day
)

const (
	// MaxTime bounds every instant and span that input may give or a run may
	// reach: about a thousand years.
	MaxTime = 1000 * Year
	// Never is later than any event, and is the duration of a job that does not
	// end. Adding a few such values together cannot overflow.
	Never Time = math.MaxInt64 / 8
)

// Seconds converts seconds to the nearest Time, saturating at Never.
func Seconds(s float64) Time { return nearest(s * float64(Second)) }

// Scale returns t times factor, rounded. Never stays Never.
func (t Time) Scale(factor float64) Time {
	if t >= Never {
		return Never
	}
	return nearest(float64(t) * factor)
}

func nearest(microseconds float64) Time {
	if microseconds >= float64(Never/2) {
		return Never
	}
	return Time(math.Round(microseconds))
}

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Hours returns t in hours.
func (t Time) Hours() float64 { return float64(t) / float64(Hour) }

// Ceil returns the first multiple of step that is not before t, for t >= 0.
func (t Time) Ceil(step Time) Time { return (t + step - 1) / step * step }

// String writes a span exactly, in a form that settings accept: "1h30m", "2.5s".
func (t Time) String() string {
	switch {
	case t >= Never:
		return "never"
	case t < 0:
		return "-" + (-t).String()
	}
	var b strings.Builder
	for _, u := range []struct {
		size Time
		name string
	}{{Day, "d"}, {Hour, "h"}, {Minute, "m"}} {
		if t >= u.size {
			fmt.Fprintf(&b, "%d%s", t/u.size, u.name)
			t %= u.size
		}
	}
	if t > 0 || b.Len() == 0 {
		b.WriteString(strconv.FormatFloat(t.Seconds(), 'f', -1, 64) + "s")
	}
	return b.String()
}
