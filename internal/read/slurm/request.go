package slurm

import (
	"cmp"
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
}

// request spreads a job evenly over its nodes. GPUs and their model are as
// asked, so that a what-if may choose otherwise. CPUs and memory are as held if
// that was more, which is how whole cores and whole nodes show.
func (h *history) request(d demand) (*model.Request, error) {
	gpus := d.asked.gpus
	if !d.asked.listed {
		gpus = d.given.gpus
		if gpus.typed > 0 {
			h.Note("The export has no ReqTRES, so jobs are taken to have asked for the GPU model that they were given.")
		}
	}
	if d.asked.cpus > 0 && d.given.cpus > d.asked.cpus {
		h.Note("Some jobs were given more CPUs than they asked for (whole cores or whole nodes); " +
			"they take as many here.")
	}
	for _, name := range d.asked.others {
		h.Note("Jobs ask for %s, which is not modelled.", name)
	}
	nodes := cmp.Or(d.given.nodes, d.asked.nodes, 1)
	where, loosened, err := constraint(d.constraints)
	if err := cmp.Or(err, collect.CheckBundles(nodes)); err != nil {
		return nil, err
	}
	if loosened && nodes > 1 {
		h.Note("Constraints in brackets or with counts are read as alternatives for each node.")
	}
	each := model.Resources{
		CPU:    model.Amount(max(d.asked.cpus, d.given.cpus)) * model.One / model.Amount(nodes),
		Memory: max(d.asked.memory, d.given.memory) / model.Bytes(nodes),
		GPU:    model.Amount(gpus.total()/nodes) * model.One,
	}
	if each.Memory > parse.MaxBytes {
		return nil, input.Errorf("%v of memory on each node is too large", each.Memory)
	}
	r := model.Request{Where: where, Exclusive: d.exclusive, Bundles: []model.Bundle{{Resources: each, Count: nodes}}}
	if odd := gpus.total() % nodes; odd > 0 {
		r.Bundles = []model.Bundle{{Resources: each, Count: odd}, {Resources: each, Count: nodes - odd}}
		r.Bundles[0].GPU += model.One
	}
	if nodes > 1 {
		r.Strategy = model.StrictSpread
	}
	if gpus.typed >= gpus.total() {
		r.Models = gpus.models
	}
	return h.Request(r), nil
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
	if t.gpus.total() == 0 && !isUnset(cell) {
		t.gpus, _, err = parseGRES(cell)
		s.Fail(s.Column(gres), err)
		t.listed = true
		if gres == "reqgres" { // which counts for each node
			each := cmp.Or(s.count("nnodes"), t.nodes, 1)
			t.gpus.plain, t.gpus.typed = t.gpus.plain*each, t.gpus.typed*each
		}
	}
	return t
}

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
		given:       s.tres("alloctres", "allocgres", "ncpus", "nnodes"),
		constraints: s.uncut(s.Column("constraints")),
		exclusive:   isExclusive(s.Raw(s.Column("submitline"))),
	}
	if d.asked.memory == 0 && d.given.memory == 0 {
		d.asked.memory = s.oldMemory(max(d.asked.cpus, d.given.cpus), cmp.Or(d.given.nodes, d.asked.nodes, 1))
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
