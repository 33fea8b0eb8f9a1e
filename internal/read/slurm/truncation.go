package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
)

// noteUnended warns of an export that stops within a line. That is no proof of a
// cut, since editors and shells also drop the last line end.
func noteUnended(notes *collect.Notes, f *source.File) {
	if f.Unended() {
		notes.Note("%s:%d has no line end, though Slurm writes one; check that the export was not cut short.", f.Name, f.Line())
	}
}

// listings describes scontrol's entries by their first key.
var listings = map[string]struct {
	proof  string   // a key that only scontrol writes
	always []string // keys that every entry of a listing has, if one does
	// A line for slurm.conf that was added to a listing has a typed key, and
	// lacks the one that scontrol puts before those.
	typed  []string
	before string
}{
	"nodename": {
		proof: "cputot", always: []string{"cputot", "gres", "realmemory", "state", "weight", "cfgtres"},
		typed: []string{"cpus", "procs", "sockets", "realmemory", "gres"}, before: "cputot",
	},
	"partitionname": {
		proof: "totalcpus", always: []string{"nodes", "totalcpus"},
		typed: []string{"nodes"}, before: "allocnodes",
	},
	"reservationname": {proof: "nodecnt", always: []string{"nodes", "nodecnt", "flags", "state"}},
}

// entry is one node, partition or reservation; kind is its first key.
type entry struct {
	kind string
	fields
}

func (e entry) has(key string) bool {
	_, ok := e.fields[key]
	return ok
}

// isPrinted reports whether scontrol wrote the entry.
func (e entry) isPrinted() bool { return e.has(listings[e.kind].proof) }

// checkWhole refuses the last entry of a listing if it stops before the previous did.
func (e entry) checkWhole(previous entry) error {
	l := listings[e.kind]
	if previous.kind != e.kind || !previous.isPrinted() || !e.has(l.before) && slices.ContainsFunc(l.typed, e.has) {
		return nil
	}
	for _, key := range l.always {
		if wanted, ok := previous.fields[key]; ok && !e.has(key) {
			return e.wrap(e.kind, input.Errorf("the last entry has no %s, so the listing was cut short", wanted.key).Fix("copy or export it again"))
		}
	}
	return nil
}
