package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule/outside"
)

// policyCommands is the outside schedulers. They are flags and not settings, so that no file can run a program.
type policyCommands struct {
	lines   []string
	timeout string
	once    bool
}

func (c *common) bindPolicyCommand(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&c.commands.lines, "policy-command", nil,
		"a shell `COMMAND` that schedules over JSON lines, as the policy named command")
	cmd.Flags().StringVar(&c.commands.timeout, "policy-timeout", "20s",
		"the `DURATION` that it may take over one reply")
	cmd.Flags().BoolVar(&c.commands.once, "policy-once", false,
		"start it only once for a run, even if the autoscaler has several timings to try")
}

// outsidePolicies returns the commands as policies, and adds them to those that --policy lists.
func (c *common) outsidePolicies(cmd *cobra.Command) (policies []*control.Policy, err error) {
	if len(c.commands.lines) == 0 {
		return nil, nil
	}
	patience, err := clockSpan("--policy-timeout", c.commands.timeout)
	if err != nil {
		return nil, err
	}
	var names []string
	c.given = slices.DeleteFunc(c.given, func(f *flagged) bool {
		if f.Key == "policy" {
			names = strings.Split(f.Value, ",")
		}
		return f.Key == "policy"
	})
	for i, line := range c.commands.lines {
		name := "command"
		if i > 0 {
			name += "-" + strconv.Itoa(i+1)
		}
		command := outside.Command{Line: line, Patience: patience, Once: c.commands.once, Stderr: cmd.ErrOrStderr()}
		policies = append(policies, command.Policy(cmd.Context(), name))
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return policies, settingFlag{c, "policy", "policy", nameList}.Set(strings.Join(names, ","))
}
