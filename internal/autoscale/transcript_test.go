package autoscale_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rehearse/rehearse/internal/cli"
)

// TestTranscripts plays the files in testdata. Those named report_* are things
// that users of Ray's autoscaler have reported, and check that the output names
// the cause.
func TestTranscripts(t *testing.T) {
	rehearse := func(ts *testscript.TestScript, fails bool, args []string) {
		code := cli.Execute(context.Background(), args, strings.NewReader(""), ts.Stdout(), ts.Stderr())
		if want := map[bool]int{true: 2}[fails]; code != want {
			ts.Fatalf("exit code %d, want %d", code, want)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){"rehearse": rehearse}})
}
