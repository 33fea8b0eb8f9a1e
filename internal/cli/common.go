package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/catalog"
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
	{key: "policy", usage: "which job runs when", names: catalog.All.Policies.Names},
	{key: "placement", usage: "which node it gets", names: catalog.All.Placements.Names},
	{key: "autoscaler", usage: "which nodes are bought and released", names: catalog.All.Autoscalers.Names},
	{key: "seed", usage: "the `NUMBER` that selects the random numbers (default 42)"},
}

func isShortcut(key string) bool {
	return slices.ContainsFunc(shortcuts, func(s shortcut) bool { return s.key == key })
}

// common is the flags of every command that simulates.
type common struct {
	output
	given []*flagged // in the order of the command line
	// hasBaseline is set for plan, which weighs the values that it varies against
	// the present ones. A key may then have both a single value and a list.
	hasBaseline bool
	commands    policyCommands
}

// form is what the value of a flag holds.
type form uint8

const (
	oneValue   form = iota
	nameList        // as in --policy fifo,easy
	variedList      // --vary
	seedList        // --seeds
)

// flagged is one use of a flag that sets or varies a setting.
type flagged struct {
	model.Setting
	form  form
	typed string // the flag and its value, for messages
	// replaced is set if a later flag wins over this one. fixed is set if this one
	// takes one node type out of an earlier list for all types.
	replaced, fixed bool
}

func (f *flagged) isAxis() bool { return f.form == nameList || f.form == variedList }

// settingFlag is a pflag.Value that appends to common.given.
type settingFlag struct {
	c    *common
	name string
	key  string // empty if the flag's value is KEY=VALUE
	form form   // of a value that lists several
}

func (f settingFlag) String() string { return "" }
func (f settingFlag) Type() string   { return "string" }

func (f settingFlag) Set(value string) (err error) {
	use := &flagged{Setting: model.Setting{Key: f.key, Value: value}, form: f.form, typed: "--" + f.name + " " + value}
	switch {
	case f.key == "":
		use.Setting, err = config.Split(value)
	case f.form == nameList && !strings.Contains(value, ","):
		use.form = oneValue
	case f.form == seedList && value == "": // as from a script's variable that is not set
		return nil
	}
	f.c.given = append(f.c.given, use)
	return err
}

// bind adds the flag to a command. complete may be nil.
func (f settingFlag) bind(cmd *cobra.Command, usage string, complete cobra.CompletionFunc) {
	cmd.Flags().Var(f, f.name, usage)
	if complete != nil {
		_ = cmd.RegisterFlagCompletionFunc(f.name, complete) // it fails only for a flag that does not exist
	}
}

func (c *common) bind(cmd *cobra.Command) {
	c.bindSettings(cmd)
	c.output.bind(cmd)
}

func (c *common) bindSettings(cmd *cobra.Command) {
	for _, s := range shortcuts {
		if s.names == nil {
			settingFlag{c, s.key, s.key, oneValue}.bind(cmd, s.usage, nil)
			continue
		}
		usage := s.usage + "; a `NAME` from " + strings.Join(s.names(), ", ")
		complete := cobra.FixedCompletions(s.names(), cobra.ShellCompDirectiveNoFileComp)
		settingFlag{c, s.key, s.key, nameList}.bind(cmd, usage, complete)
	}
	c.bindSet(cmd)
}

func (c *common) bindSet(cmd *cobra.Command) {
	settingFlag{c, "set", "", oneValue}.
		bind(cmd, "change a setting, as `KEY=VALUE`; see 'rehearse settings'", completeKeys)
}

func (c *common) bindVary(cmd *cobra.Command) {
	settingFlag{c, "vary", "", variedList}.
		bind(cmd, "try several values, as `KEY=V1,V2` or KEY=LOW..HIGH[:STEP]", completeKeys)
}

func (c *common) bindSeeds(cmd *cobra.Command) {
	settingFlag{c, "seeds", "seed", seedList}.bind(cmd, "repeat each run with these `SEEDS`, such as 1-10", nil)
}

func completeKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var keys []string
	for _, k := range scenario.Defaults().Keys() {
		keys = append(keys, cobra.CompletionWithDesc(k.ShortName()+"=", k.Doc))
	}
	return keys, cobra.ShellCompDirectiveNoSpace
}

// scenario returns the scenario of one run. args holds its file, if it has one.
func (c *common) scenario(cmd *cobra.Command, args []string) (*scenario.Scenario, error) {
	s, err := c.sweep(cmd, args)
	if err == nil && len(s.Axes) > 0 {
		return nil, input.Errorf("--%s has several values, but this command makes one run", s.Axes[0].Key).
			Fix("use `rehearse compare`")
	}
	return s.Base, err
}

// sweep returns the runs that the flags ask for. args is the scenario files, if there are any.
func (c *common) sweep(cmd *cobra.Command, args []string) (s study.Sweep, err error) {
	scenarios, err := c.scenarios(cmd, args)
	if err != nil {
		return s, err
	}
	s.Base = scenarios[0]
	c.settle(cmd)
	for _, f := range c.given {
		if f.fixed && !f.replaced {
			s.Fixed = append(s.Fixed, f.Setting)
		}
	}
	for _, f := range append(c.winners(nameList), c.winners(variedList)...) {
		axis, err := study.ParseAxis(f.Key + "=" + f.Value)
		if err != nil {
			return s, err
		}
		s.Axes = append(s.Axes, axis)
	}
	if seeds := c.seeds(); seeds != "" {
		s.Seeds, err = study.ParseSeeds(seeds)
	}
	if err == nil && len(args) > 1 {
		err = s.VaryFiles(args, scenarios)
	}
	return s, cmp.Or(err, c.check())
}

// scenarios returns each file with the single values of the flags, or those values alone if there is no file.
func (c *common) scenarios(cmd *cobra.Command, paths []string) (all []*scenario.Scenario, err error) {
	more, err := c.outsidePolicies(cmd)
	if err != nil {
		return nil, err
	}
	var values []model.Setting
	for _, f := range c.given {
		if f.form == oneValue { // one that is replaced is still checked
			values = append(values, f.Setting)
		}
	}
	empty := scenario.New(cmd.InOrStdin()).WithCustom(scenario.Custom{More: more})
	if len(paths) == 0 {
		return []*scenario.Scenario{empty.With(values...)}, nil
	}
	for _, path := range paths {
		s, err := empty.WithFile(path)
		if err != nil {
			return nil, err
		}
		all = append(all, s.With(values...))
	}
	return all, nil
}

// winners returns the flags of one form that no later flag has replaced.
func (c *common) winners(of form) []*flagged {
	return slices.DeleteFunc(slices.Clone(c.given), func(f *flagged) bool { return f.form != of || f.replaced })
}

// seeds returns the value of --seeds, or "".
func (c *common) seeds() string {
	if lists := c.winners(seedList); len(lists) > 0 {
		return lists[0].Value
	}
	return ""
}
