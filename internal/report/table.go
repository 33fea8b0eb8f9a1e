package report

import (
	"fmt"
	"io"
	"slices"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/rehearse/rehearse/internal/model"
)

// Table is cells of text. Its first columns hold names, and the rest figures.
type Table struct {
	Title  string
	Header []string // may be nil
	Rows   [][]string
	// Names is how many columns are aligned left; 0 means 1.
	Names int
	// Note is a sentence below the table.
	Note string

	cells map[int][]tableCell // by row, of those from addCells
	unit  timeUnit            // of their times on a page; if zero, they choose it
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// addIf appends a row if it applies.
func (t *Table) addIf(applies bool, cells ...string) {
	if applies {
		t.Add(cells...)
	}
}

func (t *Table) dropEmptyColumns() {
	for col := len(t.Header) - 1; col >= 0; col-- {
		if slices.ContainsFunc(t.Rows, func(row []string) bool { return row[col] != "" }) {
			continue
		}
		t.Header = slices.Delete(t.Header, col, col+1)
		for i := range t.Rows {
			t.Rows[i] = slices.Delete(t.Rows[i], col, col+1)
		}
		for i := range t.cells {
			t.cells[i] = slices.Delete(t.cells[i], col, col+1)
		}
		if col < t.Names {
			t.Names--
		}
	}
}

// Write prints the table after a blank line, or nothing if it has no rows.
func (t Table) Write(w io.Writer) {
	if len(t.Rows) == 0 {
		return
	}
	row := func(cells []string) (r pretty.Row) {
		for _, c := range cells {
			r = append(r, Plain(c))
		}
		return r
	}
	out, style := pretty.NewWriter(), pretty.StyleDefault
	style.Options, style.Format.Header = pretty.OptionsNoBordersAndSeparators, text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = "  ", ""
	out.SetStyle(style)
	out.SuppressTrailingSpaces()
	if t.Header != nil {
		out.AppendHeader(row(t.Header))
	}
	var columns []pretty.ColumnConfig
	for i := range t.Rows[0] {
		align := text.AlignRight
		if i < max(1, t.Names) {
			align = text.AlignLeft
		}
		columns = append(columns, pretty.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align})
	}
	out.SetColumnConfigs(columns)
	for _, cells := range t.Rows {
		out.AppendRow(row(cells))
	}
	fmt.Fprintln(w)
	if t.Title != "" {
		fmt.Fprintln(w, Plain(t.Title))
	}
	fmt.Fprintln(w, out.Render())
	if t.Note != "" {
		fmt.Fprintln(w, " ", Plain(t.Note))
	}
}

// list is sentences under a title.
type list struct {
	title string
	items []string
}

// Write prints the list after a blank line, or nothing if it is empty.
func (l list) Write(w io.Writer) {
	if len(l.items) > 0 {
		fmt.Fprintf(w, "\n%s\n", l.title)
	}
	for _, item := range l.items {
		fmt.Fprintf(w, "  - %s\n", Plain(item))
	}
}

// writeAll prints tables or lists in turn.
func writeAll[Part interface{ Write(io.Writer) }](w io.Writer, parts ...Part) {
	for _, part := range parts {
		part.Write(w)
	}
}

// caveats is what a reader must know before trusting the rest.
func caveats(dropped []string, skipped []model.Skip, notes []string) []list {
	return []list{{"Jobs that did not run", dropped}, {"Skipped input", skippedRows(skipped)}, {"Assumptions", notes}}
}

func skippedRows(skips []model.Skip) (items []string) {
	for _, s := range skips {
		item := Counted(s.Rows, "row") + ": " + s.Reason
		if s.Line > 0 {
			item += fmt.Sprintf(" (the first is line %d)", s.Line)
		}
		items = append(items, item)
	}
	return items
}
