package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newDemo() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Compare policies on a made-up cluster",
		Example: "  rehearse demo\n  rehearse demo --out demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := out.check(); err != nil {
				return err
			}
			c, err := study.Compare(cmd.Context(), study.Demo())
			if err != nil {
				return err
			}
			return deliver(cmd, &out, c, func(w io.Writer, c *study.Comparison) {
				fmt.Fprintf(w, "%s\n\n", study.DemoIntro)
				report.Comparison(w, c)
				fmt.Fprintln(w, "\nNext, with your own files: rehearse compare --cluster FILE --workload FILE --policy fifo,easy")
			}, summaryOnly)
		},
	}
	out.bind(cmd)
	return cmd
}
