package native

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// NodeFields lists what SetNodeField can set.
var NodeFields = []string{
	"count", "cpu", "memory", "gpu", "gpu_model", "price", "queues", "labels", "resources",
	"min", "max", "spot", "startup_delay", "idle_timeout", "speed", "sold_out", "reported_memory", "weight",
	"purchase_price", "life", "running_cost",
}

// SetNodeField sets one field from text. Lists are written a,b or a|b, and
// labels and resources as k=v,k=v. It replaces t's maps and slices and never
// changes them, so t may be a shallow copy.
func SetNodeField(t *model.NodeType, field, value string) (err error) {
	switch field {
	case "count":
		t.Count, err = nodeCount(value)
	case "min":
		t.Min, err = nodeCount(value)
	case "max":
		t.Max, err = nodeCount(value)
	case "cpu":
		t.Resources.CPU, err = orUnlimited(value, parse.Amount)
	case "memory":
		t.Resources.Memory, err = orUnlimited(value, parse.Bytes)
	case "gpu":
		t.Resources.GPU, err = parse.Amount(value)
		if err == nil {
			err = collect.CheckNodeGPU(t.Resources.GPU)
		}
	case "gpu_model":
		t.GPUModel = value
	case "price":
		// The cloud's minimum holds at any price.
		t.Price = &model.Price{Minimum: cmp.Or(t.Price, &model.Price{}).Minimum}
		t.Price.PerHour, err = dollars(value, "one node and hour")
	case "purchase_price":
		owned(t).Purchase = new(model.Dollars)
		*t.Owned.Purchase, err = dollars(value, "one node")
	case "running_cost":
		owned(t).Running = new(model.Dollars)
		*t.Owned.Running, err = dollars(value, "one node and year")
	case "life":
		owned(t).Life, err = years(value)
	case "queues":
		t.Queues, err = splitList(value)
	case "labels":
		t.Labels = map[string]string{}
		err = splitPairs(value, setLabel(t.Labels))
	case "resources":
		t.Resources.Named = nil
		err = splitPairs(value, func(name, amount string) error { return setResource(&t.Resources, name, amount) })
		err = cmp.Or(err, collect.CheckNodeGPU(t.Resources.GPU))
	case "weight":
		t.Weight, err = parse.Count(value)
	case "spot":
		t.Spot, err = parse.Bool(value)
	case "startup_delay":
		t.StartupDelay = new(model.Time)
		*t.StartupDelay, err = parse.FiniteSpan(value)
	case "idle_timeout":
		t.IdleTimeout = new(model.Time)
		*t.IdleTimeout, err = parse.Span(value)
	case "speed":
		t.Speed, err = speedFactor(value)
	case "sold_out":
		t.SoldOut, err = periods(value)
	case "reported_memory":
		if t.Declared == nil {
			t.Declared = new(t.Resources)
		}
		t.Resources.Memory, err = parse.Bytes(value)
	default:
		return input.Unknown("node field", field, NodeFields)
	}
	declare(t, field)
	return err
}

// owned gives t an Ownership that no other type shares, and returns it.
func owned(t *model.NodeType) *model.Ownership {
	t.Owned = new(*cmp.Or(t.Owned, &model.Ownership{}))
	return t.Owned
}

// dollars reads a sum of money. what is what it pays for.
func dollars(s, what string) (model.Dollars, error) {
	sum, err := parse.Number(strings.TrimPrefix(s, "$"))
	if sum > 1e9 {
		err = input.Errorf("%s is too large", parse.Quote(s))
	}
	if err != nil {
		return 0, input.From(err).Fix("write dollars for %s, as a plain number", what)
	}
	return model.Dollars(sum), nil
}

// years reads a life such as 5, 5y or "5 years".
func years(s string) (model.Time, error) {
	const shortest, longest = 0.1, 100
	number := strings.TrimSpace(yearsUnit.ReplaceAllString(s, ""))
	n, err := parse.Number(number)
	if err != nil || n < shortest || n > longest {
		return 0, input.Errorf("%s is not a life", parse.Quote(s)).
			Fix("write from %g to %d years, as in 5y", shortest, longest)
	}
	return model.Year.Scale(n), nil
}

var yearsUnit = regexp.MustCompile(`(?i)y(ears?|rs?)?$`)

func setLabel(labels map[string]string) func(key, value string) error {
	return func(key, value string) error {
		labels[key] = value
		return nil
	}
}

func nodeCount(s string) (int, error) {
	n, err := parse.Count(s)
	if n > input.MaxNodes {
		return 0, collect.TooManyNodes()
	}
	return n, err
}

func orUnlimited[T ~int64](s string, read func(string) (T, error)) (T, error) {
	if strings.EqualFold(s, "unlimited") {
		return model.Unlimited, nil
	}
	return read(s)
}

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
	speed, err := parse.Number(s)
	if err == nil && (speed < input.MinSpeed || speed > input.MaxSpeed) {
		err = input.Errorf("%s is out of range", parse.Quote(s)).
			Fix("write a factor from %g to %d, where 2 halves a job's duration", input.MinSpeed, input.MaxSpeed)
	}
	return speed, err
}

// periods reads a list such as "10m..2h,1d..never".
func periods(s string) (list []model.Period, err error) {
	items, err := splitList(s)
	for _, item := range items {
		first, last, _ := strings.Cut(item, "..")
		from, fromErr := parse.FiniteSpan(first)
		to, toErr := parse.Span(last)
		if fromErr != nil || toErr != nil || to <= from {
			return nil, input.Errorf("%s is not a period", parse.Quote(item)).
				Fix("write FROM..TO, counted from the first submission, as in 10m..2h or 0..never")
		}
		list = append(list, model.Period{From: from, To: to})
	}
	return list, err
}
