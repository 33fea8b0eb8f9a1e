package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/tuning/backendline"
)

func newBackend() *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:   "backend",
		Short: "Offer a fake trial queue to a tuner, as JSON lines",
		Long: `Answer each JSON line on stdin with one on stdout: {"result": ...} or {"error": "..."}.
The queue behaves as Ax's BackendSimulator does. docs/reference/backend.md lists the operations.`,
		Example: `  printf '%s\n' '{"op":"new","options":{"internal_clock":0}}' \
    '{"op":"run_trial","index":0,"runtime":30}' '{"op":"advance"}' | rehearse backend`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var logger *slog.Logger
			if verbose {
				logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			}
			done := make(chan error, 1) // a read of stdin cannot be interrupted
			go func() { done <- backendline.Serve(cmd.InOrStdin(), cmd.OutOrStdout(), logger) }()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return cmd.Context().Err()
			}
		},
	}
	cmd.Flags().BoolVar(&verbose, "verbose", false, "log each change in a trial's status to stderr")
	return cmd
}
