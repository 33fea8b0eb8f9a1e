package slurm

import (
	"strings"
	"testing"
)

func FuzzStatedGPUs(f *testing.F) {
	f.Add("sbatch --gres=gpu:a100:2,shard:3 x.sh", uint16(2))
	f.Add("srun -G a:1,b:2 -n 4 --gpus-per-task=1 --wrap=x --gpus=secret:1", uint16(0))
	f.Fuzz(func(t *testing.T, line string, nodes uint16) {
		g := statedGPUs(line, int(nodes)+1)
		if g.plain < 0 || g.typed < 0 || len(g.counts) != len(g.models) {
			t.Errorf("got %+v", g)
		}
		for _, name := range g.models {
			if strings.ContainsAny(name, " =$\"'") {
				t.Errorf("%q is not a model's name", name)
			}
		}
	})
}
