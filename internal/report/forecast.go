package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// Forecast prints when jobs will start.
func Forecast(w io.Writer, f *study.Forecast) {
	fmt.Fprintln(w, Plain(forecastFinding(f)))
	writeLines(w, forecastDoubts(f))
	const mostRows = 100
	jobs := prospectsTable(f)
	if more := len(jobs.Rows) - mostRows; more > 0 {
		jobs.Title += fmt.Sprintf(" (the first %d; --user, --job or --json shows the other %s)", mostRows, Count(more))
		jobs.Rows = jobs.Rows[:mostRows]
	}
	writeAll(w, triesTable(f), jobs)
	writeAll(w, caveats(nil, f.Skipped, f.Notes)...)
}

// ForecastPage is Forecast as a page.
func ForecastPage(f *study.Forecast) *page.Page {
	p := &page.Page{Subject: "Forecast", Finding: forecastFinding(f), Remarks: forecastDoubts(f)}
	p.Add("When jobs will start", "", wide(tableBlock(triesTable(f))), wide(tableBlock(prospectsTable(f))))
	addCaveats(p, caveats(nil, f.Skipped, f.Notes))
	return p
}

func forecastFinding(f *study.Forecast) string {
	s := fmt.Sprintf("At %s: %s pending and %s running.",
		instant(f.At, f.Dated), Counted(f.Pending, "job"), Count(f.Running))
	if len(f.Jobs) == 0 && f.Pending > 0 && len(f.Tries) == 0 {
		return s + " None of the pending jobs is of the users asked for."
	}
	if len(f.Tries) < 2 {
		return s
	}
	best := slices.MaxFunc(f.Tries, func(a, b study.Try) int { return cmp.Compare(a.EndsFirst, b.EndsFirst) })
	tied := slices.ContainsFunc(f.Tries, func(t study.Try) bool {
		return t.ID != best.ID && t.EndsFirst == best.EndsFirst
	})
	switch {
	case best.EndsFirst == 0:
		return s + " None of the new jobs could run."
	case tied:
		return s + " No one of the new jobs ends first more often than all others."
	}
	return s + fmt.Sprintf(" Of the new jobs, %s ends first in %.0f%% of cases.", best.ID, 100*best.EndsFirst)
}

// forecastDoubts says how far to trust a forecast. Each remark is one line, since a page escapes line breaks.
func forecastDoubts(f *study.Forecast) []string {
	s := fmt.Sprintf("Eight in ten starts should lie between p10 and p90, by %s under policy %s.",
		Counted(f.Futures, "future"), f.Policy)
	b := f.Baseline
	if b.Jobs == 0 {
		return []string{s + " There is no history to check the policy against, so they may well not."}
	}
	replay := fmt.Sprintf("In a replay of the last %s, starts are off by a mean of %s, where the mean wait was %s. "+
		"So the real waits of similar jobs get %.0f%% of the weight.",
		Counted(b.Jobs, "job"), Duration(b.Error), Duration(b.Wait), 100*b.RecordShare)
	return []string{s, replay}
}

func quantileCells(q study.Quantiles) (cells []string) {
	for _, seconds := range []*float64{q.P10, q.P50, q.P90} {
		if seconds == nil {
			cells = append(cells, "never")
		} else {
			cells = append(cells, Duration(*seconds))
		}
	}
	return cells
}

func prospectsTable(f *study.Forecast) Table {
	t := Table{
		Title: "Pending jobs", Names: 4,
		Header: []string{"job", "user", "asks for", "waits for", "starts in: p10", "p50", "p90"},
	}
	for _, j := range f.Jobs {
		t.Add(append([]string{j.ID, j.User, j.Request, j.WaitsFor}, quantileCells(j.Wait)...)...)
	}
	return t
}

func triesTable(f *study.Forecast) Table {
	t := Table{
		Title: "If submitted now", Names: 2,
		Header: []string{"job", "waits for", "starts in: p10", "p50", "p90", "ends in: p10", "p50", "p90"},
	}
	for _, try := range f.Tries {
		t.Add(slices.Concat([]string{try.ID, try.WaitsFor}, quantileCells(try.Wait), quantileCells(try.End))...)
	}
	return t
}
