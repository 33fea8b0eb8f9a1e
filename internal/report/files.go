package report

import (
	"io"
	"iter"
	"slices"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// SummaryName is the file under --out that holds what --json prints.
const SummaryName = "summary.json"

// Summary returns the file that holds a command's JSON document.
func Summary[T any](document T) outdir.File {
	return outdir.File{Name: SummaryName, Write: func(w io.Writer) error { return JSON(w, document) }}
}

// RunFiles returns what `run --out` writes. The result must have its History.
// Here and below, command is the command line that the page ends with.
func RunFiles(r *result.Result, command string) []outdir.File {
	return append([]outdir.File{Summary(r)}, detailFiles(r, command)...)
}

func detailFiles(r *result.Result, command string) []outdir.File {
	return slices.Concat(
		[]outdir.File{pageFile(command, func() *page.Page { return runPage(r) })},
		tableFiles("jobs", JobRows(r.Detail)),
		tableFiles("timeseries", stepRows(&r.Detail.History.Series)),
		[]outdir.File{
			{Name: "trace.json", Write: func(w io.Writer) error { return Trace(w, r.Detail) }},
			{Name: "run.log", Write: func(w io.Writer) error { return Log(w, r) }},
		},
		scalingFiles(r), trialFiles(r.Experiment))
}

func tableFiles[Row any](name string, rows iter.Seq[Row]) []outdir.File {
	return []outdir.File{
		{Name: name + ".csv", Write: func(w io.Writer) error { return CSV(w, rows) }},
		{Name: name + ".parquet", Write: func(w io.Writer) error { return Parquet(w, rows) }},
	}
}

// ExperimentFiles returns what `tune --out` writes.
func ExperimentFiles(t Tuning, command string) []outdir.File {
	if t.Cluster == nil {
		return append([]outdir.File{Summary(t), pageFile(command, func() *page.Page { return experimentPage(t.Result) })}, trialFiles(t.Result)...)
	}
	whole := *t.Cluster
	whole.Experiment = t.Result
	return append([]outdir.File{Summary(t)}, detailFiles(&whole, command)...)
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

// DemoPage returns the page of `demo --out`.
func DemoPage(policies, plans *study.Comparison, command string) outdir.File {
	return pageFile(command, func() *page.Page { return demoPage(policies, plans) })
}
