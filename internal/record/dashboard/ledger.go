package dashboard

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/record/history"
)

const (
	header = `{"rehearse":"ray-history","version":1}` + "\n"
	// count is the type of the line that says how many rows of a kind there have been.
	count = "COUNT"
)

// ledger is a history of Ray that writes only what it does not yet have.
type ledger struct {
	*history.Log
	// written has a hash of each row's text by one of its key, since there may be many millions.
	written map[uint64]uint64
	seed    maphash.Seed
	open    map[key]bool // the rows that had not ended when last seen
	totals  map[kind]int
	head    string // the id of the latest living head
}

type tally struct {
	Total int `json:"total"`
}

func openLedger(path string) (*ledger, error) {
	l := &ledger{written: map[uint64]uint64{}, seed: maphash.MakeSeed(), open: map[key]bool{}, totals: map[kind]int{}}
	var err error
	l.Log, err = history.OpenLog(path, header, l.replay)
	return l, err
}

func (l *ledger) replay(line history.Line) error {
	var object struct {
		row
		tally
	}
	if err := json.Unmarshal(line.Object, &object); err != nil {
		return err
	}
	switch of := kind(line.Kind); line.Type {
	case count:
		l.totals[of] = object.tally.Total
	case history.Deleted:
		l.forget(object.key(of))
	default:
		l.remember(of, &object.row, line.Object)
	}
	return nil
}

// remember returns the type of line that a row needs, or "" if the file has it just so.
func (l *ledger) remember(of kind, r *row, text []byte) string {
	k := r.key(of)
	if r.ended(of) {
		delete(l.open, k)
	} else {
		l.open[k] = true
	}
	if r.Head && !r.ended(of) {
		l.head = r.Node
	}
	at, sum := maphash.Comparable(l.seed, k), maphash.Bytes(l.seed, text)
	old, known := l.written[at]
	l.written[at] = sum
	switch {
	case !known:
		return history.Added
	case old != sum:
		return history.Modified
	}
	return ""
}

func (l *ledger) forget(k key) {
	delete(l.open, k)
	delete(l.written, maphash.Comparable(l.seed, k))
}

// put records a row, and reports whether that was news.
func (l *ledger) put(at time.Time, of kind, r *row) bool {
	text := encode(r)
	change := l.remember(of, r, text)
	if change != "" {
		l.Write(history.Line{Type: change, Time: at, Kind: string(of), Object: text})
	}
	return change != ""
}

// dropAbsent records that Ray has forgotten the rows of a kind that had not ended and are not present.
func (l *ledger) dropAbsent(at time.Time, of kind, present map[key]bool) {
	absent := slices.DeleteFunc(slices.Collect(maps.Keys(l.open)), func(k key) bool {
		return k.kind != of || present[k]
	})
	slices.SortFunc(absent, func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Task+a.Actor+a.Group+a.Node, b.Task+b.Actor+b.Group+b.Node), a.Attempt-b.Attempt)
	})
	for _, k := range absent {
		l.forget(k)
		l.Write(history.Line{Type: history.Deleted, Time: at, Kind: string(of), Object: encode(k.identity)})
	}
}

// putTotal records Ray's count of a kind, if that has risen.
func (l *ledger) putTotal(at time.Time, of kind, total int) {
	if total > l.totals[of] {
		l.totals[of] = total
		l.Write(history.Line{Type: count, Time: at, Kind: string(of), Object: encode(tally{total})})
	}
}

// isOfAnotherCluster reports whether a list of nodes lacks the file's head. Ray lists dead nodes too, so a cluster
// that has outlived its head still does.
func (l *ledger) isOfAnotherCluster(listed *listing) bool {
	isHead := func(r row) bool { return r.Node == l.head }
	return l.head != "" && listed.whole && len(listed.Rows) > 0 && !slices.ContainsFunc(listed.Rows, isHead)
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // cannot fail for what was decoded from JSON
	return text
}
