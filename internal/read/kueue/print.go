package kueue

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/manifest"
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
		case !m.Edited || m.IsForKarpenter():
		case !m.IsConfiguration():
			err = errors.Join(err, manifest.Write(&text, &m))
		case site.FairStrategies == nil:
			fmt.Fprintln(&text, "# Also take fairSharing out of Kueue's Configuration, and restart Kueue.")
		default:
			fmt.Fprintf(&text, "# Also turn fairSharing on in Kueue's Configuration, "+
				"with the preemptionStrategies %q, and restart Kueue.\n", site.FairStrategies)
		}
	}
	return text.Bytes(), err
}
