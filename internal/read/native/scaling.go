package native

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// declare passes a resource that the user has set on to the autoscaler's idea
// of the type, where that is kept apart.
func declare(t *model.NodeType, field string) {
	if t.Declared == nil {
		return
	}
	d := *t.Declared
	switch field {
	case "cpu":
		d.CPU = t.Resources.CPU
	case "gpu":
		d.GPU = t.Resources.GPU
	case "memory":
		d.Memory = t.Resources.Memory
	case "resources":
		d.Named = t.Resources.Named
	}
	t.Declared = &d
}

func speedFactor(s string) (float64, error) {
	const slowest, fastest = 0.001, 1000
	speed, err := parse.Number(s)
	if err == nil && (speed < slowest || speed > fastest) {
		err = input.Errorf("%s is out of range", parse.Quote(s)).Fix("write a factor from %g to %d, where 2 halves a job's duration", slowest, fastest)
	}
	return speed, err
}

// periods reads a list such as "10m..2h,1d..never".
func periods(s string) (list []model.Period, err error) {
	for _, item := range splitList(s) {
		first, last, _ := strings.Cut(item, "..")
		from, fromErr := parse.FiniteSpan(first)
		to, toErr := parse.Span(last)
		if fromErr != nil || toErr != nil || to <= from {
			return nil, input.Errorf("%s is not a period", parse.Quote(item)).Fix("write FROM..TO, counted from the first submission, as in 10m..2h or 0..never")
		}
		list = append(list, model.Period{From: from, To: to})
	}
	return list, nil
}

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

// Bundles checks and converts resource maps that a program gives, joining equal
// neighbours.
func Bundles[R ~map[string]float64](list []R) (bundles []model.Bundle, err error) {
	if len(list) > input.MaxBundles {
		return nil, collect.CheckBundles(len(list))
	}
	for i, amounts := range list {
		if i > 0 && maps.Equal(amounts, list[i-1]) {
			bundles[len(bundles)-1].Count++
			continue
		}
		b := model.Bundle{Count: 1}
		for _, name := range slices.Sorted(maps.Keys(amounts)) {
			if err := setResource(&b.Resources, name, strconv.FormatFloat(amounts[name], 'f', -1, 64)); err != nil {
				return nil, input.From(err).In(name)
			}
		}
		bundles = append(bundles, b)
	}
	return bundles, nil
}
