package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/control/admit/kueue"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter"
	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/report"
)

func newInspect() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Show what is understood, skipped and assumed of a file",
		Example: `  rehearse inspect jobs.csv
  rehearse inspect export.csv --set workload.columns=submit=Created,duration=Runtime`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.scenario(cmd, nil)
			if err != nil {
				return err
			}
			doc, err := s.Inspect(args[0])
			if err != nil {
				return err
			}
			inspection := measure.Inspect(doc)
			if err := kueue.Inspect(inspection, doc.Manifests); err != nil {
				return err
			}
			if err := karpenter.Inspect(inspection, doc.Manifests); err != nil {
				return err
			}
			return deliver(cmd, &flags.output, inspection, report.Inspection, nil)
		},
	}
	flags.bindSet(cmd)
	flags.bindJSON(cmd)
	return cmd
}
