package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/outdir"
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
			c, err := study.Compare(cmd.Context(), study.Demo())
			if err != nil {
				return err
			}
			tuning, err := demoExperiments(cmd.Context())
			if err != nil {
				return err
			}
			return deliver(cmd, &out, demos{c, tuning}, func(w io.Writer, _ demos) {
				fmt.Fprintf(w, "%s\n\n", study.DemoIntro)
				report.Comparison(w, c)
				fmt.Fprintf(w, "\n\n%s\n\n", study.DemoExperimentIntro)
				report.Comparison(w, tuning)
				fmt.Fprintln(w, "\nNext, with your own files: rehearse compare --cluster FILE --workload FILE --policy fifo,easy")
			}, func(d demos, command string) []outdir.File {
				return []outdir.File{report.Summary(d), report.DemoPage(c, tuning, command)}
			})
		},
	}
	out.bind(cmd)
	return cmd
}

// demos is the comparison of policies, with that of tuning plans as one more key.
type demos struct {
	*study.Comparison
	Experiments *study.Comparison `json:"experiments"`
}

func demoExperiments(ctx context.Context) (*study.Comparison, error) {
	sweep, err := study.DemoExperiment()
	if err != nil {
		return nil, err
	}
	return study.Compare(ctx, sweep)
}
