package cli

import (
	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newDemo() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Compare policies and tuning plans on a made-up cluster",
		Example: "  rehearse demo\n  rehearse demo --out demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := out.check(); err != nil {
				return err
			}
			demo, err := study.RunDemo(cmd.Context())
			if err != nil {
				return err
			}
			return deliver(cmd, &out, demo, report.Demo, withPage(report.DemoPage))
		},
	}
	out.bind(cmd)
	return cmd
}
