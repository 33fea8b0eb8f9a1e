package report

import (
	"io"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/base/version"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
)

// The names of files under --out.
const (
	SummaryName  = "summary.json" // what --json prints
	PageName     = "report.html"
	ScenarioName = "scenario.yaml" // what `calibrate` found
	StoryName    = "explain.json"  // what `explain --json` prints
)

func jsonFile(name string, document any) outdir.File {
	return outdir.File{Name: name, Write: func(w io.Writer) error { return JSON(w, document) }}
}

// Files returns a command's JSON document and its page, which ends with the
// command line that writes them again.
func Files(document any, p *page.Page, command string) []outdir.File {
	note := "For a POSIX shell, with the same files and Rehearse " + version.String() + ". It writes a new folder."
	p.Add("To reproduce this report", "", page.Block{Code: command, Note: note, Wide: true})
	write := func(w io.Writer) error { return p.Write(w, Plain) }
	return []outdir.File{jsonFile(SummaryName, document), {Name: PageName, Write: write}}
}

// StoryFiles returns what `explain --out` writes.
func StoryFiles(s *result.Story, _ string) []outdir.File {
	return []outdir.File{jsonFile(StoryName, s)}
}
