package native

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// capacityRequests reads a workload's calls of request_resources.
func capacityRequests(list yamldoc.Value, w *model.Workload, calendar parse.Calendar) error {
	items, err := list.List()
	if len(items) == 0 {
		return err
	}
	if w == nil {
		return list.Errorf("these belong to a workload").Fix("put them in the file that lists the jobs")
	}
	clock := clock{calendar: calendar, used: true, dated: w.Dated}
	for _, v := range items {
		f := &fields{Value: v, err: v.Only("at", "num_cpus", "bundles")}
		r := model.CapacityRequest{At: field(f, "at", clock.instant, 0)}
		if cpus := field(f, "num_cpus", parse.Count, 0); cpus > 0 {
			f.err = cmp.Or(f.err, v.Get("num_cpus").Wrap(collect.CheckBundles(cpus)))
			r.Bundles = []model.Bundle{{Resources: model.Resources{CPU: model.One}, Count: cpus}}
		}
		if bundles := v.Get("bundles"); bundles.Exists() && (!bundles.IsList() || len(bundles.Node.Content) > 0) {
			r.Bundles = append(r.Bundles, readBundles(f)...)
		}
		if f.err != nil {
			return f.err
		}
		w.Capacity = append(w.Capacity, r)
	}
	slices.SortStableFunc(w.Capacity, func(a, b model.CapacityRequest) int { return cmp.Compare(a.At, b.At) })
	return nil
}
