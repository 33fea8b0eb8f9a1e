package kubernetes

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// standingKinds gives the API group of each kind that is kept as a model.Manifest.
var standingKinds = map[text]string{
	"ClusterQueue": kueueGroup, "LocalQueue": kueueGroup, "Cohort": kueueGroup, "ResourceFlavor": kueueGroup,
	"Topology": kueueGroup, "WorkloadPriorityClass": kueueGroup, "AdmissionCheck": kueueGroup,
	"Configuration": "config." + kueueGroup, "KubeSchedulerConfiguration": "kubescheduler.config.k8s.io",
	"PriorityClass": "scheduling.k8s.io", "Namespace": "v1", "ConfigMap": "v1", "DaemonSet": "apps",
	"NodePool": "karpenter.sh", "Provisioner": "karpenter.sh", "NodeOverlay": "karpenter.sh",
	"EC2NodeClass": "karpenter.k8s.aws", "NodeClass": "eks.amazonaws.com",
}

const kueueGroup = "kueue.x-k8s.io"

// UnmarshalJSON also keeps the text of any object but a Node, a Pod or a Job, whose fields may be of other types.
func (o *object) UnmarshalJSON(data []byte) error {
	type fields object
	err := json.Unmarshal(data, (*fields)(o))
	if slices.Contains([]text{"Node", "Pod", "Job", ""}, o.Kind) {
		return err
	}
	o.raw = slices.Clone(data)
	return nil
}

func (o *object) isStanding() bool {
	group, known := standingKinds[o.Kind]
	return known && o.isOf(group)
}

// keptManifest says which state of a standing object is in dump.manifests, and where.
type keptManifest struct {
	place   int
	uid     text
	version uint64
}

// addManifest keeps the latest state of a standing object, whether or not it was deleted afterwards.
func (d *dump) addManifest(o *object) {
	if o.Kind == "ConfigMap" {
		d.addConfigMap(o)
		return
	}
	m := &o.Metadata
	name := nameOf(o.Kind, m.Namespace, m.Name)
	version, _ := strconv.ParseUint(string(m.ResourceVersion), 10, 64) // 0 if it is absent
	kept := d.standing[name]
	switch {
	case kept == nil:
		kept = &keptManifest{place: len(d.manifests)}
		d.standing[name] = kept
		d.manifests = append(d.manifests, model.Manifest{})
	case !sameSpec(d.manifests[kept.place].JSON, o.raw):
		d.noteOnManifests("The %s %s changes within the file; its latest state counts throughout.", o.Kind, m.Name)
	}
	if kept.uid == m.UID && version > 0 && version < kept.version {
		return
	}
	kept.uid, kept.version = m.UID, version
	d.manifests[kept.place] = model.Manifest{
		APIVersion: string(o.APIVersion), Kind: string(o.Kind),
		Namespace: string(o.Metadata.Namespace), Name: string(o.Metadata.Name), JSON: o.raw, Line: d.line,
	}
}

func sameSpec(a, b []byte) bool {
	var x, y struct{ Spec, Value any }
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

var configurationKind = regexp.MustCompile(`(?m)^\W*kind\W+(KubeScheduler)?Configuration\b`)

// addConfigMap keeps the configurations that a map holds as text, and nothing else of it.
func (d *dump) addConfigMap(holder *object) {
	var m struct{ Data map[string]text }
	d.fail(input.DecodeJSON(holder.raw, &m))
	for _, key := range slices.Sorted(maps.Keys(m.Data)) {
		if !configurationKind.MatchString(string(m.Data[key])) {
			continue
		}
		root, err := yamldoc.Parse(key, string(m.Data[key]))
		if err != nil {
			d.fail(input.Errorf("its data cannot be read: %v", err))
			return
		}
		var inner object
		var buffer bytes.Buffer
		writeJSON(&buffer, root.Node)
		if json.Unmarshal(buffer.Bytes(), &inner) == nil && inner.isStanding() && inner.Kind != holder.Kind {
			inner.Metadata = holder.Metadata
			d.addManifest(&inner)
		}
	}
}
