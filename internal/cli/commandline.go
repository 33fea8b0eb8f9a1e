package cli

import (
	"context"
	"strings"

	"github.com/rehearse/rehearse/internal/report"
)

type argsKey struct{}

// withArgs keeps the command line as it was typed, which cobra does not.
func withArgs(ctx context.Context, args []string) context.Context {
	return context.WithValue(ctx, argsKey{}, args)
}

// commandLine returns the command that writes the same files again. It names a
// fixed folder and drops --json, so that a report does not depend on either.
func commandLine(ctx context.Context) string {
	args, _ := ctx.Value(argsKey{}).([]string)
	words := []string{"rehearse"}
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		flag, _, joined := strings.Cut(args[0], "=")
		switch {
		case flag == "--out" && !joined && len(args) > 1:
			args = args[1:]
		case flag != "--out" && flag != "--json":
			words = append(words, args[0])
		}
	}
	return report.Command(append(append(words, "--out", "results"), args...))
}
