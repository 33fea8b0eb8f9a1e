package ray

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
)

// Scaling is the settings of a cluster that Ray's files can hold.
type Scaling struct {
	Autoscaler     string
	IdleTimeout    model.Time
	MaxWorkers     int
	UpscalingSpeed float64
	Types          []model.NodeType
}

// fields is a part of a YAML file.
type fields = map[string]any

// edit collects the differences between two Scalings.
type edit struct {
	was, is Scaling
	text    bytes.Buffer // comments on what the file cannot say
}

// Edited returns the fields to change in the file that a document was read from, for it to go from one Scaling to
// another. What the file cannot say is told in comments. It returns nothing if the file is none of Ray's.
func Edited(doc *model.Document, was, is Scaling) ([]byte, error) {
	e := &edit{was: was, is: is}
	var changed fields
	heading := "# Change these fields in the cluster file, and run `ray up` again.\n"
	switch doc.Format {
	case "ray-cluster":
		changed = e.clusterFile()
	case "kuberay":
		changed = e.kubeRay(doc.KubeRay)
		heading = "# Change these fields in the manifest. This is no patch: as one, it would replace whole lists.\n"
	}
	if len(changed) == 0 {
		return e.text.Bytes(), nil
	}
	e.text.WriteString("---\n" + heading)
	encoder := yaml.NewEncoder(&e.text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(changed), encoder.Close())
	return e.text.Bytes(), err
}

func (e *edit) commentf(format string, args ...any) { fmt.Fprintf(&e.text, "# "+format+"\n", args...) }

// eachType calls visit for the types that the file has.
func (e *edit) eachType(visit func(was, is *model.NodeType)) {
	for i := range e.is.Types {
		is := &e.is.Types[i]
		at := slices.IndexFunc(e.was.Types, func(t model.NodeType) bool { return t.Name == is.Name })
		if at < 0 {
			e.commentf("Also add the node type %q.", is.Name)
			continue
		}
		was := &e.was.Types[at]
		if was.Spot != is.Spot {
			e.commentf("Also move %q to the other market: spot is now %t.", is.Name, is.Spot)
		}
		visit(was, is)
	}
}

func setIfChanged[T comparable](f fields, key string, was, is T) {
	if was != is {
		f[key] = is
	}
}

func setIfAny(f fields, key string, inner fields) {
	if len(inner) > 0 {
		f[key] = inner
	}
}

// setOwnTimeout is for a type's own idle timeout, which both formats count in whole seconds.
func setOwnTimeout(f fields, key string, was, is *model.NodeType) {
	if is.IdleTimeout != nil && (was.IdleTimeout == nil || *was.IdleTimeout != *is.IdleTimeout) {
		f[key] = wholeSeconds(*is.IdleTimeout)
	}
}

func wholeSeconds(t model.Time) int64 { return int64(t.Ceil(model.Second) / model.Second) }

func (e *edit) clusterFile() fields {
	top, types := fields{}, fields{}
	setIfChanged(top, "max_workers", e.was.MaxWorkers, e.is.MaxWorkers)
	setIfChanged(top, "upscaling_speed", e.was.UpscalingSpeed, e.is.UpscalingSpeed)
	setIfChanged(top, "idle_timeout_minutes", e.was.IdleTimeout.Seconds()/60, e.is.IdleTimeout.Seconds()/60)
	e.eachType(func(was, is *model.NodeType) {
		own := fields{}
		setIfChanged(own, "min_workers", was.Min, is.Min)
		// A type that gives no maximum of its own follows the cluster's.
		if was.Max != is.Max || top["max_workers"] != nil && was.Max == e.was.MaxWorkers {
			own["max_workers"] = is.Max
		}
		setOwnTimeout(own, "idle_timeout_s", was, is)
		setIfAny(types, is.Name, own)
	})
	setIfAny(top, "available_node_types", types)
	if e.was.Autoscaler != e.is.Autoscaler {
		e.commentf("The file cannot choose autoscaler %s.", e.is.Autoscaler)
	}
	return top
}

func (e *edit) kubeRay(layout *model.KubeRayLayout) fields {
	spec := fields{}
	setIfAny(spec, "autoscalerOptions", e.autoscalerOptions())
	setIfChanged(spec, "enableInTreeAutoscaling", e.was.Autoscaler != "none", e.is.Autoscaler != "none")
	var groups []fields
	most := 0
	e.eachType(func(was, is *model.NodeType) {
		most += is.Max
		if own := e.workerGroup(was, is, max(layout.Hosts[is.Name], 1)); len(own) > 0 && !is.Head {
			own["groupName"] = is.Name
			groups = append(groups, own)
		}
	})
	if groups != nil {
		spec["workerGroupSpecs"] = groups
	}
	if e.is.MaxWorkers < most && e.is.MaxWorkers < unlimitedReplicas {
		e.commentf("The run had at most %s in all (autoscaler.max_workers). "+
			"KubeRay has no such limit, and would allow %d.", plural.Of(e.is.MaxWorkers, "worker"), most)
	}
	for _, key := range slices.Backward(layout.Path) {
		outer := fields{}
		setIfAny(outer, key, spec)
		spec = outer
	}
	return spec
}

func (e *edit) autoscalerOptions() fields {
	options := fields{}
	setIfChanged(options, "idleTimeoutSeconds", wholeSeconds(e.was.IdleTimeout), wholeSeconds(e.is.IdleTimeout))
	switch speed := e.is.UpscalingSpeed; speed {
	case e.was.UpscalingSpeed:
	case 1:
		options["upscalingMode"] = "Conservative"
	case DefaultKubeRaySpeed:
		options["upscalingMode"] = "Default"
	default:
		e.commentf("KubeRay has no upscaling speed of %g: Conservative is 1, and Default is %d.",
			speed, DefaultKubeRaySpeed)
	}
	switch name := e.is.Autoscaler; name {
	case e.was.Autoscaler, "none":
	case "ray-v1", "ray-v2":
		options["version"] = name[len("ray-"):]
	default:
		e.commentf("The manifest cannot choose autoscaler %s.", name)
	}
	return options
}

func (e *edit) workerGroup(was, is *model.NodeType, hosts int) fields {
	own := fields{}
	setIfChanged(own, "replicas", was.Count/hosts, is.Count/hosts)
	setIfChanged(own, "minReplicas", was.Min/hosts, is.Min/hosts)
	setIfChanged(own, "maxReplicas", was.Max/hosts, is.Max/hosts)
	setOwnTimeout(own, "idleTimeoutSeconds", was, is)
	if is.Count%hosts+is.Min%hosts+is.Max%hosts > 0 {
		e.commentf("The sizes of %q were rounded down to whole replicas of %d hosts.", is.Name, hosts)
	}
	return own
}
