package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// shortcut is a flag that stands for --set with the same key.
type shortcut struct {
	key, usage string
	// names lists its values, for help and completion. A study takes a list of them.
	names func() []string
}

var shortcuts = []shortcut{
	{key: "cluster", usage: "the `FILE` that lists the nodes"},
	{key: "workload", usage: "the `FILE` that lists the jobs, or - for stdin"},
	{key: "policy", usage: "which job runs when", names: scenario.Policies},
	{key: "placement", usage: "which node it gets", names: scenario.Placements},
	{key: "autoscaler", usage: "which nodes are bought and released", names: scenario.Autoscalers},
	{key: "seed", usage: "the `NUMBER` that selects the random numbers (default 42)"},
}

func isShortcut(key string) bool {
	return slices.ContainsFunc(shortcuts, func(s shortcut) bool { return s.key == key })
}

// common is the flags of every command that simulates.
type common struct {
	output
	given []flagged // in the order of the command line, so that the later wins
}

type flagged struct {
	model.Setting
	mayList bool
}

// settingFlag is a pflag.Value that appends to common.given.
type settingFlag struct {
	c *common
	shortcut
}

func (f settingFlag) String() string { return "" }
func (f settingFlag) Type() string   { return "string" }

func (f settingFlag) Set(value string) (err error) {
	s := model.Setting{Key: f.key, Value: value}
	if f.key == "" {
		s, err = config.Split(value)
	}
	f.c.given = append(f.c.given, flagged{s, f.names != nil})
	return err
}

func (c *common) bind(cmd *cobra.Command) {
	for _, s := range shortcuts {
		usage := s.usage
		if s.names != nil {
			usage += "; a `NAME` from " + strings.Join(s.names(), ", ")
		}
		cmd.Flags().Var(settingFlag{c, s}, s.key, usage)
		if s.names != nil {
			// This fails only for a flag that does not exist.
			_ = cmd.RegisterFlagCompletionFunc(s.key, cobra.FixedCompletions(s.names(), cobra.ShellCompDirectiveNoFileComp))
		}
	}
	c.bindSet(cmd)
	c.output.bind(cmd)
}

func (c *common) bindSet(cmd *cobra.Command) {
	cmd.Flags().Var(settingFlag{c: c}, "set", "change a setting, as `KEY=VALUE`; see 'rehearse settings'")
	_ = cmd.RegisterFlagCompletionFunc("set", completeKeys) // the flag exists
}

func completeKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var keys []string
	for _, k := range scenario.Keys().Keys {
		keys = append(keys, cobra.CompletionWithDesc(k.ShortName()+"=", k.Doc))
	}
	return keys, cobra.ShellCompDirectiveNoSpace
}

// scenario returns the scenario of one run. args holds its file, if it has one.
func (c *common) scenario(cmd *cobra.Command, args []string) (*scenario.Scenario, error) {
	s, axes, err := c.scenarioAndLists(cmd, args)
	if err == nil && len(axes) > 0 {
		return nil, input.Errorf("--%s has several values, but this command makes one run", axes[0].Key).Fix("use `rehearse compare`")
	}
	return s, err
}

// scenarioAndLists also returns the flags that were given a list of names.
func (c *common) scenarioAndLists(cmd *cobra.Command, args []string) (s *scenario.Scenario, axes []study.Axis, err error) {
	s = scenario.New(cmd.InOrStdin())
	for _, path := range args {
		s, err = s.WithFile(path)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, f := range c.given {
		if !f.mayList || !strings.Contains(f.Value, ",") {
			s = s.With(f.Setting)
			continue
		}
		axis, err := study.ParseAxis(f.Key + "=" + f.Value)
		if err != nil {
			return nil, nil, err
		}
		axes = append(axes, axis)
	}
	return s, axes, c.check()
}

// sweepFlags is the flags of a command that makes many runs.
type sweepFlags struct {
	common
	vary  []string
	seeds string
}

func (f *sweepFlags) bindSeeds(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.seeds, "seeds", "", "repeat each run with these `SEEDS`, such as 1-10")
}

func (f *sweepFlags) bindVary(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.vary, "vary", nil, "try several values, as `KEY=V1,V2` or KEY=LOW..HIGH[:STEP]")
	_ = cmd.RegisterFlagCompletionFunc("vary", completeKeys) // the flag exists
}

func (f *sweepFlags) sweep(cmd *cobra.Command, args []string) (s study.Sweep, err error) {
	s.Base, s.Axes, err = f.scenarioAndLists(cmd, args)
	if err != nil {
		return s, err
	}
	for _, text := range f.vary {
		axis, err := study.ParseAxis(text)
		if err != nil {
			return s, err
		}
		s.Axes = append(s.Axes, axis)
	}
	if f.seeds != "" {
		s.Seeds, err = study.ParseSeeds(f.seeds)
	}
	return s, err
}
