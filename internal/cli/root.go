// Package cli turns flags into calls and results into exit codes. It holds no
// simulation logic.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/version"
)

// Exit codes, which scripts rely on.
const (
	exitOK       = 0
	exitFailure  = 1
	exitBadInput = 2
)

// Main runs the process's command line and returns its exit code. The first
// interrupt cancels the command's context; a second one kills the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	guardMemory()
	ctx = context.WithValue(ctx, programKey{}, programName())
	return Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Execute runs one command line. Results go to stdout; progress, warnings and
// errors to stderr.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	noteRepeats(root)
	addBuiltIns(root)
	// Cobra's own errors (unknown flag, missing argument) are untyped, but they
	// all come before this hook.
	parsed := false
	kept := &streams{stdin: root.InOrStdin()}
	defer kept.discard()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		parsed = true
		if cmd.Flags().Changed("out") {
			cmd.SetIn(kept)
		}
	}

	cmd, err := root.ExecuteContextC(context.WithValue(ctx, argsKey{}, args))
	switch {
	case err == nil:
		return exitOK
	case !parsed:
		fmt.Fprintf(stderr, "rehearse: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitBadInput
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "rehearse: interrupted")
		return exitFailure
	}
	fmt.Fprintf(stderr, "rehearse: %v\n", err)
	if input.IsBad(err) {
		return exitBadInput
	}
	return exitFailure
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "rehearse",
		Short: "Predict what a change would do to a GPU cluster",
		Example: `  rehearse demo
  rehearse compare --cluster slurm.conf --workload sacct.txt --vary nodes.a100.count=8,10,12`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newDemo(), newInspect(), newRun(), newCompare(), newMerge(), newPack(), newPlan(),
		newCalibrate(), newForecast(), newExplain(), newGenerate(), newSettings(), newTrain(),
		newManifests(), newAutoscale(), newTune(), newKatib(), newBackend(), newRecord())
	return root
}

// addBuiltIns adds cobra's own commands, with examples. They keep the output
// that root has now.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "rehearse help plan",
		"completion":            "source <(rehearse completion bash)",
		"completion bash":       "source <(rehearse completion bash)",
		"completion zsh":        "source <(rehearse completion zsh)",
		"completion fish":       "rehearse completion fish | source",
		"completion powershell": "rehearse completion powershell | Out-String | Invoke-Expression",
	} {
		if cmd, _, err := root.Find(strings.Fields(path)); err == nil {
			cmd.Example = "  " + example
		}
	}
}
