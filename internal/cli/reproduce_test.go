//go:build unix

package cli

import (
	"bytes"
	"cmp"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/testkit"
)

// shell runs a script in a folder, and returns what it printed to stderr.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "TMPDIR="+t.TempDir(), "EXAMPLES="+filepath.Join(testkit.Root(), "examples"))
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, &stderr)
	}
	return stderr.String()
}

var (
	codePattern  = regexp.MustCompile(`(?s)<pre>(.*?)</pre>`)
	wrotePattern = regexp.MustCompile(`\nWrote .* in (.*)\n`)
)

// lastCommand returns the command that a folder's page ends with.
func lastCommand(t *testing.T, dir string) string {
	all := codePattern.FindAllSubmatch(contentOf(t, dir, report.PageName), -1)
	return html.UnescapeString(string(all[len(all)-1][1]))
}

func TestThePagesCommandReproducesIt(t *testing.T) {
	const (
		files   = " --cluster nodes.yaml --workload jobs.csv"
		compare = "rehearse compare --policy fifo,easy" + files
		// Of these, the page can show only the first as it is.
		oddNames = `for name in "it's \$a *" "$(printf 'a\tb\377%%s\\\nc')" "$(printf -- '-\342\200\256')"; do
			cp jobs.csv "./$name"; set -- "$@" --workload "$name" --set "workload.add=./$name"; done; `
	)
	jobs := execute(t, "", "generate", "--jobs", "60", "--gpus", "32", "--load", "1.2")
	site := filepath.Join(testkit.Root(), "internal/cli/testdata/golden/inputs/limits/site.yaml")
	calibrate := "rehearse calibrate --set slurm.timings=1 --out results '" + site + "'"
	for name, c := range map[string]struct{ script, out, avoids string }{
		"relative paths": {script: "rehearse run --json --out=out" + files},
		"odd names":      {script: oddNames + `rehearse run --cluster nodes.yaml --out out "$@"`},
		"signs of the shell": {
			script: "rehearse plan --vary 'nodes.*.count=4..6' --require 'wait_s.p95<=9d' --out out" + files,
		},
		"odd folder": {script: "mkdir 'a b\n'; cp *.* 'a b\n'; cd 'a b\n'; rehearse run --out ../out" + files},
		"stdin":      {script: "gzip < jobs.csv | rehearse run --cluster nodes.yaml --workload - --out out"},
		"descriptors": {
			script: "cat jobs.csv | rehearse run --cluster=/dev/fd/3 --workload /dev/stdin --out out 3< nodes.yaml",
		},
		"named pipe": {script: "mkfifo pipe; cat jobs.csv > pipe & " +
			"rehearse compare --policy fifo,easy --cluster nodes.yaml --set workload=pipe --out out; rm pipe"},
		"shard from the environment": {
			script: "SLURM_ARRAY_TASK_ID=0 SLURM_ARRAY_TASK_COUNT=1 " + compare + " --shard auto --out out",
		},
		"merge": {script: compare + " --shard 0/2 --out results; " + compare + " --shard 1/2 --out b; " +
			"rehearse merge results b --out out"},
		"input among results": {script: calibrate + "; rehearse run results/scenario.yaml --out out"},
		"foreign results":     {script: "mkdir results; echo mine > results/summary.json; rehearse demo --out out"},
		"calibration":         {script: calibrate, out: "results"},
		"now":                 {script: "rehearse forecast '" + site + "' --at now --out out", avoids: "now"},
		"another name": {
			script: `mkdir bin; cp "$(command -v rehearse)" bin; bin/rehearse pack --out out` + files,
			avoids: "&& rehearse",
		},
		"real tuning": {script: `rehearse tune "$EXAMPLES/pbt/experiment.yaml" --set tune.max_trials=8 --out out ` +
			`-- sh -c 'echo loss=${trialParameters.lr}' --out`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Dir(inputFile(t, "jobs.csv", jobs))
			if err := os.WriteFile(filepath.Join(dir, "nodes.yaml"), []byte(fixedNodes), 0o644); err != nil {
				t.Fatal(err)
			}
			shell(t, dir, c.script)
			out := filepath.Join(dir, cmp.Or(c.out, "out"))
			command := lastCommand(t, out)
			if c.avoids != "" && strings.Contains(command, " "+c.avoids+" ") {
				t.Errorf("%s has %q", command, c.avoids)
			}
			for range 2 {
				again := wrotePattern.FindStringSubmatch(shell(t, t.TempDir(), command))[1]
				if !bytes.Equal(contentOf(t, again, report.SummaryName), contentOf(t, out, report.SummaryName)) {
					t.Fatalf("%s writes another summary", command)
				}
			}
		})
	}
}

func TestACommandWithNoRelativePathNamesNoFolder(t *testing.T) {
	flags := busy(t, fixedNodes)
	want := report.Command(with("rehearse run", flags...)) + ` --out "$(mktemp -d)"`
	if got := lastCommand(t, written(t, with("run --json", flags...)...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
