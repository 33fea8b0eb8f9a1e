package slurm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// gpus is a count that may be given with types, without, or both ways at once.
type gpus struct {
	plain, typed int
	models       []string
	counts       []int            // by model; nil if unknown
	shared       map[string]*gpus // the parts of GPUs, by model.Shards or model.MPS
}

// maxCount keeps sums and products of counts from overflowing.
const maxCount = 1 << 40

const wholeGPUs = "gres/gpu"

func isOfGPUs(kind string) bool {
	return kind == wholeGPUs || kind == model.Shards || kind == model.MPS
}

// of returns the count of a kind for which isOfGPUs holds.
func (g *gpus) of(kind string) *gpus {
	if kind == wholeGPUs {
		return g
	}
	if g.shared == nil {
		g.shared = map[string]*gpus{}
	}
	g.shared[kind] = cmp.Or(g.shared[kind], &gpus{})
	return g.shared[kind]
}

func (g gpus) total() int { return cmp.Or(g.plain, g.typed) }

func (g gpus) isEmpty() bool { return g.total() == 0 && g.shared == nil }

// onNode is the total in a node's Gres, where each GPU is given one way only.
func (g gpus) onNode() model.Amount { return model.Amount(min(g.plain+g.typed, maxCount)) * model.One }

// onlyModels returns the models, or nil if some of the GPUs may be of any.
func (g gpus) onlyModels() []string {
	if g.typed < g.total() {
		return nil
	}
	return g.models
}

// soleModel returns "" unless all are of one model.
func (g gpus) soleModel() string {
	if models := g.onlyModels(); len(models) == 1 {
		return models[0]
	}
	return ""
}

func (g *gpus) add(gpuModel string, n int) {
	if gpuModel == "" {
		g.plain += n
		return
	}
	g.typed += n
	if i := slices.Index(g.models, gpuModel); i >= 0 {
		g.counts[i] += n
	} else if n > 0 {
		g.models, g.counts = append(g.models, strings.Clone(gpuModel)), append(g.counts, n)
	}
}

// times returns n times as many of everything.
func (g gpus) times(n int) (product gpus) {
	scale := func(count int) int { return int(min(float64(count)*float64(n), maxCount)) }
	product.plain = scale(g.plain)
	for i, count := range g.counts {
		product.add(g.models[i], scale(count))
	}
	for kind, parts := range g.shared {
		*product.of(kind) = parts.times(n)
	}
	return product
}

// withTotal returns that many GPUs of the same models, unless total is 0.
func (g gpus) withTotal(total int) gpus {
	switch {
	case total == 0 || total == g.total():
		return g
	case len(g.models) == 1:
		return gpus{typed: total, models: g.models, counts: []int{total}}
	}
	return gpus{typed: total, models: g.models}
}

// withModels adds to r how many GPUs of each model one of some nodes has.
func (g gpus) withModels(r model.Resources, nodes int) model.Resources {
	for i, count := range g.counts[:min(len(g.counts), input.MaxGPUsPerNode)] {
		each := model.Amount(min(count, maxCount)/nodes) * model.One
		r = r.WithNamed(model.ModelPrefix+strings.ToLower(g.models[i]), min(max(each, model.One), r.GPU))
	}
	return r
}

// withShares adds to r the parts of GPUs that a job has on each of its nodes. It also
// returns the models that they must be of. Slurm gives a job only one kind of part.
func (g gpus) withShares(r model.Resources, nodes int) (model.Resources, []string) {
	for _, kind := range []string{model.Shards, model.MPS} {
		if parts := g.shared[kind]; parts != nil && parts.total() > 0 {
			each := max(1, min(parts.total(), maxCount)/nodes)
			return r.WithNamed(kind, model.Amount(each)*model.One), parts.onlyModels()
		}
	}
	return r, nil
}

// parseGRES reads "gpu:a100:4(S:0-1),nvme:1", and returns the other kinds by name.
func parseGRES(s string) (g gpus, others []string, err error) {
	if isUnset(s) {
		return g, nil, nil
	}
	for _, item := range hostlist.SplitOutside(s, '(', ')') {
		item, _, _ = strings.Cut(strings.TrimSpace(item), "(")
		parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/"), ":")
		kind := "gres/" + strings.ToLower(parts[0])
		if !isOfGPUs(kind) {
			others = append(others, parts[0])
			continue
		}
		parts = slices.DeleteFunc(parts[1:], func(p string) bool { return p == "no_consume" })
		n := 1
		if last := len(parts) - 1; last >= 0 {
			number, err := count(parts[last])
			_, wordErr := parse.Signed(parts[last])
			switch {
			case err == nil:
				n, parts = number, parts[:last]
			case last > 0 || wordErr == nil: // a lone word is a model
				return gpus{}, nil, err
			}
		}
		g.of(kind).add(strings.Join(parts, ":"), n)
	}
	return g, others, nil
}

// gresForm keeps any text of a SubmitLine but a plain list of GRES from becoming a model's name.
var gresForm = regexp.MustCompile(`^[\w.+:,/-]{1,200}$`)

// statedGPUs returns the GPUs that a SubmitLine asks for on so many nodes together. An
// option that cannot be read counts as absent, since an error would have to quote it.
func statedGPUs(submitLine string, nodes int) gpus {
	var perJob, perNode, gres, perTask string
	var tasks, tasksPerNode int
	for name, value := range submitOptions(submitLine) {
		switch name {
		case "gpus":
			perJob = value
		case "gpus-per-node":
			perNode = value
		case "gres":
			gres = value
		case "gpus-per-task":
			perTask = value
		case "ntasks":
			tasks, _ = count(value)
		case "ntasks-per-node":
			tasksPerNode, _ = count(value)
		}
	}
	for _, option := range []struct {
		list, kind string
		times      int
	}{
		{perJob, "gpu:", 1}, {perNode, "gpu:", nodes}, {gres, "", nodes},
		{perTask, "gpu:", cmp.Or(tasks, tasksPerNode*nodes)},
	} {
		if option.times == 0 || !gresForm.MatchString(option.list) {
			continue
		}
		g, _, err := parseGRES(option.kind + strings.ReplaceAll(option.list, ",", ","+option.kind))
		if err == nil && !g.isEmpty() {
			return g.times(option.times)
		}
	}
	return gpus{}
}
