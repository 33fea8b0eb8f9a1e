package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

func newSettings() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "settings [WORD]",
		Short: "List the keys that --set, --vary and scenario files take",
		Example: `  rehearse settings autoscaler
  rehearse settings --schema > scenario.schema.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				return report.JSON(cmd.OutOrStdout(), scenario.Defaults().Schema())
			}
			word, listed := strings.ToLower(strings.Join(args, "")), 0
			docs := scenario.Defaults().Help()
			names := slices.Sorted(maps.Keys(docs))
			for _, name := range names {
				if strings.Contains(strings.ToLower(name), word) {
					listed++
					fmt.Fprintf(cmd.OutOrStdout(), "%s\n    %s\n", name, docs[name])
				}
			}
			if listed == 0 {
				return input.Unknown("setting", word, names)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print a JSON Schema of scenario files, for editors")
	return cmd
}
