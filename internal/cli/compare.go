package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/outdir"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newCompare() *cobra.Command {
	var flags sweepFlags
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO.yaml]",
		Short: "Run several settings side by side",
		Long: `Run every combination of the listed values, on all cores. --policy, --placement
and --autoscaler take lists, and --vary does for any other setting.`,
		Example: `  rehearse compare --cluster cluster.yaml --workload jobs.csv --policy fifo,easy,fgd
  rehearse compare scenario.yaml --vary nodes.a100.count=8,10,12 --seeds 1-10`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			sweep, err := flags.sweep(cmd, args)
			if err != nil {
				return err
			}
			progress := newBar(cmd.ErrOrStderr(), "runs")
			sweep.Progress = progress.update
			c, err := study.Compare(cmd.Context(), sweep)
			if progress.clear(); err != nil {
				return err
			}
			return deliver(cmd, &flags.output, c, report.Comparison, summaryOnly)
		},
	}
	flags.bind(cmd)
	flags.bindVary(cmd)
	flags.bindSeeds(cmd)
	return cmd
}

func summaryOnly[T any](document T) []outdir.File { return []outdir.File{report.Summary(document)} }
