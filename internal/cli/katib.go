package cli

import (
	"net"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/katib"
)

func newKatib() *cobra.Command {
	var address string
	var o katib.Options
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Run a suggestion service for Kubeflow Katib",
		Long: `Run a suggestion service for Kubeflow Katib, with every search algorithm of rehearse tune.

Katib's protocol has no authentication: whoever reaches the port can create
trials and fill the data directory. Outside a cluster, listen on loopback.`,
		Example: "  rehearse katib serve --listen 127.0.0.1:6789 --data-dir ./data",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
				return input.From(err).In("--listen").Fix("write HOST:PORT or :PORT")
			}
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" { // a pod's memory is scarcer than the CPU that this costs
				debug.SetGCPercent(50)
			}
			o.Log = cmd.ErrOrStderr()
			return katib.Serve(cmd.Context(), listener, o)
		},
	}
	serve.Flags().StringVar(&address, "listen", katib.DefaultAddress, "listen on this `ADDR`")
	serve.Flags().StringVar(&o.DataDir, "data-dir", katib.DefaultDataDir, "keep state and checkpoints in this `DIR`")
	serve.Flags().BoolVar(&o.Prune, "prune", false, "delete checkpoints that no trial can need any more")

	cmd := &cobra.Command{
		Use: "katib", Short: "Serve tuning algorithms to Kubeflow Katib", Args: cobra.NoArgs,
		Example: "  rehearse katib serve --data-dir ./data",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(serve)
	return cmd
}
