package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

func TestWhatDoesNotFitInMemoryIsRefusedInOneLine(t *testing.T) {
	testkit.SkipUnderRace(t)
	const nodes = "nodes: [{name: a, count: 1, gpu: 8}]\n"
	for _, c := range []struct{ text, want string }{
		{nodes + "jobs: [{count: 1000, duration: 1h, gpus: 1}]", `^$`},
		{nodes + "jobs: [{count: 50000000, duration: 1h, gpus: 1}]",
			`^rehearse: .*:2: .*fit in memory.* 400 MiB .*\n$`},
		{"nodes: [{name: a, count: 1000000, gpu: 8}]\njobs: [{duration: 1h}]",
			`^rehearse: .*more memory than the 400 MiB.*\n$`},
	} {
		file := filepath.Join(t.TempDir(), "both.yaml")
		if err := os.WriteFile(file, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		const script = `ulimit -d 409600 && exec rehearse run --cluster "$0" --workload "$0" >/dev/null`
		cmd := exec.Command("sh", "-c", script, file)
		cmd.Env = append(os.Environ(), "GOMAXPROCS=2") // the stacks of threads count too
		stderr, err := cmd.CombinedOutput()
		refused := cmd.ProcessState.ExitCode() == exitBadInput
		if !regexp.MustCompile(c.want).Match(stderr) || refused != (len(stderr) > 0) {
			t.Errorf("%s: got %v and %.300q", c.text, err, stderr)
		}
	}
}
