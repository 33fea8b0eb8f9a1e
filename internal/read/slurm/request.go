package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
)

// demand is what a record says about the size of its job.
type demand struct {
	asked, given tres
	constraints  string
	exclusive    bool
	// submitLine, if known, supplies the GPUs that the site does not account for.
	submitLine string
}

// request spreads a job evenly over its nodes. Amounts are as held, which is how
// whole cores and whole nodes show; what was asked is for the least number of nodes.
// The GPU model is as asked, so that a what-if may choose otherwise.
func (h *history) request(d demand) (*model.Request, error) {
	nodes := cmp.Or(d.given.nodes, d.asked.nodes, 1)
	where, loosened, err := constraint(d.constraints)
	if err := cmp.Or(err, collect.CheckBundles(nodes)); err != nil {
		return nil, err
	}
	if loosened && nodes > 1 {
		h.Note("Constraints in brackets or with counts are read as alternatives for each node.")
	}
	h.noteDemand(d)
	asked := h.askedGPUs(d, nodes)
	held := cmp.Or(d.given.gpus.total(), asked.total())
	each := model.Resources{
		CPU:    model.Amount(cmp.Or(d.given.cpus, d.asked.cpus)) * model.One / model.Amount(nodes),
		Memory: cmp.Or(d.given.memory, d.asked.memory) / model.Bytes(nodes),
		GPU:    model.Amount(held/nodes) * model.One,
	}
	if each.Memory > parse.MaxBytes {
		return nil, input.Errorf("%v of memory on each node is too large", each.Memory)
	}
	r := model.Request{Where: where, Exclusive: d.exclusive, Models: asked.onlyModels()}
	if held == 0 {
		each, r.Models = asked.withShares(each, nodes)
	} else if r.Models != nil && (held > asked.total() || len(r.Models) > 1 && nodes == 1) {
		// Not all of its GPUs need be of one model, so it says how many must.
		each = asked.withModels(each, cmp.Or(d.asked.nodes, nodes))
	}
	r.Bundles = []model.Bundle{{Resources: each, Count: nodes}}
	if odd := held % nodes; odd > 0 {
		r.Bundles = []model.Bundle{{Resources: each, Count: odd}, {Resources: each, Count: nodes - odd}}
		r.Bundles[0].GPU += model.One
	}
	if nodes > 1 {
		r.Strategy = model.StrictSpread
	}
	return h.Request(r), nil
}

func (h *history) noteDemand(d demand) {
	asAsked := d.given.nodes <= d.asked.nodes || d.asked.nodes == 0
	if d.asked.cpus > 0 && d.given.cpus > d.asked.cpus {
		h.Note("Some jobs were given more CPUs than they asked for (whole cores or whole nodes); " +
			"they take as many here.")
	}
	if d.asked.listed && asAsked && d.given.gpus.total() > d.asked.gpus.total() {
		h.Note("Some jobs were given more GPUs than they asked for (whole nodes); they take as many here.")
	}
	if !d.asked.listed && d.given.gpus.typed > 0 && statedGPUs(d.submitLine, 1).isEmpty() {
		h.Note("The export has no ReqTRES, so jobs are taken to have asked for the GPU model that they were given.")
	}
	for _, name := range d.asked.others {
		h.Note("Jobs ask for %s, which is not modelled.", name)
	}
}

// askedGPUs returns what a job asked for. The TRES lists have GPUs only if the site
// accounts for them, and a model only if it accounts for that one.
func (h *history) askedGPUs(d demand, nodes int) gpus {
	asked, stated := d.asked.gpus, statedGPUs(d.submitLine, nodes)
	if !d.asked.listed {
		asked = d.given.gpus
	}
	// A plugin or `scontrol update` may have changed the job since it was submitted.
	given := d.given.gpus.onlyModels()
	overruled := given != nil && slices.ContainsFunc(stated.models, func(m string) bool {
		return !slices.ContainsFunc(given, func(g string) bool { return strings.EqualFold(g, m) })
	})
	switch {
	case stated.isEmpty() || overruled:
		return asked
	case !d.asked.listed && !asked.isEmpty(): // only the line says whether it asked for a model
		return stated
	case asked.isEmpty() || asked.total() > 0 && asked.typed == 0 && stated.onlyModels() != nil:
		h.Note("Where ReqTRES lacks a job's GPUs or their model, they are taken from its SubmitLine. " +
			"Options in a job's script do not show there.")
		return stated.withTotal(asked.total())
	}
	return asked
}

