package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// note tells the user something about the command line.
func note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "note:", report.Plain(fmt.Sprintf(format, args...)))
}

func noteReplaced(cmd *cobra.Command, earlier, later string) {
	note(cmd, "%s replaces %s, because the later flag wins.", later, earlier)
}

// canonical returns the one name of a setting that has two.
func canonical(key string) string {
	if k := scenario.Defaults().Find(key); k != nil {
		return k.Name
	}
	return key
}

// covers reports whether f sets all that another flag does.
func (f *flagged) covers(other *flagged) bool {
	field, ofAllTypes := strings.CutPrefix(f.Key, "nodes.*.")
	return canonical(f.Key) == canonical(other.Key) ||
		ofAllTypes && strings.HasPrefix(other.Key, "nodes.") && strings.HasSuffix(other.Key, "."+field)
}

// settle lets the later of two flags for one setting win, and says what that drops.
func (c *common) settle(cmd *cobra.Command) {
	for i, later := range c.given {
		for _, earlier := range c.given[:i] {
			switch {
			case earlier.replaced || !later.covers(earlier) && !earlier.covers(later):
			case c.hasBaseline && earlier.form == oneValue && later.isAxis(): // both count
			case c.hasBaseline && earlier.form == variedList && later.form == oneValue:
				note(cmd, "%s gives only the present settings; the search is still %s.", later.typed, earlier.typed)
			case later.covers(earlier):
				earlier.replaced = true
				if later.Value != earlier.Value || !earlier.covers(later) {
					noteReplaced(cmd, earlier.typed, later.typed)
				}
			case earlier.isAxis() && later.form == oneValue:
				later.fixed = true
			}
		}
	}
}

// noteRepeats makes the other flags that hold one value, such as --out, say when
// a second use replaces the first.
func noteRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		switch f.Value.(type) {
		case settingFlag, pflag.SliceValue:
		default:
			f.Value = notingValue{f.Value, f, cmd}
		}
	})
	for _, sub := range cmd.Commands() {
		noteRepeats(sub)
	}
}

type notingValue struct {
	pflag.Value
	flag *pflag.Flag
	cmd  *cobra.Command
}

func (v notingValue) Set(value string) error {
	prefix, earlier := "--"+v.flag.Name+"=", v.String()
	err := v.Value.Set(value)
	if err == nil && v.flag.Changed && v.String() != earlier {
		noteReplaced(v.cmd, prefix+earlier, prefix+value)
	}
	return err
}
