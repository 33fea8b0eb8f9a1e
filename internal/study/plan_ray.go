package study

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// raySpace is the settings of Ray's autoscaler that Plan searches when it is given nothing to vary.
type raySpace struct {
	axes       []Axis
	present    []int // the position on each axis of today's value
	types      []model.NodeType
	maxWorkers int
}

// newRaySpace takes its sizes from the present run. It returns nil if that is not under one of Ray's autoscalers.
func newRaySpace(setup *scenario.Setup, present *result.Result) *raySpace {
	if !strings.HasPrefix(present.Autoscaler, "ray-") {
		return nil
	}
	settings := config.Get[scale.Settings](setup.Values)
	s := &raySpace{types: setup.Nodes.Types, maxWorkers: *cmp.Or(settings.MaxWorkers, new(math.MaxInt))}
	timeouts := []model.Time{15 * model.Second, 30 * model.Second, model.Minute, 2 * model.Minute, 5 * model.Minute,
		10 * model.Minute, 30 * model.Minute, model.Hour}
	addAxis(s, "autoscaler.idle_timeout", settings.IdleTimeout, timeouts, model.Time.String)
	addAxis(s, "autoscaler.upscaling_speed", settings.UpscalingSpeed, []float64{1, ray.DefaultKubeRaySpeed},
		func(speed float64) string { return strconv.FormatFloat(speed, 'f', -1, 64) })
	for _, t := range s.types {
		if t.Max == 0 {
			continue
		}
		hosts := 1
		if len(setup.Documents) > 0 && setup.Documents[0].KubeRay != nil {
			hosts = max(setup.Documents[0].KubeRay.Hosts[t.Name], 1)
		}
		s.addSizes(&t, peakOf(present, t.Name), hosts)
		if t.IdleTimeout != nil {
			addAxis(s, nodeKey(&t, "idle_timeout"), *t.IdleTimeout, timeouts, model.Time.String)
		}
	}
	return s
}

func nodeKey(t *model.NodeType, field string) string { return "nodes." + t.Name + "." + field }

func peakOf(r *result.Result, nodeType string) int {
	for _, b := range r.CostByType {
		if b.Type == nodeType {
			return b.Peak
		}
	}
	return 0
}

// addSizes tries minimums and maximums in eighths of the type's peak, in whole replicas. It never raises a
// maximum, which may stand for a quota. A maximum of 0 turns Ray to the other types.
func (s *raySpace) addSizes(t *model.NodeType, peak, hosts int) {
	var sizes []int
	for eighths := range 9 {
		sizes = append(sizes, min((peak/hosts*eighths+7)/8*hosts, t.Max))
	}
	addAxis(s, nodeKey(t, "min"), t.Min, sizes, strconv.Itoa)
	sizes = slices.DeleteFunc(sizes, func(size int) bool { return size < t.Count || size == peak && size > 0 })
	addAxis(s, nodeKey(t, "max"), t.Max, sizes, strconv.Itoa)
}

func addAxis[T cmp.Ordered](s *raySpace, key string, present T, others []T, written func(T) string) {
	values := slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(others), present))))
	if len(values) == 1 {
		return
	}
	axis := Axis{Key: key}
	for _, v := range values {
		axis.Values = append(axis.Values, written(v))
	}
	s.axes, s.present = append(s.axes, axis), append(s.present, slices.Index(values, present))
}

// keepChanges leaves out of a candidate's settings those that it has as they are today, but for the first.
func (s *raySpace) keepChanges(c *Candidate) {
	for i, axis := range s.axes[1:] {
		if c.position[i+1] == s.present[i+1] {
			delete(c.Settings, axis.Key)
		}
	}
}

// combine offers the best candidate with the changes of the next best added, one after another, since those to
// different types often add up. ranked is best first.
func (s *raySpace) combine(ranked []*Candidate, offer func([]int)) {
	position := slices.Clone(ranked[0].position)
	for _, c := range ranked[:min(len(ranked), searchBatch/2)] {
		for i, at := range c.position {
			if position[i] == s.present[i] {
				position[i] = at
			}
		}
		offer(position)
	}
}

// allows reports whether Ray would accept a choice, and could still launch some node.
func (s *raySpace) allows(c Choice) bool {
	size := func(t *model.NodeType, field string, present int) int {
		if n, err := strconv.Atoi(c[nodeKey(t, field)]); err == nil {
			return n
		}
		return present
	}
	allLeast, allMost := 0, 0
	for _, t := range s.types {
		least, most := size(&t, "min", t.Min), size(&t, "max", t.Max)
		if least > most {
			return false
		}
		allLeast += least
		allMost += most
	}
	return allLeast <= s.maxWorkers && allMost > 0
}
