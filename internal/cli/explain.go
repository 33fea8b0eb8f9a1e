package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

func newExplain() *cobra.Command {
	flags := common{output: output{apart: report.StoryName}}
	cmd := &cobra.Command{
		Use:     "explain JOB [SCENARIO.yaml]",
		Short:   "Tell one job's story: why it waited, and where it ran",
		Example: `  rehearse explain 4711 --cluster cluster.yaml --workload jobs.csv --policy easy`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.scenario(cmd, args[1:])
			if err != nil {
				return err
			}
			progress := newBar(cmd, "jobs")
			story, err := s.Explain(cmd.Context(), args[0], scenario.Options{Progress: progress.update})
			progress.clear()
			if err != nil {
				return err
			}
			return deliver(cmd, &flags.output, story, report.Story, report.StoryFiles)
		},
	}
	flags.bind(cmd)
	return cmd
}
