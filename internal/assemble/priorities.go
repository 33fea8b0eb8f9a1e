package assemble

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// priorityClass is what a PriorityClass gives to the pods that name it.
type priorityClass struct {
	value         int
	nonPreempting bool
}

// priorityClasses returns them by name, with the global default also under "".
func priorityClasses(manifests model.Manifests) (map[string]priorityClass, error) {
	classes := map[string]priorityClass{
		"system-cluster-critical": {value: 2_000_000_000}, "system-node-critical": {value: 2_000_001_000},
	}
	for _, m := range manifests.OfKind("PriorityClass") {
		fields := struct {
			Value            json.Number
			PreemptionPolicy string
			GlobalDefault    json.RawMessage
		}{Value: "0"}
		err := json.Unmarshal(m.JSON, &fields)
		value, valueErr := strconv.ParseInt(string(fields.Value), 10, 32)
		if err != nil || valueErr != nil {
			return nil, input.Errorf("its value must be a whole number of 32 bits, and its preemptionPolicy a word").
				At(m.File, 0).In("PriorityClass " + m.Name)
		}
		class := priorityClass{int(value), fields.PreemptionPolicy == "Never"}
		classes[m.Name] = class
		if global := string(fields.GlobalDefault); global == "true" || global == `"true"` {
			classes[""] = class
		}
	}
	return classes, nil
}

// rankPods gives the pods that state no priority that of their class, as the API server would.
func (in *Inputs) rankPods() error {
	classes, err := priorityClasses(in.Manifests)
	if err != nil {
		return err
	}
	ranked := map[*model.Owner]*model.Owner{}
	for i := range in.Jobs {
		owner := in.Jobs[i].Owner
		if !owner.Unranked {
			continue
		}
		class, known := classes[owner.QOS]
		if !known && owner.QOS != "" {
			in.Notef("The PriorityClass %s is in no file, so pods that state no priority of their own have 0.",
				owner.QOS)
		}
		if !known {
			continue
		}
		if len(ranked) == 0 { // other runs share the jobs as they were read
			in.Jobs = slices.Clone(in.Jobs)
		}
		if ranked[owner] == nil {
			own := *owner
			own.Priority, own.NonPreempting = class.value, own.NonPreempting || class.nonPreempting
			ranked[owner] = &own
		}
		in.Jobs[i].Owner = ranked[owner]
	}
	return nil
}
