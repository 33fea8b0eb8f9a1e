package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newPack() *cobra.Command {
	var flags common
	var load float64
	cmd := &cobra.Command{
		Use:   "pack [SCENARIO.yaml]",
		Short: "Measure how full each placement can pack a cluster",
		Long: `Run the experiment of the FGD paper. It has no clock: the workload's requests
arrive in a random order, none leaves, and one that does not fit is dropped.`,
		Example: `  rehearse pack --cluster nodes.csv --workload pods.csv --placement best-fit,fgd --seeds 42-51`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			sweep, err := flags.sweep(cmd, args)
			if err != nil {
				return err
			}
			progress := newBar(cmd, "runs")
			sweep.Progress = progress.update
			p, err := study.Pack(cmd.Context(), sweep, load)
			progress.clear()
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, p, report.Packing, withPage(report.PackingPage))
		},
	}
	flags.bind(cmd)
	flags.bindSeeds(cmd)
	cmd.Flags().Float64Var(&load, "load", 1.3, "stop once requests add up to this `MULTIPLE` of the cluster's GPUs")
	return cmd
}
