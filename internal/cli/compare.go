package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newCompare() *cobra.Command {
	var flags common
	var shardText string
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO.yaml]",
		Short: "Run several settings side by side",
		Long: `Run every combination of the listed values, on all cores. --policy, --placement
and --autoscaler take lists, and --vary does for any other setting. With --out each
run is saved as it ends, so the same command resumes a sweep that was stopped.`,
		Example: `  rehearse compare --cluster cluster.yaml --workload jobs.csv --policy fifo,easy,fgd
  rehearse compare scenario.yaml --vary nodes.a100.count=8,10,12 --seeds 1-10
  rehearse compare scenario.yaml --policy fifo,easy --seeds 1-100 --shard 0/8 --out sweep`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			sweep, err := flags.sweep(cmd, args)
			if err != nil {
				return err
			}
			shard := study.Whole
			if shardText != "" {
				shard, err = study.ParseShard(shardText, os.Getenv)
				if err != nil {
					return err
				}
			}
			progress := newBar(cmd.ErrOrStderr(), "runs")
			sweep.Progress = progress.update
			if flags.dir == "" {
				if shardText != "" {
					return input.Errorf("a shard needs somewhere to keep its runs").Fix("give --out DIR")
				}
				c, err := study.Compare(cmd.Context(), sweep)
				progress.clear()
				if err != nil {
					return err
				}
				return deliverComparison(cmd, &flags.output, c)
			}
			part, err := study.CompareInto(cmd.Context(), sweep, shard, flags.dir)
			progress.clear()
			if err != nil {
				return err
			}
			return deliverPart(cmd, &flags.output, part)
		},
	}
	flags.bind(cmd)
	flags.bindVary(cmd)
	flags.bindSeeds(cmd)
	cmd.Flags().StringVar(&shardText, "shard", "", "make only the runs of shard `I/N`, from 0; auto reads it from a Slurm array or Indexed Job")
	return cmd
}

// deliverPart delivers the comparison if a shard is all of it.
func deliverPart(cmd *cobra.Command, out *output, part *study.Part) error {
	if part.Resumed > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Resumed: %s in %s had already finished.\n", report.Counted(part.Resumed, "run"), out.dir)
	}
	if part.Shard != study.Whole {
		return deliver(cmd, &output{json: out.json}, part, func(w io.Writer, p *study.Part) {
			fmt.Fprintf(w, "Shard %v saved %d of the %d runs in %s. Join the shards with 'rehearse merge'.\n", p.Shard, len(p.Runs), p.Total, report.Plain(out.dir))
		}, nil)
	}
	c, err := study.Merge([]string{out.dir})
	if err != nil {
		return err
	}
	return deliverComparison(cmd, out, c)
}

func deliverComparison(cmd *cobra.Command, out *output, c *study.Comparison) error {
	return deliver(cmd, out, c, report.Comparison, report.ComparisonFiles)
}
