package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
)

func newManifests() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "manifests [SCENARIO.yaml]",
		Short: "Print what the settings change in Kueue's, Karpenter's or Ray's own files",
		Long: `Print the ClusterQueues, Cohorts and NodePools that the settings change, as YAML
for kubectl, and the fields that they change in a Ray cluster file or KubeRay
manifest. It takes the flags of the row that you chose from compare or plan.`,
		Example: `  rehearse manifests --cluster history.jsonl --set 'kueue.queue.*.cohort=all' | kubectl diff -f -`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			setup, err := s.Resolve()
			if err != nil {
				return err
			}
			text, err := setup.Edited()
			if err != nil {
				return err
			}
			if len(text) == 0 {
				return input.Errorf("no setting changes an object of Kueue's, a NodePool or a Ray cluster").
					Fix("add one, such as --set kueue.queue.NAME.quota=16; " +
						"see 'rehearse settings kueue' and 'rehearse settings karpenter'")
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	flags.bindSettings(cmd)
	return cmd
}
