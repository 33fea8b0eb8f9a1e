package report

import (
	"io"

	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/outdir"
)

// SummaryName is the file under --out that holds what --json prints.
const SummaryName = "summary.json"

// Summary returns the file that holds a command's JSON document.
func Summary[T any](document T) outdir.File {
	return outdir.File{Name: SummaryName, Write: func(w io.Writer) error { return JSON(w, document) }}
}

// RunFiles returns what `run --out` writes. The result must have its History.
func RunFiles(r *measure.Result) []outdir.File {
	return append([]outdir.File{
		Summary(r),
		{Name: "jobs.csv", Write: func(w io.Writer) error { return CSV(w, JobRows(r.Detail)) }},
		{Name: "run.log", Write: func(w io.Writer) error { return Log(w, r) }},
		{Name: "timeseries.csv", Write: func(w io.Writer) error { return CSV(w, StepRows(&r.Detail.History.Series)) }},
	}, append(scalingFiles(r), trialFiles(r.Experiment)...)...)
}
