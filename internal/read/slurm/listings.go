package slurm

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

const listAgain = "use the output of `scontrol show nodes`, or of `sinfo -N -o '%N|%P|%c|%m|%G|%f|%w|%T'`"

const sinfoColumns = `nodelist|hostnames partition cpus memory gres avail_features|features weight state
	prio_tier timelimit`

func isSinfo(titles []string) bool {
	return hasAny(titles, "nodelist", "hostnames") && hasAny(titles, "partition", "cpus", "gres")
}

// readSinfo reads a listing of nodes from sinfo, with what it says of their partitions.
func (t *siteTable) readSinfo() error {
	s := t.site
	if !t.Column("cpus").Exists() {
		return input.Errorf("this listing from sinfo gives no sizes of nodes").At(t.Name(), t.file.Line()).
			Fix("%s", listAgain)
	}
	if !t.Column("gres").Exists() {
		s.Note("The listing has no GRES column, so it shows no GPUs; %s.", listAgain)
	}
	number := func(name string) int {
		c := t.Column(name)
		if strings.HasSuffix(t.Raw(c), "+") {
			t.Fail(c, input.Errorf("%q is only the least among nodes that sinfo has grouped", t.Raw(c)).
				Fix("%s", listAgain))
		}
		return table.Optional(t.Table, c, count, 0)
	}
	for t.Next() {
		n := &node{
			cpus: number("cpus"), memory: model.Bytes(number("memory")) * model.MiB, listed: true,
			weight:   table.Optional(t.Table, t.Column("weight"), weight, 0),
			features: list(t.Text(t.Column("avail_features"))),
			state:    strings.ToUpper(t.Raw(t.Column("state"))),
		}
		t.Fail(t.Column("gres"), s.setGPUs(n, t.Text(t.Column("gres")), ""))
		if name, isDefault := strings.CutSuffix(t.Text(t.Column("partition")), "*"); name != "" {
			n.partitions = []string{name}
			known := fields{}
			for key, column := range map[string]string{"prioritytier": "prio_tier", "maxtime": "timelimit"} {
				if value := t.Text(t.Column(column)); value != "" {
					known[key] = setting{key, value, t.Name(), t.Line()}
				}
			}
			if isDefault {
				known["default"] = setting{value: "YES"}
			}
			s.addPartition(name, known)
		}
		names, err := hostlist.Expand(t.Text(t.Column("nodelist")))
		t.Fail(t.Column("nodelist"), err)
		if n.cpus == 0 && len(names) > 0 { // a partition with no nodes has a row too
			t.Fail(t.Column("cpus"), input.Errorf("the node has no number of CPUs").Fix("%s", listAgain))
		}
		if t.OK() {
			t.Fail(t.Column("nodelist"), s.addNodes(names, n))
		}
	}
	return t.Err()
}

func weight(s string) (int, error) {
	n, err := parse.Count(s)
	return n, cmp.Or(err, checkUngrouped(s))
}

type jsonNode struct {
	Name, GRES, TRES            string
	CPUs, Weight                number
	Effective                   number `json:"effective_cpus"`
	Memory                      number `json:"real_memory"`
	Kept                        number `json:"specialized_memory"`
	Features, Partitions, State words
	Flags                       words `json:"state_flags"`
}

// readNodesJSON reads `scontrol --json show nodes`, slurmrestd's nodes, and
// `sinfo --json` before 23.02.
func (s *site) readNodesJSON(f *source.File) error {
	s.format = cmp.Or(s.format, "slurm-nodes-json")
	return jsondoc.ItemsUnder(f, "nodes", func(j *jsonNode) error {
		if j.CPUs > input.MaxNodes || j.Effective > input.MaxNodes || j.Memory > 1<<30 {
			return input.Errorf("the size of node %q is too large", j.Name)
		}
		n := &node{
			cpus: int(cmp.Or(j.Effective, j.CPUs)), memory: model.Bytes(max(0, j.Memory-j.Kept)) * model.MiB,
			weight: int(j.Weight), features: j.Features, partitions: j.Partitions, listed: true,
			state: strings.ToUpper(strings.Join(append(j.State, j.Flags...), "+")),
		}
		return cmp.Or(s.setGPUs(n, j.GRES, j.TRES), s.addNodes([]string{j.Name}, n))
	})
}

func (s *site) refuseSinfoJSON(f *source.File) error {
	return input.Errorf("since 23.02 `sinfo --json` groups nodes and gives only ranges of sizes").At(f.Name, 0).
		Fix("%s", listAgain)
}
