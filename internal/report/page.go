package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report/page"
)

// PageName is the file under --out that is meant for people.
const PageName = "report.html"

// Bounds that keep a page small and legible, however large the run.
const (
	maxTableRows = 500
	maxBars      = 24
	maxMarks     = 3000
)

// pageFile returns report.html, which ends with the command that made it.
func pageFile(command string, build func() *page.Page) outdir.File {
	return outdir.File{Name: PageName, Write: func(w io.Writer) error {
		p := build()
		p.Add("To reproduce this report", "", page.Block{Code: command, Wide: true})
		return p.Write(w, Plain)
	}}
}

// tableBlock shows a table of the terminal's. Its first heading serves as a
// title if it has no other.
func tableBlock(t Table) page.Block {
	if len(t.Rows) == 0 {
		return page.Block{}
	}
	if t.Title == "" && len(t.Header) > 0 {
		t.Title, t.Header = t.Header[0], append([]string{""}, t.Header[1:]...)
	}
	b := page.Block{Title: t.Title, Wide: len(t.Rows[0]) > 6 || len(t.Rows[0]) > 4 && t.Names > 1}
	if len(t.Rows) > maxTableRows {
		b.Note = fmt.Sprintf("The first %d of %s rows; %s has them all.", maxTableRows, Count(len(t.Rows)), SummaryName)
	}
	if !slices.ContainsFunc(t.Header, func(cell string) bool { return cell != "" }) {
		t.Header = nil
	}
	b.Table = &page.Table{Header: t.Header, Rows: t.Rows[:min(len(t.Rows), maxTableRows)], Names: max(1, t.Names)}
	return b
}

// titled shows a table that the terminal prints with no title.
func titled(title string, t Table) page.Block {
	t.Title = cmp.Or(t.Title, title)
	return tableBlock(t)
}

func wide(b page.Block) page.Block {
	b.Wide = true
	return b
}

// chartBlock is empty if no series has a point.
func chartBlock(title, note string, c page.Chart) page.Block {
	if c.Map == nil && !slices.ContainsFunc(c.Series, func(s page.Series) bool { return len(s.X) > 0 }) {
		return page.Block{}
	}
	return page.Block{Title: title, Note: note, Chart: &c, Wide: c.Linked}
}

// addCaveats adds what a reader must know before trusting the rest.
func addCaveats(p *page.Page, dropped []string, skipped []model.Skip, notes []string) {
	p.Add("Assumptions and skipped input", "",
		page.Block{Title: "Jobs that did not run", Items: dropped, Wide: true},
		page.Block{Title: "Skipped input", Items: skippedRows(skipped), Wide: true},
		page.Block{Title: "Assumptions", Items: notes, Wide: true})
}

var elapsed = page.Axis{Label: "Time since the first submission", Unit: page.Seconds}

// timeChart zooms with the others of its section.
func timeChart(title, note string, y page.Axis, series ...page.Series) page.Block {
	return chartBlock(title, note, page.Chart{X: elapsed, Y: y, Series: series, Linked: true})
}

// stepped spreads values over equal steps of time, the last of which stops at end.
func stepped(name string, style page.Style, colour page.Colour, step, end float64, values []float64) page.Series {
	s := page.Series{Name: name, Style: style, Colour: colour}
	for i, v := range values {
		if i > 0 && math.IsNaN(v) { // the step before a gap needs an end of its own
			s.Add((float64(i)-0.01)*step, values[i-1])
		}
		s.Add(float64(i)*step, v)
	}
	if len(values) > 0 {
		s.Add(end, values[len(values)-1])
	}
	return s
}

// spreadLine draws what result.Spread.Shares returned.
func spreadLine(name string, style page.Style, colour page.Colour, shares result.Curve) page.Series {
	s := page.Series{Name: name, Style: style, Colour: colour}
	for bin, share := range shares {
		s.Add(result.Edge(bin), share)
	}
	return s
}

// spreadChart draws distributions, all carried on to the end of the longest.
func spreadChart(title, what string, lines ...page.Series) page.Block {
	longest := 2
	for _, s := range lines {
		longest = max(longest, len(s.X))
	}
	for i := range lines {
		for s := &lines[i]; len(s.X) > 0 && len(s.X) < longest; {
			s.Add(result.Edge(len(s.X)), 1)
		}
	}
	return chartBlock(title, "The share of jobs at or below each time. Higher and further left is better.", page.Chart{
		X: page.Axis{Label: what, Unit: page.Seconds, Log: true}, Y: page.Axis{Label: "Share of jobs", Unit: page.Share}, Series: lines,
	})
}

func causesBlock(title, unit string, colour page.Colour, causes result.Causes) page.Block {
	b := page.Block{Title: title + ", in " + unit}
	for _, c := range causes.Largest() {
		text := fmt.Sprintf("%s (%s)", Number(c.Amount), Percent(c.Amount/causes.Total()))
		b.Bars = append(b.Bars, page.Bar{Label: c.Words, Text: text, Value: c.Amount, Colour: colour})
	}
	return b
}

// stride returns which of n marks to draw, every one or every so many, and a
// note that says so.
func stride(n int, noun string) (every int, note string) {
	every = max(1, (n+maxMarks-1)/maxMarks)
	if every > 1 {
		note = fmt.Sprintf(" One %s in %s is drawn.", noun, Count(every))
	}
	return every, note
}
