package kubernetes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// This file reads events: those of `kubectl get --watch`, and those of `rehearse record`.

const (
	historyName    = "kubernetes-history"
	historyVersion = 1
)

// event is one of a watch, or any line of a history.
type event struct {
	Rehearse, Version      text // of a history's first line
	Type, Time, From, Kind text
	Object                 *object
}

// watch is what a file shows of the passing of time. A time of 0 is unknown.
type watch struct {
	// watched is set if the file follows objects as they change, and is not only dumps.
	watched bool
	// since and until are the first and last times of a history. kubectl's own streams have neither.
	since, until model.Time
	gaps         []gap
	// clocks has the latest time that each kind's stream has shown, since streams are joined end to end.
	clocks map[text]model.Time

	listing *listing // the dump being read, or nil
	// firstListed and lastListed are when the first and the last dump of nodes were taken.
	firstListed, lastListed model.Time
}

// gap is a time in which a kind, or every kind, was not watched.
type gap struct {
	model.Period
	kind text
}

// listing is one dump of a file.
type listing struct {
	taken model.Time // the latest time in it
	nodes []*node
}

var (
	historyStart = regexp.MustCompile(`\A\s*\{[^\n]*"rehearse"\s*:\s*"` + historyName + `"`)
	eventStart   = regexp.MustCompile(`\A\s*\{\s*"type"\s*:\s*"(ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)"`)
)

// MatchHistory reports whether a file starts like one of `rehearse record`, or like a stream of watch events.
func MatchHistory(head string, _ table.Options) bool {
	start := head[:min(len(head), 1024)]
	return historyStart.MatchString(start) || eventStart.MatchString(start)
}

// readLines reads a history, up to the file's end or to kubectl's own JSON if that was joined to it.
func (d *dump) readLines(f *source.File) error {
	var torn error // of the line before, which is forgiven if the recorder stopped there
	for !startsDump(f.Head()) {
		line, more := f.Next()
		if !more {
			break
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		var e event
		err := input.DecodeJSON([]byte(line), &e)
		if torn != nil && e.Type != "GAP" && e.Rehearse == "" {
			return torn
		}
		torn = nil
		if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
			d.noteOnManifests("Line %d was cut short, as when a recording is stopped, and is left out.", f.Line())
			torn = input.Errorf("not valid JSON: %v", err).At(f.Name, f.Line()).Fix("remove the line")
			continue
		}
		if err == nil {
			err = d.addEvent(&e)
		}
		if err != nil {
			return input.From(err).At(f.Name, f.Line())
		}
	}
	return f.Err()
}

var dumpStart = regexp.MustCompile(`\A\{\s*"(apiVersion|items)"|\A\{\n\s`)

func startsDump(text string) bool { return dumpStart.MatchString(text[:min(len(text), 64)]) }

func (d *dump) addEvent(e *event) error {
	d.endListing()
	d.err, d.watched = nil, true
	if e.Rehearse != "" {
		return checkHeader(e)
	}
	at, from := d.wholeSeconds(e.Time), d.wholeSeconds(e.From)
	if d.err != nil {
		return input.From(d.err).In("time")
	}
	d.since, d.until = earlier(d.since, at), max(d.until, at)
	switch e.Type {
	case "ADDED", "MODIFIED", "DELETED":
		if e.Object == nil {
			return input.Errorf("the event has no object").Fix("remove it")
		}
		return d.addState(e.Object, sighting{event: true, deleted: e.Type == "DELETED", at: at})
	case "GAP":
		if from == 0 || at == 0 {
			return input.Errorf("the gap does not say when it was").Fix("give it both `from` and `time`")
		}
		d.gaps = append(d.gaps, gap{model.Period{From: from, To: max(from, at)}, e.Kind})
	case "ERROR":
		d.noteOnManifests("A watch ended with an error, so the changes that followed it may be missing.")
	case "MARK", "BOOKMARK":
	default:
		types := []string{"ADDED", "MODIFIED", "DELETED", "GAP", "MARK"}
		return input.Unknown("type of event", string(e.Type), types)
	}
	return nil
}

// wholeSeconds rounds a time down as the API server does, so that it keeps its order among those in objects.
func (d *dump) wholeSeconds(stamp text) model.Time {
	at := d.time(stamp)
	return at - at%model.Second
}

func checkHeader(e *event) error {
	version, err := strconv.Atoi(string(e.Version))
	switch {
	case e.Rehearse != historyName:
		return input.Errorf("this is not a history of Kubernetes, but %s", parse.Quote(string(e.Rehearse))).
			Fix("keep it in a file of its own")
	case err != nil || version < 1:
		return input.Errorf("the history has no version").Fix("restore its first line, or record it again")
	case version > historyVersion:
		return input.Errorf("the history is of version %d, and this Rehearse reads up to %d", version, historyVersion).
			Fix("upgrade Rehearse")
	}
	return nil
}

// timeOf returns state.at, and moves the clock of the object's dump or stream.
func (w *watch) timeOf(o *object, seen sighting) model.Time {
	if seen.at > 0 {
		return seen.at
	}
	at := o.lastStamp()
	if w.listing != nil {
		w.listing.taken = max(w.listing.taken, at)
		return at
	}
	if seen.event {
		at = max(at, w.clocks[o.kind()])
		w.clocks[o.kind()] = at
	}
	return at
}

func (w *watch) beginListing() {
	w.endListing()
	w.listing = &listing{}
}

func (w *watch) endListing() {
	l := w.listing
	w.listing = nil
	if l == nil || len(l.nodes) == 0 {
		return
	}
	w.firstListed, w.lastListed = earlier(w.firstListed, l.taken), max(w.lastListed, l.taken)
	for _, n := range l.nodes {
		n.seen = max(n.seen, l.taken)
	}
}

// noteGaps names the longest gaps, and says how much time all of them cover.
func (d *dump) noteGaps() {
	const named = 3
	if len(d.gaps) == 0 {
		return
	}
	slices.SortStableFunc(d.gaps, func(a, b gap) int { return cmp.Compare(a.From, b.From) })
	var total, covered model.Time
	for _, g := range d.gaps {
		total += max(0, g.To-max(g.From, covered))
		covered = max(covered, g.To)
	}
	slices.SortStableFunc(d.gaps, func(a, b gap) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	var longest []string
	for _, g := range d.gaps[:min(named, len(d.gaps))] {
		from := time.UnixMicro(int64(g.From)).UTC().Format(time.RFC3339)
		longest = append(longest, fmt.Sprintf("%v from %s (%s)", g.To-g.From, from, cmp.Or(g.kind, "all kinds")))
	}
	if len(d.gaps) > named {
		longest = append(longest, "and shorter ones")
	}
	d.Note("The history has gaps (%d), in which it did not watch for %v in all: %s. "+
		"Work that came and went in one is missing, and deletions in one are seen late.",
		len(d.gaps), total, strings.Join(longest, ", "))
}
