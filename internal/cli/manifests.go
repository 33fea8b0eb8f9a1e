package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/kueue"
)

func newManifests() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "manifests [SCENARIO.yaml]",
		Short: "Print the objects that kueue.* settings change, ready to apply",
		Long: `Print the ClusterQueues and Cohorts that the settings change, as YAML for
kubectl. It takes the flags of the row that you chose from compare or plan.`,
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
			text, err := kueue.Edited(setup.Manifests)
			if err != nil {
				return err
			}
			if len(text) == 0 {
				return input.Errorf("no setting changes an object of Kueue's").
					Fix("add one, such as --set kueue.queue.NAME.quota=16; see 'rehearse settings kueue'")
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	flags.bindSettings(cmd)
	return cmd
}
