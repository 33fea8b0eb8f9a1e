package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit/site"
)

// BenchmarkTypicalCommands is the work that cmd/rehearse/default.pgo is a profile
// of. docs/reference/performance.md says how to renew that.
func BenchmarkTypicalCommands(b *testing.B) {
	b.Chdir(b.TempDir())
	for name, flags := range map[string]string{
		"busy.csv": "--jobs 1000000 --gpus 80000 --load 0.9",
		"over.csv": "--jobs 50000 --gpus 4000 --load 1.5",
	} {
		jobs := execute(b, "", strings.Fields("generate --seed 2 "+flags)...)
		if err := os.WriteFile(name, []byte(jobs), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	size := site.Size{Nodes: 1000, Jobs: 100_000, Users: 300, Load: 0.9, ArrayShare: 0.35, Seed: 2}
	if err := site.New(size).Write("."); err != nil {
		b.Fatal(err)
	}
	const node = " --json --set nodes.a.gpu=8 --set nodes.a.cpu=96 --set nodes.a.memory=768Gi --set nodes.a.count="
	for b.Loop() {
		for _, command := range []string{
			"run --workload busy.csv" + node + "10000",
			"run --workload busy.csv --policy fgd" + node + "10000",
			"compare --workload over.csv --policy fifo,easy,fgd,slurm" + node + "500",
			"pack --workload over.csv --placement fgd,lookahead --seeds 1-5" + node + "500",
			"compare --json --cluster cluster.yaml --workload jobs.csv --policy fifo,fgd,lookahead,kubernetes,easy",
			"run --json --cluster slurm.conf --workload sacct.txt --set workload.shares=assoc.txt",
			"run --json --cluster cloud.yaml --workload jobs.csv --autoscaler ray-v2 --policy kubernetes",
			"demo",
		} {
			execute(b, "", strings.Fields(command)...)
		}
	}
}
