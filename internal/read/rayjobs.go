package read

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/kubernetes"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

var nodeKind = regexp.MustCompile(`(?m)(^[ -]*|")kind"?\s*:\s*["']?Node\b`)

// matchKubeRay passes over a dump of a Kubernetes cluster, in which Ray's objects are only work.
func matchKubeRay(head string, opts table.Options) bool {
	return ray.MatchKubeRay(head, opts) && !nodeKind.MatchString(head)
}

// readKubeRay reads a Ray cluster, which is also a job if Kueue queues it.
func readKubeRay(f *source.File, opts table.Options) (*model.Document, error) {
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	readAs := func(read func(*source.File, table.Options) (*model.Document, error)) (*model.Document, error) {
		again, err := source.New(f.Name, strings.NewReader(text))
		if err != nil {
			return nil, err
		}
		return read(again, opts)
	}
	if nodeKind.MatchString(text) {
		return readAs(readKubernetes)
	}
	cluster, err := readAs(ray.ReadKubeRay)
	if !strings.Contains(text, "kueue.x-k8s.io/queue-name") {
		return cluster, err
	}
	work, workErr := readAs(readKubernetes)
	switch {
	case workErr != nil || work.Workload == nil:
		return cluster, err
	case err != nil: // as with several RayJobs
		note := fmt.Sprintf("The file is read only as jobs, and not as a Ray cluster: %v.", err)
		work.Notes = append(work.Notes, note)
		return work, nil
	}
	cluster.AsWorkload = work
	return cluster, nil
}

func readKubernetes(f *source.File, opts table.Options) (*model.Document, error) {
	if kubernetes.MatchJSON(f.Head(), opts) {
		return kubernetes.ReadJSON(f, opts)
	}
	return readYAML(f, AsAny, opts)
}