// asked returns the request as it was known before the job started. request must have accepted d.
func (h *history) asked(d demand) *model.Request {
	whole, _ := h.request(d)
	if d.asked.listed {
		d.given = tres{}
	}
	r, _ := h.request(d)
	return cmp.Or(r, whole)
}

// requestColumns are those that say what a job asked for and was given.
var requestColumns = strings.Fields(`reqtres alloctres reqgres allocgres nnodes|allocnodes reqnodes ncpus|alloccpus
	reqcpus reqmem constraints submitline`)

func (s *sacctTable) count(name string) int {
	c := s.Column(name)
	if isUnset(s.uncut(c)) {
		return 0
	}
	return table.Value(s.Table, c, func(cell string) (int, error) {
		least, _, _ := strings.Cut(cell, "-") // a request may be a range
		return count(least)
	})
}

// tres reads a list of resources, and fills its gaps from the older columns.
func (s *sacctTable) tres(list, gres, cpus, nodes string) tres {
	t, err := parseTRES(s.uncut(s.Column(list)))
	s.Fail(s.Column(list), err)
	t.cpus, t.nodes = cmp.Or(t.cpus, s.count(cpus)), cmp.Or(t.nodes, s.count(nodes))
	cell := s.uncut(s.Column(gres))
	if t.gpus.isEmpty() && !isUnset(cell) {
		t.gpus, _, err = parseGRES(cell)
		s.Fail(s.Column(gres), err)
		t.listed = true
		if gres == "reqgres" { // which counts for each node
			each := cmp.Or(s.count("nnodes"), t.nodes, 1)
			t.gpus = t.gpus.times(each)
		}
	}
	return t
}

func (s *sacctTable) given() tres { return s.tres("alloctres", "allocgres", "ncpus", "nnodes") }

func isExclusive(submitLine string) bool {
	for name, value := range submitOptions(submitLine) {
		if name == "exclusive" && value == "" {
			return true
		}
	}
	return false
}

// request reads the current row's. Unless started is set, it uses nothing that only a start would show.
func (s *sacctTable) request(started bool) *model.Request {
	d := demand{
		asked:       s.tres("reqtres", "reqgres", "reqcpus", "reqnodes"),
		given:       s.given(),
		constraints: s.uncut(s.Column("constraints")),
		submitLine:  s.Raw(s.Column("submitline")),
	}
	d.exclusive = isExclusive(d.submitLine)
	if d.asked.memory == 0 && d.given.memory == 0 {
		d.asked.memory = s.oldMemory(cmp.Or(d.given.cpus, d.asked.cpus), cmp.Or(d.given.nodes, d.asked.nodes, 1))
	}
	if !s.OK() {
		return nil
	}
	r, err := s.history.request(d)
	s.Fail(table.Whole, err)
	if err == nil && !started {
		return s.history.asked(d)
	}
	return r
}

// oldMemory reads ReqMem, which before 21.08 is for each CPU (4Gc) or node (4Gn).
func (s *sacctTable) oldMemory(cpus, nodes int) model.Bytes {
	c := s.Column("reqmem")
	cell, times := strings.TrimSuffix(s.uncut(c), "?"), 1
	if isUnset(cell) {
		return 0
	}
	if each, ok := strings.CutSuffix(cell, "c"); ok {
		cell, times = each, cpus
	} else if each, ok := strings.CutSuffix(cell, "n"); ok {
		cell, times = each, nodes
	}
	size, err := memory(cell)
	s.Fail(c, err)
	const perCPUFlag = 1 << 31 * model.MiB // which some releases leak
	if size >= perCPUFlag && size < 2*perCPUFlag {
		size, times = size-perCPUFlag, cpus
	}
	return model.Bytes(min(float64(size)*float64(times), 1<<61))
}
