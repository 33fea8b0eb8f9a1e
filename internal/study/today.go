package study

import (
	"strconv"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// today returns the present value of each varied key that has one.
func (p *planner) today() Choice {
	values := Choice{}
	setup, err := p.Base.Resolve()
	if err != nil { // the varied keys complete the scenario
		return values
	}
	for _, a := range p.Axes {
		if value := p.presentValue(setup, a.Key); value != "" {
			values[a.Key] = value
		}
	}
	return values
}

func (p *planner) presentValue(setup *scenario.Setup, key string) string {
	value := setup.Values.Text(key)
	switch {
	case value != "" || p.present == nil:
		return value
	case key == "placement":
		return p.present.Result.Placement
	case key == "autoscaler":
		return p.present.Result.Autoscaler
	}
	return nodeValue(setup.Nodes.Types, key)
}

// nodeValue returns what the cluster's file gives for the size of a type, or "".
func nodeValue(types []model.NodeType, key string) string {
	for _, t := range types {
		for field, n := range map[string]int{"count": t.Count, "min": t.Min, "max": t.Max} {
			isOnly := len(types) == 1 && key == assemble.NodesKey+".*."+field
			if isOnly || key == nodeKey(&t, field) {
				return strconv.Itoa(n)
			}
		}
	}
	return ""
}
