package cli

import (
	"cmp"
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
	var shardText, baseline string
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO.yaml...]",
		Short: "Run several scenarios or settings side by side",
		Long: `Run every combination of the listed files and values, on all cores. --policy,
--placement and --autoscaler take lists, and --vary does for any other setting. With
--out each run is saved as it ends, so the same command resumes a sweep that was stopped.`,
		Example: `  rehearse compare --cluster cluster.yaml --workload jobs.csv --policy fifo,easy,fgd
  rehearse compare today.yaml buy.yaml rent.yaml --baseline today
  rehearse compare scenario.yaml --vary nodes.a100.count=8,10,12 --seeds 1-10
  rehearse compare scenario.yaml --policy fifo,easy --seeds 1-100 --shard 0/8 --out sweep`,
		RunE: func(cmd *cobra.Command, args []string) error {
			sweep, err := flags.sweep(cmd, args)
			sweep.Baseline = baseline
			switch {
			case err != nil:
				return err
			case flags.dir != "":
				return compareInto(cmd, &flags.output, sweep, shardText)
			case shardText != "":
				return input.Errorf("a shard needs somewhere to keep its runs").Fix("give --out DIR")
			}
			progress := newBar(cmd, "runs")
			sweep.Progress = progress.update
			c, err := study.Compare(cmd.Context(), sweep)
			progress.clear()
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, c, report.Comparison, withPage(report.ComparisonPage))
		},
	}
	flags.bind(cmd)
	flags.bindPolicyCommand(cmd)
	flags.bindVary(cmd)
	flags.bindSeeds(cmd)
	bindBaseline(cmd, &baseline)
	cmd.Flags().StringVar(&shardText, "shard", "",
		"make only the runs of shard `I/N`, from 0; auto reads it from a Slurm array or Indexed Job")
	return cmd
}

func bindBaseline(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "baseline", "", "give differences against the row of this `NAME` (default the first)")
}

// compareInto saves the runs of a shard under --out, and delivers the comparison
// if the shard is all of it.
func compareInto(cmd *cobra.Command, out *output, sweep study.Sweep, shardText string) error {
	shard, err := study.ParseShard(cmp.Or(shardText, study.Whole.String()), os.Getenv)
	if err != nil {
		return err
	}
	progress := newBar(cmd, "runs")
	sweep.Progress = progress.update
	part, err := study.CompareInto(cmd.Context(), sweep, shard, out.dir, func(aside string) {
		note(cmd, "Another version of Rehearse made the runs in %s, and its figures may differ, "+
			"so every run of every shard is to be made again. The earlier ones are kept in %s.", out.dir, aside)
	})
	progress.clear()
	if err != nil {
		return err
	}
	if part.Resumed > 0 {
		runs := report.Counted(part.Resumed, "run")
		fmt.Fprintf(cmd.ErrOrStderr(), "Resumed: %s in %s had already finished.\n", runs, out.dir)
	}
	if shard == study.Whole {
		return deliverMerged(cmd, out, []string{out.dir}, sweep.Baseline)
	}
	return deliver(cmd, &output{json: out.json}, part, func(w io.Writer, p *study.Part) {
		fmt.Fprintf(w, "Shard %v saved %d of the %d runs in %s. Join the shards with 'rehearse merge'.\n",
			p.Shard, len(p.Runs), p.Total, report.Plain(out.dir))
	}, nil)
}

func newMerge() *cobra.Command {
	var out output
	var baseline string
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the shards of a comparison",
		Long: `Join the --out folders of 'compare --shard' into the comparison that one process
would have made. Missing shards and shards of different inputs are refused.`,
		Example: `  rehearse merge shard-0 shard-1 shard-2 --out results`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			return deliverMerged(cmd, &out, dirs, baseline)
		},
	}
	out.bind(cmd)
	bindBaseline(cmd, &baseline)
	return cmd
}

func deliverMerged(cmd *cobra.Command, out *output, dirs []string, baseline string) error {
	c, err := study.Merge(dirs, baseline)
	if err := cmp.Or(err, out.check()); err != nil {
		return err
	}
	return deliver(cmd, out, c, report.Comparison, withPage(report.ComparisonPage))
}
