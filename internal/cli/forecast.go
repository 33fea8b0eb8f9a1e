package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newForecast() *cobra.Command {
	var flags common
	var q study.Enquiry
	cmd := &cobra.Command{
		Use:   "forecast [SCENARIO.yaml] --at TIME",
		Short: "Say when the pending jobs will start",
		Long: `Start from what runs and waits at an instant, and play many futures. Run times and
further arrivals are learned from the earlier history. Nothing later than --at is used.

A job to --try has a time and a size, and may have any other of these fields:
gpus, cpus, memory and nodes, each for the whole job; gpu_model, user, account, qos, partition.`,
		Example: `  rehearse forecast --cluster slurm.conf --workload sacct.txt --set workload.add=jobs.txt \
    --at 2026-03-04T10:30:00 --user ann --try gpus=8,time=4h --try gpus=16,time=2h`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if q.At == "" {
				return input.Errorf("a forecast needs an instant").Fix("give --at TIME, when the export was taken")
			}
			if q.At == "now" { // so that the report's command names the instant
				q.At = time.Now().UTC().Format(time.RFC3339)
			}
			s, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			progress := newBar(cmd, "futures")
			q.Progress = progress.update
			f, err := study.Predict(cmd.Context(), s, q)
			progress.clear()
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, f, report.Forecast, withPage(report.ForecastPage))
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVar(&q.At, "at", "", "the `TIME` at which the export was taken, or any earlier one; or now")
	cmd.Flags().StringSliceVar(&q.Users, "user", nil, "show only the jobs of these `USERS`")
	cmd.Flags().StringSliceVar(&q.Jobs, "job", nil, "show only the jobs or arrays with these `IDS`")
	cmd.Flags().StringArrayVar(&q.Tries, "try", nil,
		"also answer for a `JOB` not yet submitted, such as gpus=8,time=4h")
	return cmd
}
