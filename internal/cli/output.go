package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/rehearse/rehearse/internal/report/page"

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

// argsKey finds the command line in a context, as it was typed. Cobra does not keep it.
type argsKey struct{}

// commandLine returns the command that writes the same files again. It names a
// fixed folder and drops --json, so that a report does not depend on either.
func commandLine(ctx context.Context) string {
	args, _ := ctx.Value(argsKey{}).([]string)
	words := []string{"rehearse"}
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		flag, _, joined := strings.Cut(args[0], "=")
		switch {
		case flag == "--out" && !joined && len(args) > 1:
			args = args[1:]
		case flag != "--out" && flag != "--json":
			words = append(words, args[0])
		}
	}
	return report.Command(append(append(words, "--out", "results"), args...))
}
