package study

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// raySpace varies the idle timeouts, the upscaling speed and the sizes of the types.
func raySpace(setup *scenario.Setup, present *result.Result) *space {
	settings, types := config.Get[scale.Settings](setup.Values), setup.Nodes.Types
	maxWorkers := *cmp.Or(settings.MaxWorkers, new(math.MaxInt))
	s := &space{allows: func(c Choice) bool { return rayAllows(c, types, maxWorkers) }}
	addAxis(s, "autoscaler.idle_timeout", settings.IdleTimeout, idleTimeouts, model.Time.String)
	addAxis(s, "autoscaler.upscaling_speed", settings.UpscalingSpeed, []float64{1, ray.DefaultKubeRaySpeed},
		func(speed float64) string { return strconv.FormatFloat(speed, 'f', -1, 64) })
	for _, t := range types {
		if t.Max == 0 {
			continue
		}
		hosts := 1
		if len(setup.Documents) > 0 && setup.Documents[0].KubeRay != nil {
			hosts = max(setup.Documents[0].KubeRay.Hosts[t.Name], 1)
		}
		s.addSizes(&t, peakOf(present, t.Name), hosts)
		if t.IdleTimeout != nil && present.Autoscaler != "ray-v1" { // which ignores it
			addAxis(s, nodeKey(&t, "idle_timeout"), *t.IdleTimeout, idleTimeouts, model.Time.String)
		}
	}
	return s
}

func nodeKey(t *model.NodeType, field string) string { return "nodes." + t.Name + "." + field }

// addSizes tries minimums and maximums in eighths of the type's peak, in whole replicas. It never raises a
// maximum, which may stand for a quota. A maximum of 0 turns Ray to the other types.
func (s *space) addSizes(t *model.NodeType, peak, hosts int) {
	var sizes []int
	for eighths := range 9 {
		sizes = append(sizes, min((peak/hosts*eighths+7)/8*hosts, t.Max))
	}
	addAxis(s, nodeKey(t, "min"), t.Min, sizes, strconv.Itoa)
	sizes = slices.DeleteFunc(sizes, func(size int) bool { return size < t.Count || size == peak && size > 0 })
	addAxis(s, nodeKey(t, "max"), t.Max, sizes, strconv.Itoa)
}

// rayAllows reports whether Ray would accept a choice, and could still launch some node.
func rayAllows(c Choice, types []model.NodeType, maxWorkers int) bool {
	size := func(t *model.NodeType, field string, present int) int {
		if n, err := strconv.Atoi(c[nodeKey(t, field)]); err == nil {
			return n
		}
		return present
	}
	allLeast, allMost := 0, 0
	for _, t := range types {
		least, most := size(&t, "min", t.Min), size(&t, "max", t.Max)
		if least > most {
			return false
		}
		allLeast += least
		allMost += most
	}
	return allLeast <= maxWorkers && allMost > 0
}
