package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/testkit"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rehearse": func() { os.Exit(Main()) }})
}

// TestTranscripts plays the files in testdata. Besides testscript's own commands
// they have `refuse ARGS`, which runs rehearse and wants exit code 2, and $ROOT,
// the repository. Those in autoscale/ named report_* are things that users of Ray's
// autoscaler have reported, and check that the output names the cause.
func TestTranscripts(t *testing.T) {
	top, topErr := filepath.Glob("testdata/*.txtar")
	nested, nestedErr := filepath.Glob("testdata/*/*.txtar")
	if err := errors.Join(topErr, nestedErr); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: append(top, nested...),
		Setup: func(env *testscript.Env) error { env.Setenv("ROOT", testkit.Root()); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"refuse": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec("rehearse", args...)
				if err == nil || err.Error() != "exit status "+strconv.Itoa(exitBadInput) {
					ts.Fatalf("want exit code %d, got: %v", exitBadInput, err)
				}
			},
		},
	})
}

func execute(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := Execute(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr); code != exitOK {
		t.Fatalf("%v: exit code %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	jobs := execute(t, "", "generate", "--jobs", "50", "--load", "1.2")
	policies := strings.Replace(strings.Join(catalog.All.Policies.Names(), ","), ",recorded", "", 1)
	args := strings.Fields("compare --json --workload - --set nodes.a.count=4 --set nodes.a.gpu=8 " +
		"--set nodes.a.cpu=96 --set workload.interarrival=20s")
	args = append(args, "--policy", policies, "--placement", strings.Join(catalog.All.Placements.Names(), ","))
	var outputs []string
	for _, cores := range []int{1, 5} {
		runtime.GOMAXPROCS(cores)
		outputs = append(outputs, execute(t, jobs, args...))
	}
	if outputs[0] != outputs[1] {
		t.Error("the output depends on GOMAXPROCS")
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s --help has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	root := newRoot()
	addBuiltIns(root)
	check(root)
}
