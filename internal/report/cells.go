package report

import (
	"math"
	"slices"
	"strings"
)

// tableCell is text with the number behind it, which a page sorts and saves by.
type tableCell struct {
	text  string
	exact float64   // NaN for plain text
	spans []float64 // in seconds: the time that it shows, or the two ends of a range
}

func textCell(text string) tableCell { return tableCell{text: text, exact: math.NaN()} }

func countCell(n int) tableCell { return tableCell{text: Count(n), exact: float64(n)} }

// numberCell takes a percentage as a share.
func numberCell(format func(float64) string, x float64) tableCell {
	return tableCell{text: format(x), exact: x}
}

// spanCell is a time. On a page all those of a table have one unit.
func spanCell(seconds float64) tableCell {
	return tableCell{text: Duration(seconds), exact: seconds, spans: []float64{seconds}}
}

// spansCell is a range of times.
func spansCell(low, high float64) tableCell {
	return tableCell{text: Duration(low) + " to " + Duration(high), exact: low, spans: []float64{low, high}}
}

// addCells appends a row, and fills it up to the header's length.
func (t *Table) addCells(cells ...tableCell) {
	for len(cells) < len(t.Header) {
		cells = append(cells, textCell(""))
	}
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = c.text
	}
	if t.cells == nil {
		t.cells = map[int][]tableCell{}
	}
	t.cells[len(t.Rows)] = cells
	t.Add(texts...)
}

// pageRows returns the first rows as a page shows them, and their exact numbers.
func (t *Table) pageRows(most int) (rows [][]string, exact [][]float64) {
	unit := t.spanUnit()
	rows = slices.Clone(t.Rows[:min(len(t.Rows), most)])
	exact = make([][]float64, len(rows))
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
		for column, c := range t.cells[i] {
			exact[i] = append(exact[i], c.exact)
			rows[i][column] = c.textIn(unit)
		}
	}
	return rows, exact
}

func (c tableCell) textIn(unit timeUnit) string {
	if len(c.spans) == 0 {
		return c.text
	}
	var texts []string
	for _, seconds := range c.spans {
		texts = append(texts, unit.write(seconds))
	}
	return strings.Join(texts, " to ")
}

// spanUnit suits the table's times, unless it has its own.
func (t *Table) spanUnit() timeUnit {
	if t.unit != (timeUnit{}) {
		return t.unit
	}
	var spans []float64
	for _, row := range t.cells {
		for _, c := range row {
			if len(c.spans) > 0 {
				spans = append(spans, math.Abs(c.exact))
			}
		}
	}
	return unitSuiting(spans)
}

// unitSuiting goes by the median of the times that are not zero. It reorders them.
func unitSuiting(spans []float64) timeUnit {
	spans = slices.DeleteFunc(spans, func(seconds float64) bool { return seconds == 0 })
	if len(spans) == 0 {
		return timeUnitFor(0)
	}
	slices.Sort(spans)
	return timeUnitFor(spans[(len(spans)-1)/2])
}

// write is for a unit that may be far too large for the time.
func (u timeUnit) write(seconds float64) string {
	const least = 0.01
	if x := seconds / u.seconds; x <= 0 || x >= least {
		return Number(x) + " " + u.name
	}
	return "<" + Number(least) + " " + u.name
}
