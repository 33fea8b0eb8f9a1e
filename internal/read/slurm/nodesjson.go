package slurm

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
)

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
	return input.Errorf("since 23.02 `sinfo --json` groups nodes and gives only ranges of sizes").At(f.Name, 0).Fix("%s", listAgain)
}
