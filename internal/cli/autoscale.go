package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale/situation"
	"github.com/rehearse/rehearse/internal/read/source"
)

func newAutoscale() *cobra.Command {
	var name string
	var why bool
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
			if !slices.Contains(situation.Autoscalers, name) {
				return input.Unknown("autoscaler", name, situation.Autoscalers)
			}
			f, err := source.Open(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			defer f.Close()
			out := bufio.NewWriter(cmd.OutOrStdout())
			return cmp.Or(answerLines(cmd, f, json.NewEncoder(out), name, why), out.Flush())
		},
	}
	cmd.Flags().StringVar(&name, "autoscaler", situation.Autoscalers[0], strings.Join(situation.Autoscalers, ", "))
	cmd.Flags().BoolVar(&why, "why", false, "add the reasons: scores, tie-breaks and the limits that bind")
	cmd.Flags().Bool("json", true, "accepted for symmetry; the output is always JSON")
	return cmd
}

func answerLines(cmd *cobra.Command, f *source.File, out *json.Encoder, name string, why bool) error {
	for line, ok := f.Next(); ok && cmd.Context().Err() == nil; line, ok = f.Next() {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var answer *situation.Answer
		c, err := situation.Parse([]byte(line))
		if err == nil {
			answer, err = c.Answer(name, why)
		}
		if err != nil {
			return input.From(err).At(f.Name, f.Line())
		}
		if err := out.Encode(answer); err != nil {
			return err
		}
	}
	return cmp.Or(f.Err(), cmd.Context().Err())
}
