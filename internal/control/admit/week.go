package admit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

const (
	minutesInDay  = 24 * 60
	minutesInWeek = 7 * minutesInDay
)

// Week is a set of the minutes of a week, from Monday 00:00. The zero value is empty.
type Week struct {
	text    string
	minutes []bool
}

var (
	dayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	// stretchForm is days, hours or both.
	stretchForm = regexp.MustCompile(
		`^(?:([a-z]{3,})(?: *- *([a-z]{3,}))?)? *(?:(\d\d?):([0-5]\d) *- *(\d\d?):([0-5]\d))?$`)
)

// ParseWeek reads stretches such as "mon-fri 08:00-18:00, sun". One without days is on every
// day, and one without hours lasts all day. Hours that pass midnight end on the next day.
func ParseWeek(text string) (Week, error) {
	w := Week{text, make([]bool, minutesInWeek)}
	for stretch := range strings.SplitSeq(text, ",") {
		stretch = strings.TrimSpace(stretch)
		understood := w.add(strings.ToLower(stretch))
		if !understood {
			return Week{}, input.Errorf("%s is not a time of the week", parse.Quote(stretch)).
				Fix("write days, hours or both, as in mon-fri 08:00-18:00, sun")
		}
	}
	if !slices.Contains(w.minutes, false) {
		return Week{}, input.Errorf("%s is the whole week", parse.Quote(text)).Fix("leave some time for jobs to start")
	}
	return w, nil
}

func (w *Week) add(stretch string) (understood bool) {
	m := stretchForm.FindStringSubmatch(stretch)
	if m == nil || stretch == "" {
		return false
	}
	firstDay, lastDay := 0, 6
	if m[1] != "" {
		firstDay, lastDay = dayNamed(m[1]), dayNamed(m[1])
	}
	if m[2] != "" {
		lastDay = dayNamed(m[2])
	}
	from, to := 0, minutesInDay
	if m[3] != "" {
		from, to = minuteOfDay(m[3], m[4]), minuteOfDay(m[5], m[6])
	}
	if firstDay < 0 || lastDay < 0 || from >= minutesInDay || to > minutesInDay || from == to {
		return false
	}
	if lastDay < firstDay {
		lastDay += 7
	}
	if to < from {
		to += minutesInDay
	}
	for day := firstDay; day <= lastDay; day++ {
		for minute := from; minute < to; minute++ {
			w.minutes[(day*minutesInDay+minute)%minutesInWeek] = true
		}
	}
	return true
}

// dayNamed numbers the days from Monday. It returns -1 for a word that begins no day's name.
func dayNamed(word string) int {
	return slices.IndexFunc(dayNames, func(name string) bool { return strings.HasPrefix(name, word) })
}

// minuteOfDay takes digits.
func minuteOfDay(hours, minutes string) int {
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes)
	return 60*h + m
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Week) UnmarshalText(text []byte) (err error) {
	*w, err = ParseWeek(string(text))
	return err
}

func (w Week) String() string { return w.text }

// MinuteOfWeek counts from Monday 00:00 on the clocks of a zone.
func MinuteOfWeek(t model.Time, zone *time.Location) int {
	local := time.UnixMicro(int64(t)).In(zone)
	hour, minute, _ := local.Clock()
	return (int(local.Weekday())+6)%7*minutesInDay + 60*hour + minute
}

// Has reports whether an instant is in a week that is not empty.
func (w Week) Has(t model.Time, zone *time.Location) bool { return w.minutes[MinuteOfWeek(t, zone)] }

// Until returns a later instant before which Has gives the same answer: the next edge, or a change of the clocks.
func (w Week) Until(t model.Time, zone *time.Location) model.Time {
	minute, ahead := MinuteOfWeek(t, zone), 1
	for w.minutes[(minute+ahead)%minutesInWeek] == w.minutes[minute] {
		ahead++
	}
	edge := t - t%model.Minute + model.Time(ahead)*model.Minute
	_, change := time.UnixMicro(int64(t)).In(zone).ZoneBounds()
	if change.IsZero() {
		return edge
	}
	return min(edge, model.Time(change.UnixMicro()))
}
