package kueue

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/model"
)

// Edited returns the objects that Edit has changed, as YAML for kubectl apply. What the API server keeps
// for itself is left out. A change to the Configuration, which is no object of the API, is told in a comment.
func Edited(all model.Manifests) ([]byte, error) {
	site, err := Read(all)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, note := range site.Refused {
		fmt.Fprintf(&text, "# %q\n", note)
	}
	for _, m := range all {
		switch {
		case !m.Edited:
		case !m.IsConfiguration():
			err = errors.Join(err, writeObject(&text, &m))
		case site.FairStrategies == nil:
			fmt.Fprintln(&text, "# Also take fairSharing out of Kueue's Configuration, and restart Kueue.")
		default:
			fmt.Fprintf(&text, "# Also turn fairSharing on in Kueue's Configuration, "+
				"with the preemptionStrategies %q, and restart Kueue.\n", site.FairStrategies)
		}
	}
	return text.Bytes(), err
}

func writeObject(text *bytes.Buffer, m *model.Manifest) error {
	var object struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct {
			Name                string
			Labels, Annotations map[string]string `yaml:",omitempty"`
		}
		Spec tree
	}
	if err := yaml.Unmarshal(m.JSON, &object); err != nil {
		return err
	}
	delete(object.Metadata.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	text.WriteString("---\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(object), encoder.Close())
}
