package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/price"
)

// dump is the objects of one file. Each is reduced as it is read to what counts of its
// latest state. They are related to one another only at the end, since they come in any order.
type dump struct {
	collect.Jobs
	skipBad bool
	prices  price.List
	err     error // the first fault in the object being read
	line    int   // where that begins, or 0

	watch
	known     map[identity]*tracked
	work      []*tracked // the pods and their parents, in the order of the file
	nodes     []*node
	manifests model.Manifests
	standing  map[identity]*keptManifest
	// manifestNotes is the notes that hold even if only the manifests are used.
	manifestNotes collect.Notes
	daemons       map[daemon]amounts
	devices       devices
	minimums      map[string]int // how many pods must start together, by gang
	made          int            // pods that the Jobs would make
	gpuName       string         // the first of gpuResources that the file names

	pods                  []pod // those that become jobs
	endless, stillRunning int
}

func newDump(skipBad bool) *dump {
	return &dump{
		skipBad: skipBad, known: map[identity]*tracked{}, standing: map[identity]*keptManifest{},
		daemons: map[daemon]amounts{}, devices: newDevices(), minimums: map[string]int{},
		watch: watch{clocks: map[text]model.Time{}},
	}
}

func (d *dump) noteOnManifests(format string, args ...any) {
	d.Note(format, args...)
	d.manifestNotes.Note(format, args...)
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

// add takes an object that is no part of an event.
func (d *dump) add(o *object) error { return d.addState(o, sighting{}) }

func (d *dump) addState(o *object, seen sighting) error {
	d.err = nil
	isStub := seen.deleted && o.isStub()
	if o.isStanding() {
		if !isStub || d.standing[nameOf(o.Kind, o.Metadata.Namespace, o.Metadata.Name)] == nil {
			d.addManifest(o)
		}
		if seen.deleted && (o.Kind == "NodePool" || o.Kind == "DaemonSet") {
			d.noteOnManifests("The %s %s is deleted within the file, but under Karpenter it counts throughout.",
				o.Kind, o.Metadata.Name)
		}
		return in(d.err, o)
	}
	s := d.track(o, seen)
	if isStub {
		return in(d.err, o)
	}
	d.addByKind(s)
	if err := collect.CheckJobs(d.made); err != nil {
		return err
	}
	if d.err == nil || !d.skipBad || s.kind == "Node" {
		return in(d.err, o)
	}
	if s.first {
		d.Skip("bad value", 0)
	}
	return nil
}

func (d *dump) addByKind(s state) {
	switch kind := s.kind; {
	case kind == "Node":
		d.addNode(s)
	case kind == "Pod":
		d.addPod(s)
	case kind == "Job":
		d.addJob(s)
	case kind == "PodGroup" || kind == "Workload" && s.object.group() == "scheduling.k8s.io":
		d.addMinimums(s)
	case kind == "Workload" && s.object.isOf(kueueGroup):
		d.addWorkload(s)
	case slices.Contains(jobKinds, kind):
		d.addComposite(s)
	case kind == "ResourceSlice":
		d.addSlice(s)
	case kind == "ResourceClaim" || kind == "ResourceClaimTemplate":
		d.addClaim(s)
	case !s.first:
	case len(d.Skipped) < 100:
		d.Skip("object of the kind "+string(kind), 0)
	default:
		d.Skip("object of another kind", 0)
	}
}

// in names the object that an error is in. err may be nil.
func in(err error, o *object) error {
	if err == nil {
		return nil
	}
	return input.From(err).In(string(o.kind() + " " + o.Metadata.Name))
}

func (d *dump) document(file string) (*model.Document, error) {
	d.endListing()
	if d.followsNodes() {
		d.findDepartures()
	}
	if err := d.addWork(); err != nil {
		return nil, input.From(err).At(file, 0)
	}
	cluster, err := d.cluster()
	if err != nil {
		return nil, input.From(err).At(file, 0)
	}
	if cluster == nil && len(d.Jobs.Jobs) == 0 && len(d.manifests) == 0 {
		if len(d.nodes) > 0 {
			return nil, input.Errorf("every node is cordoned or not ready").At(file, 0)
		}
		_, noJobs := d.Document("", file)
		return nil, input.From(noJobs).Fix("give the output of `kubectl get nodes,pods,jobs -A -o json`")
	}
	doc := &model.Document{Format: "kubernetes", Cluster: cluster, Manifests: d.manifests.With()}
	for i := range doc.Manifests {
		doc.Manifests[i].File = file
	}
	if len(d.Jobs.Jobs) > 0 {
		d.noteUnfinished()
		d.Overhead, err = d.overhead()
		if err != nil {
			return nil, input.From(err).At(file, 0)
		}
		doc.Workload = new(d.Workload)
	} else {
		doc.Skipped = d.Skipped
	}
	d.noteGaps()
	doc.Notes, doc.ManifestNotes = d.Notes, d.manifestNotes
	if cluster != nil {
		doc.Settings = []model.Setting{{Key: "policy", Value: "kubernetes", File: file}}
	}
	return doc, nil
}

func (d *dump) noteUnfinished() {
	if !d.watched {
		d.Note("A dump lacks the pods that were deleted, so it understates the load.")
	}
	d.NoteCount("Pods and Jobs that had not ended (%d) have no known run time, so they never end.", d.endless)
	d.NoteCount("Jobs still running when the history ends (%d) run for as long as they had by then.", d.stillRunning)
}
