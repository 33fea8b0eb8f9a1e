// Package export lists the files that one run or experiment writes under --out. It is apart from package
// report so that the library and the demo need not compile the Parquet writer, a fifth of the whole build.
package export

import (
	"io"
	"iter"
	"slices"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
)

// RunFiles returns what `run --out` writes. The result must have its History.
func RunFiles(r *result.Result, command string) []outdir.File {
	return append([]outdir.File{report.Summary(r)}, detailFiles(r, command)...)
}

// ExperimentFiles returns what `tune --out` writes.
func ExperimentFiles(t report.Tuning, command string) []outdir.File {
	if t.Cluster == nil {
		files := []outdir.File{report.Summary(t), report.ExperimentPage(t.Result, command)}
		return append(files, report.TrialFiles(t.Result)...)
	}
	whole := *t.Cluster
	whole.Experiment = t.Result
	return append([]outdir.File{report.Summary(t)}, detailFiles(&whole, command)...)
}

func detailFiles(r *result.Result, command string) []outdir.File {
	return slices.Concat(
		[]outdir.File{report.RunPage(r, command)},
		tableFiles("jobs", report.JobRows(r.Detail)),
		tableFiles("timeseries", report.StepRows(&r.Detail.History.Series)),
		[]outdir.File{
			{Name: "trace.json", Write: func(w io.Writer) error { return report.Trace(w, r.Detail) }},
			{Name: "run.log", Write: func(w io.Writer) error { return report.Log(w, r) }},
		},
		report.ScalingFiles(r), report.TrialFiles(r.Experiment))
}

func tableFiles[Row any](name string, rows iter.Seq[Row]) []outdir.File {
	return []outdir.File{
		{Name: name + ".csv", Write: func(w io.Writer) error { return report.CSV(w, rows) }},
		{Name: name + ".parquet", Write: func(w io.Writer) error { return writeParquet(w, rows) }},
	}
}
