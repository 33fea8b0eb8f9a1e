// Package kubernetes reads what `kubectl get nodes,pods,jobs` prints as JSON or YAML.
package kubernetes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// text is any scalar, since YAML does not say whether 4 is a string.
type text string

func (t *text) UnmarshalJSON(b []byte) error {
	if b[0] == '"' || b[0] == '{' || b[0] == '[' || b[0] == 'n' {
		return json.Unmarshal(b, (*string)(t))
	}
	*t = text(b)
	return nil
}

// object has the fields that are read of a Node, a Pod and a Job. JSON's names
// are these but for case.
type object struct {
	Kind     text
	Metadata metadata
	Spec     struct {
		podSpec
		Unschedulable text
		Taints        []taint

		Parallelism, Completions, Suspend text
		Template                          *struct {
			Metadata metadata
			Spec     podSpec
		}
	}
	Status struct {
		Allocatable, Capacity            map[string]text
		Phase, StartTime, CompletionTime text
		Conditions                       []condition
		ContainerStatuses                []containerStatus
		InitContainerStatuses            []containerStatus
	}
}

type metadata struct {
	Name, Namespace, CreationTimestamp text
	Labels, Annotations                map[string]text
	OwnerReferences                    []struct{ Kind, Name text }
}

type podSpec struct {
	Containers, InitContainers           []container
	Overhead                             map[string]text
	Resources                            requirements
	NodeName, Priority, PreemptionPolicy text
	PriorityClassName                    text
	NodeSelector                         map[string]text
	Tolerations                          []taint
	Affinity                             struct {
		NodeAffinity struct {
			Required struct {
				NodeSelectorTerms []struct{ MatchExpressions, MatchFields []expression }
			} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		}
		PodAffinity, PodAntiAffinity struct {
			Required []struct{} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		}
	}
	TopologySpreadConstraints, ResourceClaims, SchedulingGates []struct{}
}

type container struct {
	RestartPolicy text
	Resources     requirements
}

type requirements struct{ Requests, Limits map[string]text }

type condition struct{ Type, Status, LastTransitionTime text }

type containerStatus struct {
	State struct{ Terminated struct{ FinishedAt text } }
}

// taint is also a toleration.
type taint struct{ Key, Operator, Value, Effect text }

type expression struct {
	Key, Operator text
	Values        []text
}

// kind goes by the fields where the kind is left out, as in a NodeList's items.
func (o *object) kind() text {
	switch {
	case o.Kind != "":
		return o.Kind
	case o.Status.Allocatable != nil || o.Status.Capacity != nil:
		return "Node"
	case o.Spec.Containers != nil:
		return "Pod"
	case o.Spec.Template != nil:
		return "Job"
	}
	return "unknown"
}

// condition returns when a condition became true, or "" if it is not.
func (o *object) condition(types ...text) text {
	for _, c := range o.Status.Conditions {
		if slices.Contains(types, c.Type) && strings.EqualFold(string(c.Status), "true") {
			return cmp.Or(c.LastTransitionTime, o.Metadata.CreationTimestamp, "unknown")
		}
	}
	return ""
}

// MatchJSON reports whether a file starts like Kubernetes objects in JSON.
func MatchJSON(head string, _ table.Options) bool {
	has := func(key string) bool { return strings.Contains(head, `"`+key+`"`) }
	start := strings.TrimSpace(head)
	return strings.IndexAny(start, "[{") == 0 && has("metadata") && (has("apiVersion") || has("allocatable") || has("containers"))
}

// ReadJSON reads objects, lists of them and arrays of them, an object at a time.
func ReadJSON(f *source.File, opts table.Options) (*model.Document, error) {
	d, stream := newDump(opts.SkipBadRows), jsondoc.New(f)
	items := func() error {
		return stream.Array(func() error {
			var o object
			if err := stream.Decode(&o); err != nil {
				return err
			}
			return d.add(&o)
		})
	}
	top := func() error {
		var o object
		err := stream.Object(func(key string) error {
			if into := map[string]any{"kind": &o.Kind, "metadata": &o.Metadata, "spec": &o.Spec, "status": &o.Status}[key]; into != nil {
				return stream.Decode(into)
			}
			if key == "items" {
				return items()
			}
			return stream.Skip()
		})
		if err != nil || o.Metadata.Name == "" { // a list has no name
			return err
		}
		return d.add(&o)
	}
	if strings.HasPrefix(strings.TrimSpace(f.Head()), "[") {
		top = items
	}
	if err := stream.All(top); err != nil {
		return nil, err
	}
	return d.document(f.Name)
}

// objectsIn returns the objects of a document: itself, or its items.
func objectsIn(doc yamldoc.Value) ([]yamldoc.Value, error) {
	if doc.IsList() {
		return doc.List()
	}
	if items := doc.Get("items"); items.Node != nil {
		return items.List()
	}
	return []yamldoc.Value{doc}, nil
}

// MatchYAML reports whether the documents are Kubernetes objects.
func MatchYAML(docs []yamldoc.Value) bool {
	objects, _ := objectsIn(docs[0]) // none if it is malformed
	return docs[0].Get("apiVersion").Exists() || len(objects) > 0 && objects[0].Get("metadata").IsMapping()
}

// ReadYAML reads the same as ReadJSON from YAML documents.
func ReadYAML(docs []yamldoc.Value, skipBadRows bool) (*model.Document, error) {
	d := newDump(skipBadRows)
	var buffer bytes.Buffer
	for _, doc := range docs {
		objects, err := objectsIn(doc)
		if err != nil {
			return nil, err
		}
		for _, v := range objects {
			var o object
			buffer.Reset()
			writeJSON(&buffer, v.Node)
			err := json.Unmarshal(buffer.Bytes(), &o)
			if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = input.Errorf("unexpected %s", mismatch.Value).In(mismatch.Field)
			} else if err == nil {
				err = d.add(&o)
			}
			if err != nil {
				return nil, input.From(err).At(v.File, v.Line())
			}
		}
	}
	return d.document(docs[0].File)
}

// writeJSON writes a tree with every scalar as a string.
func writeJSON(b *bytes.Buffer, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		quoted, _ := json.Marshal(n.Value) // a string always can be
		if n.Tag == "!!null" {
			quoted = []byte("null")
		}
		b.Write(quoted)
		return
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	b.WriteByte(brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			b.WriteByte(separators[i%2])
		}
		writeJSON(b, child)
	}
	b.WriteByte(brackets[1])
}
