package model

import "slices"

// Manifest is a standing Kubernetes object that a component reads for itself, such as a queue or a
// scheduler's configuration. One that was text in a ConfigMap is a Manifest of its own, with the map's name.
type Manifest struct {
	APIVersion, Kind, Namespace, Name string
	File                              string
	Line                              int // where it begins in a YAML file, or 0
	// JSON is the whole object. A number may be written as a string.
	JSON []byte
	// Edited is set if a setting has changed it.
	Edited bool
}

// IsConfiguration reports whether it is a controller's configuration, and no object of the API.
func (m *Manifest) IsConfiguration() bool {
	return m.Kind == "Configuration" || m.Kind == "KubeSchedulerConfiguration"
}

// IsForKarpenter reports whether it is of a kind that only Karpenter reads.
func (m *Manifest) IsForKarpenter() bool {
	kinds := []string{"NodePool", "EC2NodeClass", "NodeClass", "NodeOverlay", "Provisioner", "DaemonSet"}
	return slices.Contains(kinds, m.Kind)
}

// Manifests has each object once, and one configuration of each kind.
type Manifests []Manifest

// With returns the manifests with more, which take the places of their namesakes.
func (all Manifests) With(more ...Manifest) Manifests {
	type identity struct{ kind, namespace, name string }
	places := map[identity]int{}
	var joined Manifests
	for _, m := range slices.Concat(all, more) {
		id := identity{m.Kind, m.Namespace, m.Name}
		if m.IsConfiguration() {
			id = identity{kind: m.Kind}
		}
		if place, known := places[id]; known {
			joined[place] = m
			continue
		}
		places[id], joined = len(joined), append(joined, m)
	}
	return joined
}

// OfKind returns those of one kind, in the order of their files.
func (all Manifests) OfKind(kind string) Manifests {
	return slices.DeleteFunc(slices.Clone(all), func(m Manifest) bool { return m.Kind != kind })
}
