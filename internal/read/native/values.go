package native

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// splitList reads a list written a,b or a|b or a;b, and drops its empty items.
func splitList(s string) ([]string, error) {
	items, err := parse.ListBy(s, ",|;")
	return slices.DeleteFunc(items, func(item string) bool { return item == "" }), err
}

// splitPairs calls set with each pair of a list such as k=v,k=v.
func splitPairs(s string, set func(key, value string) error) error {
	pairs, err := splitList(s)
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		err = cmp.Or(err, set(key, value))
	}
	return err
}

// setResource takes CPU, GPU and memory in any case. Other names are named resources.
func setResource(r *model.Resources, name, value string) (err error) {
	switch strings.ToLower(name) {
	case "cpu", "cpus":
		r.CPU, err = parse.Amount(value)
	case "memory":
		r.Memory, err = parse.Bytes(value)
	case "gpu", "gpus":
		r.GPU, err = gpus(value)
	default:
		var amount model.Amount
		amount, err = parse.Amount(value)
		*r = r.WithNamed(name, amount)
	}
	return err
}

const bareMemoryNote = "Some memory is below 1 MiB: a number with no unit is bytes, so write 64Gi for gibibytes."

func isTiny(memory model.Bytes) bool { return memory > 0 && memory < model.MiB }

func strategy(s string) (model.Strategy, error) {
	i := slices.Index(model.StrategyNames, strings.ToUpper(strings.NewReplacer("-", "_", " ", "_").Replace(s)))
	if i < 0 {
		return 0, input.Unknown("strategy", s, model.StrategyNames)
	}
	return model.Strategy(i), nil
}

func gpus(s string) (model.Amount, error) {
	n, err := parse.Amount(s)
	return n, cmp.Or(err, collect.CheckGPU(n))
}

func instanceCount(s string) (int, error) {
	n, err := parse.Count(s)
	return n, cmp.Or(err, collect.CheckBundles(n))
}

func checkDeadline(job *model.Job) error {
	if job.Deadline() < job.Submit {
		return input.Errorf("the deadline is before the submission").
			Fix("write it as an instant on the same axis as submit, not as a length of time")
	}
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
