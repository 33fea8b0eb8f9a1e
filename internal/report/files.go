package report

import (
	"io"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// The names of files under --out.
const (
	SummaryName = "summary.json" // what --json prints
	PageName    = "report.html"
	StoryName   = "explain.json" // what `explain --json` prints
)

func jsonFile(name string, document any) outdir.File {
	return outdir.File{Name: name, Write: func(w io.Writer) error { return JSON(w, document) }}
}

// summaryAndPage returns a command's JSON document and its page. Here and below,
// command is the command line that the page ends with.
func summaryAndPage(document any, p *page.Page, command string) []outdir.File {
	p.Add("To reproduce this report", "", page.Block{Code: command, Wide: true})
	write := func(w io.Writer) error { return p.Write(w, Plain) }
	return []outdir.File{jsonFile(SummaryName, document), {Name: PageName, Write: write}}
}

// RunFiles returns the summary and the page of a run, which must have its History.
// The summary holds the given document.
func RunFiles(document any, r *result.Result, command string) []outdir.File {
	return summaryAndPage(document, runPage(r), command)
}

// ExperimentFiles returns the summary and the page of a real tuning run.
func ExperimentFiles(t Tuning, command string) []outdir.File {
	return summaryAndPage(t, experimentPage(t.Result), command)
}

// ComparisonFiles returns what `compare --out` and `merge --out` write.
func ComparisonFiles(c *study.Comparison, command string) []outdir.File {
	return summaryAndPage(c, comparisonPage(c), command)
}

// PackingFiles returns what `pack --out` writes.
func PackingFiles(p *study.Packing, command string) []outdir.File {
	return summaryAndPage(p, packingPage(p), command)
}

// AnswerFiles returns what `plan --out` writes.
func AnswerFiles(a *study.Answer, command string) []outdir.File {
	return summaryAndPage(a, answerPage(a), command)
}

// StoryFiles returns what `explain --out` writes.
func StoryFiles(s *result.Story, _ string) []outdir.File {
	return []outdir.File{jsonFile(StoryName, s)}
}

// DemoFiles returns what `demo --out` writes.
func DemoFiles(d *study.Demo, command string) []outdir.File {
	return summaryAndPage(d, demoPage(d), command)
}
