package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/read/source"
)

func newAutoscale() *cobra.Command {
	var name string
	var why bool
	answering := catalog.All.Autoscalers.Where(func(a *control.Autoscaler) bool { return a.Answer != nil })
	cmd := &cobra.Command{
		Use:   "autoscale FILE",
		Short: "Say what an autoscaler would do in one situation",
		Long: `Reads one situation a line, as JSON, and writes one decision a line. "-" is stdin.

A situation has these keys, where a SHAPE is {"resources": {"CPU": 1}, "count": 8}:

  node_types         [{name, resources, min_workers, max_workers, idle_timeout_s, price, sold_out}]
  head_type, max_workers, upscaling_speed, idle_timeout_s
  nodes              [{id, type, state: "running" or "pending", head, available, total, idle_s}]
  launching          [{type, count}]
  demands            [SHAPE]
  placement_groups   [{strategy, bundles: [SHAPE]}]
  request_resources  [SHAPE]`,
		Example: `  echo '{"node_types": [{"name": "cpu", "resources": {"CPU": 4}}], "max_workers": 10, ` +
			`"demands": [{"resources": {"CPU": 1}, "count": 20}]}' |
    rehearse autoscale --why -`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			autoscaler, err := answering.Find("autoscaler", name)
			if err != nil {
				return err
			}
			f, err := source.Open(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			defer f.Close()
			out := bufio.NewWriter(cmd.OutOrStdout())
			return cmp.Or(answerLines(cmd, f, json.NewEncoder(out), autoscaler, why), out.Flush())
		},
	}
	cmd.Flags().StringVar(&name, "autoscaler", answering[0].Name, strings.Join(answering.Names(), ", "))
	cmd.Flags().BoolVar(&why, "why", false, "add the reasons: scores, tie-breaks and the limits that bind")
	cmd.Flags().Bool("json", true, "accepted for symmetry; the output is always JSON")
	return cmd
}

func answerLines(cmd *cobra.Command, f *source.File, out *json.Encoder, a *control.Autoscaler, why bool) error {
	for line, ok := f.Next(); ok && cmd.Context().Err() == nil; line, ok = f.Next() {
		if strings.TrimSpace(line) == "" {
			continue
		}
		answer, err := a.Answer([]byte(line), why)
		if err != nil {
			return input.From(err).At(f.Name, f.Line())
		}
		if err := out.Encode(answer); err != nil {
			return err
		}
	}
	return cmp.Or(f.Err(), cmd.Context().Err())
}
