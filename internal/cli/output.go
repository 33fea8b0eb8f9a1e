package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/report"
)

// output is where a result goes.
type output struct {
	json bool
	dir  string
	// apart, if set, is the one file that the command adds to the folder. It
	// replaces no earlier result.
	apart string
}

func (o *output) bindJSON(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON in place of tables")
}

func (o *output) bind(cmd *cobra.Command) {
	o.bindJSON(cmd)
	cmd.Flags().StringVar(&o.dir, "out", "", "also write the results into this `DIR`")
}

// check refuses a folder that is not Rehearse's to write in, before any work.
func (o *output) check() error {
	if o.dir == "" {
		return nil
	}
	if o.apart != "" {
		return outdir.Check(o.dir, o.apart)
	}
	return outdir.Check(o.dir, report.SummaryName, report.PageName)
}

// deliver prints a document, and writes its files if --out was given. It prints
// first, so that a full disk does not cost the user the result.
func deliver[T any](cmd *cobra.Command, o *output, document T,
	text func(io.Writer, T), files func(document T, command string) []outdir.File) error {
	var b bytes.Buffer
	if !o.json {
		text(&b, document)
	} else if err := report.JSON(&b, document); err != nil {
		return err
	}
	if _, err := b.WriteTo(cmd.OutOrStdout()); err != nil || o.dir == "" {
		return err
	}
	list := files(document, commandLine(cmd.Context()))
	write := outdir.Write
	if o.apart != "" {
		write = outdir.Add
	}
	if err := write(cmd.Context(), o.dir, list...); err != nil {
		return err
	}
	names := make([]string, len(list))
	for i, f := range list {
		names[i] = f.Name
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nWrote %s in %s\n", strings.Join(names, ", "), o.dir)
	return nil
}
