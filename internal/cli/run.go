package cli

import (
	"cmp"
	"context"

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
			res, err := flags.simulate(cmd, s, scenario.Options{SoFar: true})
			if res == nil {
				return err
			}
			if res.Partial != nil { // the interrupt must not also stop the files from being written
				cmd.SetContext(context.WithoutCancel(cmd.Context()))
			}
			undelivered := deliver(cmd, &flags.output, res, report.Run, export.RunFiles)
			return cmp.Or(undelivered, err)
		},
	}
	flags.bind(cmd)
	flags.bindPolicyCommand(cmd)
	return cmd
}

// simulate makes one run, with as much detail as the output needs.
func (o *output) simulate(
	cmd *cobra.Command, s *scenario.Scenario, options scenario.Options,
) (*result.Result, error) {
	progress := newBar(cmd, "jobs")
	defer progress.clear()
	options.History, options.Progress = o.dir != "", progress.update
	return s.Simulate(cmd.Context(), options)
}
