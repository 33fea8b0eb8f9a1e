package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/export"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

func newRun() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "run [SCENARIO.yaml]",
		Short: "Replay a workload on a cluster",
		Example: `  rehearse run --cluster cluster.yaml --workload jobs.csv --policy easy
  rehearse run scenario.yaml --set nodes.a100.count=10 --out results`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			res, err := flags.simulate(cmd, s)
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, res, report.Run, export.RunFiles)
		},
	}
	flags.bind(cmd)
	return cmd
}

// simulate makes one run, with as much detail as the output needs.
func (o *output) simulate(cmd *cobra.Command, s *scenario.Scenario) (*result.Result, error) {
	progress := newBar(cmd, "jobs")
	defer progress.clear()
	return s.Simulate(cmd.Context(), scenario.Options{History: o.dir != "", Progress: progress.update})
}
