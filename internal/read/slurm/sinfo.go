package slurm

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/parse"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

const listAgain = "use the output of `scontrol show nodes`, or of `sinfo -N -o '%N|%P|%c|%m|%G|%f|%w|%T'`"

var sinfoLayout = &table.Layout{Format: "sinfo", Cluster: true, Optional: []string{
	"nodelist|hostnames", "partition", "cpus", "memory", "gres", "avail_features|features", "weight", "state", "prio_tier", "timelimit",
}}

func isSinfo(titles []string) bool {
	return hasAny(titles, "nodelist", "hostnames") && hasAny(titles, "partition", "cpus", "gres")
}

func (s *site) readSinfo(f *source.File) error {
	s.format = cmp.Or(s.format, "sinfo")
	h, _ := findHeader(f.Head(), isSinfo)
	t, err := h.open(f, sinfoLayout, s.opts)
	if err != nil {
		return err
	}
	if !t.Column("cpus").Exists() {
		return input.Errorf("this listing from sinfo gives no sizes of nodes").At(f.Name, h.lines).Fix("%s", listAgain)
	}
	if !t.Column("gres").Exists() {
		s.note("The listing has no GRES column, so it shows no GPUs; %s.", listAgain)
	}
	number := func(name string) int {
		c := t.Column(name)
		if strings.HasSuffix(t.Raw(c), "+") {
			t.Fail(c, input.Errorf("%q is only the least among nodes that sinfo has grouped", t.Raw(c)).Fix("%s", listAgain))
		}
		return table.Optional(t, c, count, 0)
	}
	for t.Next() {
		n := &node{
			cpus: number("cpus"), memory: model.Bytes(number("memory")) * model.MiB, weight: table.Optional(t, t.Column("weight"), parse.Count, 0),
			features: list(t.Text(t.Column("avail_features"))), state: strings.ToUpper(t.Raw(t.Column("state"))), listed: true,
		}
		t.Fail(t.Column("gres"), s.setGPUs(n, t.Text(t.Column("gres")), ""))
		if name, isDefault := strings.CutSuffix(t.Text(t.Column("partition")), "*"); name != "" {
			n.partitions = []string{name}
			known := fields{}
			for key, value := range map[string]string{"prioritytier": t.Text(t.Column("prio_tier")), "maxtime": t.Text(t.Column("timelimit"))} {
				if value != "" {
					known[key] = setting{key, value, f.Name, t.Line()}
				}
			}
			if isDefault {
				known["default"] = setting{value: "YES"}
			}
			s.addPartition(name, known)
		}
		names, err := hostlist(t.Text(t.Column("nodelist")))
		if t.Fail(t.Column("nodelist"), err); t.OK() {
			t.Fail(t.Column("nodelist"), s.addNodes(names, n))
		}
	}
	return t.Err()
}

// readNodesJSON reads `scontrol --json show nodes`, slurmrestd's nodes, and
// `sinfo --json` before 23.02.
func (s *site) readNodesJSON(f *source.File) error {
	s.format = cmp.Or(s.format, "slurm-nodes-json")
	stream := jsondoc.New(f)
	readNode := func() error {
		var j struct {
			Name, GRES, TRES            string
			CPUs, Weight                number
			Effective                   number `json:"effective_cpus"`
			Memory                      number `json:"real_memory"`
			Kept                        number `json:"specialized_memory"`
			Features, Partitions, State words
			Flags                       words `json:"state_flags"`
		}
		if err := stream.Decode(&j); err != nil {
			return err
		}
		if j.CPUs > input.MaxNodes || j.Effective > input.MaxNodes || j.Memory > 1<<30 {
			return input.Errorf("the size of node %q is too large", j.Name)
		}
		n := &node{
			cpus: int(cmp.Or(j.Effective, j.CPUs)), weight: int(j.Weight), memory: model.Bytes(max(0, j.Memory-j.Kept)) * model.MiB,
			features: j.Features, partitions: j.Partitions, state: strings.ToUpper(strings.Join(append(j.State, j.Flags...), "+")), listed: true,
		}
		return cmp.Or(s.setGPUs(n, j.GRES, j.TRES), s.addNodes([]string{j.Name}, n))
	}
	return stream.All(func() error { return stream.Field("nodes", func() error { return stream.Array(readNode) }) })
}

func (s *site) refuseSinfoJSON(f *source.File) error {
	return input.Errorf("since 23.02 `sinfo --json` groups nodes and gives only ranges of sizes").At(f.Name, 0).Fix("%s", listAgain)
}
