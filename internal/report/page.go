package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
)

// Bounds that keep a page small and legible, however large the run.
const (
	maxTableRows = 500
	maxBars      = 24
	maxMarks     = 3000
)

// tableBlock shows a table of the terminal's. Its first heading serves as a
// title if it has no other.
func tableBlock(t Table) page.Block {
	if len(t.Rows) == 0 {
		return page.Block{}
	}
	if t.Title == "" && len(t.Header) > 0 {
		t.Title, t.Header = t.Header[0], append([]string{""}, t.Header[1:]...)
	}
	b := page.Block{Title: t.Title, Note: t.Note, Wide: len(t.Rows[0]) > 6 || len(t.Rows[0]) > 4 && t.Names > 1}
	if len(t.Rows) > maxTableRows {
		b.Note += fmt.Sprintf(" The first %d of %s rows; %s has them all.",
			maxTableRows, Count(len(t.Rows)), SummaryName)
	}
	if !slices.ContainsFunc(t.Header, func(cell string) bool { return cell != "" }) {
		t.Header = nil
	}
	b.Table = &page.Table{Header: t.Header, Names: max(1, t.Names)}
	b.Table.Rows, b.Table.Exact = t.pageRows(maxTableRows)
	return b
}

// titled gives a title to a table that the terminal prints with none.
func titled(title string, t Table) page.Block {
	t.Title = cmp.Or(t.Title, title)
	return tableBlock(t)
}

// folded shows only the first rows of a long table, until the reader asks for all.
func folded(b page.Block) page.Block {
	if b.Table != nil && len(b.Table.Rows) > maxListedGroups+2 {
		b.Table.Folded = maxListedGroups
	}
	return b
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

func listBlocks(lists []list, wide bool) (blocks []page.Block) {
	for _, l := range lists {
		blocks = append(blocks, page.Block{Title: l.title, Items: l.items, Wide: wide})
	}
	return blocks
}

func addCaveats(p *page.Page, lists []list) {
	p.Add("Assumptions and skipped input", "", listBlocks(lists, true)...)
}

var (
	elapsed     = page.Axis{Label: "Time since the first submission", Unit: page.Seconds}
	costSoFar   = page.Axis{Label: "Cost so far", Unit: page.Dollars}
	shareOfGPUs = page.Axis{Label: "Share of GPUs", Unit: page.Share}
)

func newSeries(name string, style page.Style, colour page.Colour) page.Series {
	return page.Series{Name: name, Style: style, Colour: colour}
}

// guide is a dashed straight line, such as a goal.
func guide(name string, colour page.Colour, x0, y0, x1, y1 float64) page.Series {
	return page.Series{Name: name, Style: page.Dashed, Colour: colour, X: page.Values{x0, x1}, Y: page.Values{y0, y1}}
}

func logSeconds(label string) page.Axis {
	return page.Axis{Label: label, Unit: page.Seconds, Log: true}
}

// timeChart zooms with the others of its section.
func timeChart(title, note string, y page.Axis, series ...page.Series) page.Block {
	return chartBlock(title, note, page.Chart{X: elapsed, Y: y, Series: series, Linked: true})
}

// stepped spreads values over equal steps of time, the last of which stops at end.
func stepped(name string, style page.Style, colour page.Colour, step, end float64, values []float64) page.Series {
	s := newSeries(name, style, colour)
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
	s := newSeries(name, style, colour)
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
		X: logSeconds(what), Y: page.Axis{Label: "Share of jobs", Unit: page.Share}, Series: lines,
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
