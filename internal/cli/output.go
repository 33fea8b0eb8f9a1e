package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/page"
)

// output is where a result goes.
type output struct {
	json bool
	dir  string
	// apart, if set, is the one file that the command adds to the folder. It
	// replaces no earlier result.
	apart string
	// also is the files that the command writes beside its summary and its page.
	also []string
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
	return outdir.Check(o.dir, append([]string{report.SummaryName, report.PageName}, o.also...)...)
}

// keptInputs returns copies of what came from stdin and from pipes, and where each path's will be.
func (o *output) keptInputs(cmd *cobra.Command) (files []outdir.File, places map[string]string) {
	s, isKept := cmd.InOrStdin().(*streams)
	if !isKept || o.apart != "" {
		return nil, nil
	}
	files, places, err := s.keep(o.dir)
	if err != nil {
		note(cmd, "The report's command needs the piped input again, since no copy could be kept: %v.", err)
	}
	return files, places
}

// withPage gives deliver the files of a document that has a page and nothing more.
func withPage[T any](pageOf func(T) *page.Page) func(T, string) []outdir.File {
	return func(document T, command string) []outdir.File {
		return report.Files(document, pageOf(document), command)
	}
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
	inputs, places := o.keptInputs(cmd)
	list := append(files(document, commandLine(cmd, places)), inputs...)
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
