package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/record/dashboard"
)

func newRecordRay() *cobra.Command {
	var o dashboard.Options
	var span, tokenFile string
	cmd := &cobra.Command{
		Use:   "ray URL",
		Short: "Follow a Ray cluster through its dashboard",
		Long: `Follow the tasks, actors, placement groups and nodes of a Ray cluster through
the state API of its dashboard, which is only asked to read, until interrupted.
Run it again on the same file to go on after a gap.

It keeps ids, states, times, resources and labels. It keeps no names,
runtime environments, arguments, messages or addresses.`,
		Example: `  rehearse record ray http://localhost:8265 --out ray.jsonl --for 12h
  rehearse run --cluster cluster.yaml --workload ray.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Path == "" {
				return errNoHistoryFile
			}
			var err error
			o.For, err = recordingSpan(cmd, span)
			if err != nil {
				return err
			}
			o.Token, err = readToken(tokenFile)
			if err != nil {
				return err
			}
			o.URL = args[0]
			o.Log = cmd.ErrOrStderr()
			return dashboard.Record(cmd.Context(), o)
		},
	}
	cmd.Flags().StringVar(&o.Path, "out", "", "append to this `FILE`")
	cmd.Flags().StringVar(&span, "for", "", "stop after this `DURATION`, such as 12h or 7d")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "send the bearer token in this `FILE`")
	return cmd
}
