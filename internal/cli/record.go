package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/record/kubectl"
)

var errNoHistoryFile = input.Errorf("there is no file to record into").Fix("give one with --out FILE")

func newRecord() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "record",
		Short:   "Save a cluster's history for --cluster and --workload",
		Example: "  rehearse record kubernetes --out history.jsonl",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRecordKubernetes(), newRecordPrometheus(), newRecordRay())
	return cmd
}

func newRecordKubernetes() *cobra.Command {
	var o kubectl.Options
	var span string
	cmd := &cobra.Command{
		Use:   "kubernetes",
		Short: "Follow a cluster through kubectl",
		Long: `Follow a cluster through your kubectl, which is only asked to read, until
interrupted. Run it again on the same file to go on after a gap.

It keeps what bears on scheduling: names, labels, requests, rules and times.
It keeps no environment, commands, arguments, images or volumes.`,
		Example: `  rehearse record kubernetes --out history.jsonl --for 7d
  rehearse run --cluster history.jsonl --workload history.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Path == "" {
				return errNoHistoryFile
			}
			var err error
			o.For, err = recordingSpan(cmd, span)
			if err != nil {
				return err
			}
			o.Log = cmd.ErrOrStderr()
			return kubectl.Record(cmd.Context(), o)
		},
	}
	cmd.Flags().StringVar(&o.Path, "out", "", "append to this `FILE`")
	cmd.Flags().StringVar(&o.Context, "context", "", "use the kubeconfig's context of this `NAME`, not the current one")
	cmd.Flags().StringVar(&span, "for", "", "stop after this `DURATION`, such as 12h or 7d")
	return cmd
}

// recordingSpan reads the --for of a command that follows a cluster. It is 0, for no end, if that was not given.
func recordingSpan(cmd *cobra.Command, text string) (time.Duration, error) {
	if !cmd.Flags().Changed("for") {
		return 0, nil
	}
	return clockSpan("--for", text)
}

// clockSpan reads the value of a flag that is a span of real time.
func clockSpan(flag, text string) (time.Duration, error) {
	const longest = 10 * 365 * 24 * time.Hour
	span, err := parse.FiniteSpan(text)
	if err != nil {
		return 0, input.From(err).In(flag)
	}
	if span <= 0 || int64(span) > longest.Microseconds() {
		return 0, input.Errorf("%q is out of range", text).In(flag).Fix("give more than 0, and at most ten years")
	}
	return time.Duration(span) * time.Microsecond, nil
}
