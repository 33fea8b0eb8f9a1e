// Package export writes the files of a run that programs read: CSV, Parquet, a Perfetto trace and a log. It is
// apart from package report so that the library and the demo need not compile the Parquet writer, a fifth of
// the whole build.
package export

import (
	"io"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// RunFiles returns what `run --out` writes. The result must have its History.
// Here and below, command is the command line that the page ends with.
func RunFiles(r *result.Result, command string) []outdir.File { return runFiles(r, r, command) }

// ExperimentFiles returns what `tune --out` writes.
func ExperimentFiles(t report.Tuning, command string) []outdir.File {
	if t.Cluster == nil {
		return withTrials(report.Files(t, report.ExperimentPage(t), command), t.Result)
	}
	whole := *t.Cluster
	whole.Experiment = t.Result
	return runFiles(t, &whole, command)
}

func runFiles(document any, r *result.Result, command string) []outdir.File {
	jobs, steps := report.JobRows(r.Detail), stepRows(&r.Detail.History.Series)
	files := append(report.Files(document, report.RunPage(r), command),
		file("jobs.csv", CSV, jobs), file("jobs.parquet", writeParquet, jobs),
		file("timeseries.csv", CSV, steps), file("timeseries.parquet", writeParquet, steps),
		file("trace.json", writeTrace, r.Detail), file("run.log", writeLog, r))
	if r.Detail.ScalingLog != nil {
		files = append(files, file("autoscaler.csv", CSV, rowsOf(r.Detail.ScalingLog, scalingRow)))
	}
	return withTrials(files, r.Experiment)
}

func withTrials(files []outdir.File, r *experiment.Result) []outdir.File {
	if r == nil || r.History == nil {
		return files
	}
	return append(files, file("trials.csv", CSV, rowsOf(r.History, trialRow)))
}

func file[T any](name string, write func(io.Writer, T) error, content T) outdir.File {
	return outdir.File{Name: name, Write: func(w io.Writer) error { return write(w, content) }}
}
