package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

func newPlan() *cobra.Command {
	flags := common{hasBaseline: true}
	var question study.Question
	var required []string
	cmd := &cobra.Command{
		Use:   "plan [SCENARIO.yaml]",
		Short: "Find the cheapest settings that meet your requirements",
		Long: `Search the varied settings for the cheapest that meets every requirement. A
requirement bounds any number that 'run --json' prints, named by its keys joined
with dots. Without prices, GPU-hours of capacity are minimised. With nothing
to vary, it searches the idle timeout, upscaling speed, minimums and maximums of
Ray's autoscaler, or how Karpenter's NodePools consolidate. The answer is also
printed in the format of your own files.`,
		Example: `  rehearse plan scenario.yaml --vary nodes.a100.count=4..64 --require 'wait_s.p95<=30m'
  rehearse plan scenario.yaml --policy fifo,easy --vary nodes.a100.count=4..64:2 --seeds 1-5 \
      --require 'wait_s.mean<=10m' --require 'gpu_allocation>=60%'
  rehearse plan scenario.yaml --vary nodes.a100.count=4..64 --require 'breakdowns.queue.groups.urgent.wait_s.p95<=5m'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			sweep, err := flags.sweep(cmd, args)
			if err != nil {
				return err
			}
			for _, text := range required {
				r, err := study.ParseRequirement(text)
				if err != nil {
					return err
				}
				question.Requirements = append(question.Requirements, r)
			}
			progress := newBar(cmd, "runs")
			sweep.Progress = progress.update
			answer, err := study.Plan(cmd.Context(), sweep, question)
			progress.clear()
			if err != nil {
				return err
			}
			answer.Command = flags.repeatCommand(args, answer)
			return deliver(cmd, &flags.output, answer, report.Answer, withPage(report.AnswerPage))
		},
	}
	flags.bind(cmd)
	flags.bindVary(cmd)
	flags.bindSeeds(cmd)
	cmd.Flags().StringArrayVar(&required, "require", nil,
		"a bound on the result, as `KEY<=VALUE`; also <, >=, > and =")
	cmd.Flags().StringVar(&question.Minimise, "minimise", "",
		"the `KEY` of the result to make least (default the cost)")
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "minimize", "minimise", 1))
	})
	cmd.Flags().IntVar(&question.Budget, "budget", 300,
		"try at most this many candidates; a smaller space is tried in full")
	return cmd
}

// repeatCommand returns the command line that runs a plan's winner.
func (c *common) repeatCommand(args []string, a *study.Answer) string {
	words := append([]string{"rehearse", "run"}, args...)
	chosen := a.Winner().Settings
	add := func(key, value string) {
		if isShortcut(key) {
			words = append(words, "--"+key, value)
		} else {
			words = append(words, "--set", key+"="+value)
		}
	}
	for _, f := range c.given {
		if _, varied := chosen[f.Key]; f.form == oneValue && !varied {
			add(f.Key, f.Value)
		}
	}
	for _, axis := range a.Axes {
		if value, ok := chosen[axis.Key]; ok {
			add(axis.Key, value)
		}
	}
	if len(a.Seeds) > 1 {
		words[1], words = "compare", append(words, "--seeds", c.seeds())
	} else if c.seeds() != "" {
		add("seed", fmt.Sprint(a.Seeds[0]))
	}
	return report.Command(words)
}
