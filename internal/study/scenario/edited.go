package scenario

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
	"github.com/rehearse/rehearse/internal/read/kueue"
	"github.com/rehearse/rehearse/internal/read/ray"
)

// Edited returns what the settings change in the user's own files, as YAML in the format of
// each: Kueue's objects, NodePools, and the fields of a Ray cluster. It is empty if they change none.
func (s *Setup) Edited() ([]byte, error) {
	queues, queueErr := kueue.Edited(s.Manifests)
	pools, poolErr := karpenter.Edited(s.Manifests)
	cluster, clusterErr := s.editedRayCluster()
	return slices.Concat(queues, pools, cluster), cmp.Or(queueErr, poolErr, clusterErr)
}

func (s *Setup) editedRayCluster() ([]byte, error) {
	if len(s.Documents) == 0 || s.Documents[0].Cluster == nil {
		return nil, nil
	}
	doc := s.Documents[0]
	filed, chosen, err := Scenario{}.decide(doc.Settings)
	if err != nil {
		return nil, err
	}
	was := scalingOf(chosen.Autoscaler.Name, filed, doc.Cluster.Types)
	return ray.Edited(doc, was, scalingOf(s.Autoscaler.Name, s.Values, s.Nodes.Types))
}

func scalingOf(autoscaler string, values *config.Values, types []model.NodeType) ray.Scaling {
	s := config.Get[scale.Settings](values)
	return ray.Scaling{
		Autoscaler: autoscaler, IdleTimeout: s.IdleTimeout, UpscalingSpeed: s.UpscalingSpeed,
		MaxWorkers: *cmp.Or(s.MaxWorkers, new(math.MaxInt32)), Types: types,
	}
}
