package ray

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/read/quantity"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

var (
	// operatorGPU matches the limits that KubeRay's operator passes to Ray as GPUs.
	operatorGPU = regexp.MustCompile(`gpu$|nvidia\.com/mig-\d+g\.\d+gb$`)
	otherDevice = regexp.MustCompile(`(?i)/(gpu\.|mig-|neuron$|neurondevice|gaudi|ascend)`)
)

// started returns the resources with which the operator starts a group's pods. It finds devices that the
// autoscaler, which derived declared, does not.
func (r *reader) started(group yamldoc.Value, name string, declared amounts) amounts {
	live := maps.Clone(declared)
	limits := r.Fields(r.container(group).Get("resources", "limits"))
	slices.SortFunc(limits, func(a, b yamldoc.Field) int { return strings.Compare(a.Key, b.Key) })
	gpusKnown := group.Get("resources", gpu).Exists() || group.Get("rayStartParams", "num-gpus").Exists()
	_, coresKnown := declared[neuronCores]
	for _, limit := range limits {
		isGPU, isCore := operatorGPU.MatchString(limit.Key), limit.Key == "aws.amazon.com/neuroncore"
		if !isGPU && !isCore && !otherDevice.MatchString(limit.Key) {
			continue
		}
		count := yamldoc.Read(r, limit.Value, quantity.Whole[int64], 0)
		switch {
		case count == 0:
		case isGPU && !gpusKnown: // the operator takes the first kind only
			live[gpu], gpusKnown = count, true
		case isCore && !coresKnown:
			live[neuronCores] = count
			r.Note("The pods of %s have neuron_cores, but Ray's autoscaler does not know it, so such work never "+
				"launches one. State them in the group's resources.", name)
		case !isGPU && !isCore && !gpusKnown && !coresKnown:
			r.Note("%s has %s, which KubeRay does not pass to Ray, so it is left out. "+
				"State what Ray finds there in the group's resources.", name, limit.Key)
		}
	}
	if declared[gpu] == 0 && live[gpu] > 0 {
		r.Note("The pods of %s offer their MIG devices as GPUs, but Ray's autoscaler does not know it, so GPU work "+
			"never launches one. Set num-gpus in rayStartParams.", name)
	}
	return live
}
