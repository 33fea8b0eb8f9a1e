package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// dump is the objects of one file.
type dump struct {
	collect.Jobs
	skipBad bool
	err     error // the first fault in the object being read

	nodes      collect.Nodes
	unusable   int
	pods, jobs []pod
	manifests  model.Manifests
	overhead   map[string]amounts // by node
	hasPods    map[string]bool    // by Job
	// admittedWhole has the owner of each Job that Kueue admits, which makes its pods a gang.
	admittedWhole map[string]model.Owner
	seen          map[identity]bool // true once it has been seen to have ended
	endless       int
	made          int // pods that the Jobs would make
}

// identity is what an object keeps from one dump to the next.
type identity struct{ kind, namespace, name, created text }

func (o *object) identity() identity {
	m := &o.Metadata
	if o.kind() == "Node" { // which may be made again under its name
		return identity{kind: "Node", name: m.Name}
	}
	return identity{o.kind(), m.Namespace, m.Name, m.CreationTimestamp}
}

func newDump(skipBad bool) *dump {
	return &dump{
		skipBad: skipBad, overhead: map[string]amounts{}, hasPods: map[string]bool{},
		admittedWhole: map[string]model.Owner{}, seen: map[identity]bool{},
	}
}

func (d *dump) fail(err error) { d.err = cmp.Or(d.err, err) }

// value reads a field with a function such as parse.Count.
func value[T any](d *dump, field text, read func(string) (T, error)) T {
	v, err := read(string(field))
	d.fail(err)
	return v
}

// time reads a timestamp, or gives 0 for one that is not set.
func (d *dump) time(stamp text) model.Time {
	if stamp == "" || stamp == "unknown" || stamp == "1970-01-01T00:00:00Z" || stamp == "0001-01-01T00:00:00Z" {
		return 0
	}
	return value(d, stamp, parse.Calendar{}.Date)
}

func (d *dump) add(o *object) error {
	d.err = nil
	kind, m := o.kind(), &o.Metadata
	if o.isStanding() {
		d.addManifest(o)
		return in(d.err, o)
	}
	key := o.identity()
	ended, repeated := d.seen[key]
	if repeated && m.Name != "" {
		// Of two dumps, the one in which it has ended knows more. See outdated.
		d.SkipRedundant("repeated object", 0)
		if ended || !o.ended() {
			return nil
		}
	}
	switch {
	case kind == "Node":
		d.addNode(o)
	case kind == "Pod":
		d.addPod(o)
	case kind == "Job":
		d.addJob(o)
		if err := collect.CheckJobs(d.made); err != nil {
			return err
		}
	case len(d.Skipped) < 100:
		d.Skip("object of the kind "+string(kind), 0)
	default:
		d.Skip("object of another kind", 0)
	}
	d.seen[key] = o.ended()
	if d.err != nil && d.skipBad && kind != "Node" {
		d.Skip("bad value", 0)
	} else if d.err != nil {
		return in(d.err, o)
	}
	return nil
}

// in names the object that an error is in. err may be nil.
func in(err error, o *object) error {
	if err == nil {
		return nil
	}
	return input.From(err).In(string(o.kind() + " " + o.Metadata.Name))
}

// outdated reports whether a later dump has the pod or Job as ended.
func (d *dump) outdated(p pod) bool { return !p.ended && p.of.name != "" && d.seen[p.of] }

func (d *dump) document(file string) (*model.Document, error) {
	if err := d.addWork(); err != nil {
		return nil, input.From(err).At(file, 0)
	}
	types := d.nodes.Types()
	d.NoteCount("Nodes that are cordoned or not ready are left out: %d.", d.unusable)
	if len(types) == 0 && len(d.Jobs.Jobs) == 0 && len(d.manifests) == 0 {
		if d.unusable > 0 {
			return nil, input.Errorf("every node is cordoned or not ready").At(file, 0)
		}
		_, noJobs := d.Document("", file)
		return nil, input.From(noJobs).Fix("give the output of `kubectl get nodes,pods,jobs -A -o json`")
	}
	doc := &model.Document{Format: "kubernetes", Manifests: d.manifests.With()}
	for i := range doc.Manifests {
		doc.Manifests[i].File = file
	}
	if len(d.Jobs.Jobs) > 0 {
		d.Note("A dump lacks the pods that were deleted, so it understates the load.")
		d.NoteCount("Pods and Jobs that had not ended (%d) have no known run time, so they never end.", d.endless)
		d.Overhead = map[string]model.Resources{}
		for _, node := range slices.Sorted(maps.Keys(d.overhead)) {
			r, _, err := d.overhead[node].resources()
			if err != nil {
				return nil, input.From(err).At(file, 0).In("the DaemonSets on " + node)
			}
			d.Overhead[node] = r
		}
		doc.Workload = new(d.Workload)
	}
	doc.Notes = d.Notes
	if len(types) > 0 {
		doc.Cluster = &model.Cluster{Types: types}
		doc.Settings = []model.Setting{{Key: "policy", Value: "kubernetes", File: file}}
	}
	return doc, nil
}
