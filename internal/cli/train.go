package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
)

func newTrain() *cobra.Command {
	const weightsName = "drr-weights.json"
	flags := common{output: output{apart: weightsName}}
	cmd := &cobra.Command{
		Use:   "train [SCENARIO.yaml]",
		Short: "Train the DRR placement agent",
		Long: `Train the agent by imitating best fit and then by an evolution strategy: on your
cluster and workload, or with neither on generated ones. It writes
` + weightsName + ` into --out (default drr); use that with --set drr.weights=FILE.`,
		Example: `  rehearse train --seed 1 --out drr
  rehearse train --cluster cluster.yaml --workload jobs.csv --set drr.rounds=30`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.dir = cmp.Or(flags.dir, "drr")
			s, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			progress := newBar(cmd, "steps")
			weights, err := s.Train(cmd.Context(), progress.update)
			progress.clear()
			if err != nil {
				return err
			}
			training := report.Training{Schema: result.Schema, Outcome: weights.Training}
			return deliver(cmd, &flags.output, training, report.Trained, func(report.Training, string) []outdir.File {
				return []outdir.File{{Name: weightsName, Write: weights.Write}}
			})
		},
	}
	flags.bind(cmd)
	return cmd
}
