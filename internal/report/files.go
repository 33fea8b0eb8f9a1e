package report

import (
	"io"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// SummaryName is the file under --out that holds what --json prints.
const SummaryName = "summary.json"

// Summary returns the file that holds a command's JSON document.
func Summary[T any](document T) outdir.File {
	return outdir.File{Name: SummaryName, Write: func(w io.Writer) error { return JSON(w, document) }}
}

// RunPage returns the page of `run --out`. The result must have its History.
// Here and below, command is the command line that the page ends with.
func RunPage(r *result.Result, command string) outdir.File {
	return pageFile(command, func() *page.Page { return runPage(r) })
}

// ExperimentPage returns the page of `tune --out`, for a real run.
func ExperimentPage(r *experiment.Result, command string) outdir.File {
	return pageFile(command, func() *page.Page { return experimentPage(r) })
}

// ComparisonFiles returns what `compare --out` and `merge --out` write.
func ComparisonFiles(c *study.Comparison, command string) []outdir.File {
	return []outdir.File{Summary(c), pageFile(command, func() *page.Page { return comparisonPage(c) })}
}

// PackingFiles returns what `pack --out` writes.
func PackingFiles(p *study.Packing, command string) []outdir.File {
	return []outdir.File{Summary(p), pageFile(command, func() *page.Page { return packingPage(p) })}
}

// AnswerFiles returns what `plan --out` writes.
func AnswerFiles(a *study.Answer, command string) []outdir.File {
	return []outdir.File{Summary(a), pageFile(command, func() *page.Page { return answerPage(a) })}
}

// StoryName is the file under --out that holds what `explain --json` prints.
const StoryName = "explain.json"

// StoryFiles returns what `explain --out` writes.
func StoryFiles(s *result.Story, _ string) []outdir.File {
	return []outdir.File{{Name: StoryName, Write: Summary(s).Write}}
}

// DemoFiles returns what `demo --out` writes.
func DemoFiles(d *study.Demo, command string) []outdir.File {
	build := func() *page.Page { return demoPage(d.Comparison, d.Experiments) }
	return []outdir.File{Summary(d), pageFile(command, build)}
}
