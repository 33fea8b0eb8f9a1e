// Package history writes a cluster's history as JSON lines, in the formats of docs/reference/history.md.
package history

import (
	"bytes"
	"maps"
	"slices"
	"time"
)

const header = `{"rehearse":"kubernetes-history","version":1}` + "\n"

// File is the Log of a Kubernetes cluster, which knows the objects that exist.
type File struct {
	*Log
	live map[string]Object // by uid
}

// Open is OpenLog for a Kubernetes cluster.
func Open(path string) (*File, error) {
	f := &File{live: map[string]Object{}}
	var err error
	f.Log, err = OpenLog(path, header, f.replay)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) replay(l Line) error {
	o, err := identify(l.Object)
	if err != nil {
		return err
	}
	f.live[o.uid] = o
	if l.Type == Deleted {
		delete(f.live, o.uid)
	}
	return nil
}

// Put records that an object exists, unless the file already has it just so.
func (f *File) Put(at time.Time, o Object) {
	old, known := f.live[o.uid]
	f.live[o.uid] = o
	switch {
	case !known:
		f.Write(Line{Type: Added, Time: at, Object: o.text})
	case !bytes.Equal(old.text, o.text):
		f.Write(Line{Type: Modified, Time: at, Object: o.text})
	}
}

// Delete records that an object has gone, and its last state.
func (f *File) Delete(at time.Time, o Object) {
	delete(f.live, o.uid)
	f.Write(Line{Type: Deleted, Time: at, Object: o.text})
}

// Replace records that these are all the objects of a kind. Those that have gone come first, since a new one may
// have taken the name of one.
func (f *File) Replace(at time.Time, kind Kind, all []Object) {
	present := map[string]bool{}
	for _, o := range all {
		present[o.uid] = true
	}
	for _, uid := range slices.Sorted(maps.Keys(f.live)) {
		if f.live[uid].kind == kind && !present[uid] {
			f.Delete(at, f.live[uid])
		}
	}
	for _, o := range all {
		f.Put(at, o)
	}
}

// IsOfAnotherCluster reports whether some objects and the file's differ in the uid of the namespace kube-system,
// which lasts as long as its cluster.
func (f *File) IsOfAnotherCluster(objects []Object) bool {
	isSystem := func(o Object) bool { return o.kind == Kind{Name: "Namespace"} && o.name == "kube-system" }
	i := slices.IndexFunc(objects, isSystem)
	if i < 0 {
		return false
	}
	for _, o := range f.live {
		if isSystem(o) {
			return o.uid != objects[i].uid
		}
	}
	return false
}
