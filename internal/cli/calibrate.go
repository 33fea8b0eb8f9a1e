package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study/calibrate"
)

func newCalibrate() *cobra.Command {
	flags := common{output: output{also: []string{report.ScenarioName}}}
	cmd := &cobra.Command{
		Use:   "calibrate [SCENARIO.yaml] --out DIR",
		Short: "Find a site's hidden rules in its log",
		Long: `Search a log with real start times for the caps, calendars, outages and scheduler settings
that explain its waits. --out writes them to DIR/scenario.yaml, each with its evidence.
Every command takes that file as it is.`,
		Example: `  rehearse calibrate --cluster slurm.conf --workload sacct.txt --out site
  rehearse compare site/scenario.yaml --vary nodes.a100.count=8,10,12`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			progress := newBar(cmd, "replays at most")
			c, err := calibrate.Run(cmd.Context(), s, progress.update)
			progress.clear()
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, c, report.Calibration, report.CalibrationFiles)
		},
	}
	flags.bind(cmd)
	return cmd
}
