package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newMerge() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the shards of a comparison",
		Long: `Join the --out folders of 'compare --shard' into the comparison that one process
would have made. Missing shards and shards of different inputs are refused.`,
		Example: `  rehearse merge shard-0 shard-1 shard-2 --out results`,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, dirs []string) error { return deliverMerged(cmd, &out, dirs) },
	}
	out.bind(cmd)
	return cmd
}

func deliverMerged(cmd *cobra.Command, out *output, dirs []string) error {
	c, err := study.Merge(dirs)
	if err := cmp.Or(err, out.check()); err != nil {
		return err
	}
	return deliver(cmd, out, c, report.Comparison, report.ComparisonFiles)
}
