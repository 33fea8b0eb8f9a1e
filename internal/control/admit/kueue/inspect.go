package kueue

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// Inspect adds a file's quotas to its inspection, with what is not modelled of them.
func Inspect(in *result.Inspection, manifests model.Manifests) error {
	given, err := spec.Read(manifests)
	if err != nil {
		return err
	}
	addQuotas(in, "Cohort", given.Cohorts)
	addQuotas(in, "ClusterQueue", given.Queues)
	if in.Kind == "settings" {
		for _, q := range in.Quotas {
			in.GPUs += q.GPUs
		}
	}
	in.Notes = append(in.Notes, slices.Concat(given.Refused, given.Notes)...)
	for _, m := range manifests {
		if in.Objects == nil {
			in.Objects = map[string]int{}
		}
		in.Objects[m.Kind]++
		switch m.Kind {
		case "WorkloadPriorityClass":
			in.Understood = append(in.Understood, fmt.Sprintf("%s %s is %d.", m.Kind, m.Name, given.Priorities[m.Name]))
		case "Configuration":
			in.Understood = append(in.Understood, fmt.Sprintf("Kueue's fair sharing is %s, and waitForPodsReady is %s.",
				onOrOff(given.FairStrategies != nil), onOrOff(given.PodsReady != nil)))
		}
	}
	return nil
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func addQuotas(in *result.Inspection, kind string, members []*spec.Member) {
	gpus := func(u spec.Units) *float64 {
		if u >= spec.Unbounded {
			return nil
		}
		return new(model.Amount(u).Float())
	}
	for _, m := range members {
		before := len(in.Quotas)
		row := result.Quota{Kind: kind, Name: m.Name, Cohort: m.Parent}
		for _, group := range m.Groups {
			for _, flavor := range group.Flavors {
				q, covered := flavor.Quotas[spec.GPU]
				if !covered {
					continue
				}
				row.Flavor, row.GPUs = flavor.Name, model.Amount(q.Nominal).Float()
				row.BorrowingLimit, row.LendingLimit = gpus(q.BorrowingLimit), gpus(q.LendingLimit)
				in.Quotas = append(in.Quotas, row)
			}
		}
		if len(in.Quotas) == before {
			in.Quotas = append(in.Quotas, row)
		}
	}
}
