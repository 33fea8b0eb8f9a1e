package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/karpenter"
	"github.com/rehearse/rehearse/internal/read/kueue"
)

func newManifests() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "manifests [SCENARIO.yaml]",
		Short: "Print the objects that kueue.* and karpenter.* settings change, ready to apply",
		Long: `Print the ClusterQueues, Cohorts and NodePools that the settings change, as YAML
for kubectl. It takes the flags of the row that you chose from compare or plan.`,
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
			queues, queueErr := kueue.Edited(setup.Manifests)
			pools, poolErr := karpenter.Edited(setup.Manifests)
			if err := cmp.Or(queueErr, poolErr); err != nil {
				return err
			}
			text := slices.Concat(queues, pools)
			if len(text) == 0 {
				return input.Errorf("no setting changes an object of Kueue's, or a NodePool").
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
