package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

// pythonFIFO returns the flags that run the example.
func pythonFIFO(t testing.TB) []string {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("there is no python3")
	}
	t.Chdir(testkit.Root())
	return []string{"--policy-command", "python3 examples/python/fifo.py"}
}

func TestThePythonFIFOIsFIFO(t *testing.T) {
	command := pythonFIFO(t)
	pools := filepath.Join(t.TempDir(), "pools.yaml")
	const sharedNodes = `nodes: [{name: a, count: 2, gpu: 8, queues: [x]}, {name: b, count: 3, gpu: 8, queues: [x, y]}]`
	if err := os.WriteFile(pools, []byte(sharedNodes), 0o600); err != nil {
		t.Fatal(err)
	}
	jobs := "id,submit,duration,gpus,queue"
	for i := range 200 {
		jobs += fmt.Sprintf("\n%d,%d,%d,%d,%c", i, i/7*40, i*37%200, 1<<(i%4), "xyx"[i%3])
	}
	for _, flags := range []string{
		"examples/cluster/scheduler.yaml",
		"examples/cluster/scheduler.yaml --set faults.failure_rate=0.1 --placement fgd",
		"examples/cluster/scheduler.yaml --set faults.failure_rate=0.1 --placement random --seed 2",
		"examples/cluster/autoscaler.yaml",
		"--workload - --cluster " + pools,
	} {
		var results [2]map[string]any
		for i, policy := range [][]string{{"--policy", "fifo"}, command} {
			text := execute(t, jobs, append(strings.Fields("run --json "+flags), policy...)...)
			if err := json.Unmarshal([]byte(text), &results[i]); err != nil {
				t.Fatal(err)
			}
			delete(results[i], "policy")
		}
		for key, want := range results[0] {
			if got := results[1][key]; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %s is %v, want %v", flags, key, got, want)
			}
		}
	}
}

func BenchmarkPythonFIFO(b *testing.B) {
	const jobs = 100_000
	command := pythonFIFO(b)
	for _, load := range []string{"0.9", "1.5"} {
		b.Run("load="+load, func(b *testing.B) {
			workload := execute(b, "", "generate", "--jobs", strconv.Itoa(jobs), "--gpus", "8000", "--load", load)
			args := strings.Fields("run --workload - --set nodes.a.count=1000 --set nodes.a.gpu=8")
			for b.Loop() {
				execute(b, workload, append(args, command...)...)
			}
			b.ReportMetric(jobs*float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}
