// Package report writes results for people and for programs: terminal tables,
// JSON, CSV, Perfetto traces and the HTML page.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/rehearse/rehearse/internal/model"
)

// JSON writes one document, indented.
func JSON[T any](w io.Writer, document T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(document)
}

// Plain makes a user's text safe for a terminal, by spelling out control and
// direction characters.
func Plain(s string) string {
	unsafe := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(s, unsafe) {
		return strings.ToValidUTF8(s, "?")
	}
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Duration writes seconds to about three digits, in the unit that suits them.
func Duration(seconds float64) string {
	for _, u := range []struct {
		from, size float64
		name       string
	}{{3 * 86400, 86400, "d"}, {2 * 3600, 3600, "h"}, {120, 60, "min"}} {
		if math.Abs(seconds) >= u.from {
			return Number(seconds/u.size) + " " + u.name
		}
	}
	return Number(seconds) + " s"
}

// Number writes about three digits, and all the digits of a larger number.
func Number(x float64) string {
	size := math.Abs(x)
	switch {
	case x == math.Trunc(x) || size >= 99.95:
		return Count(int(math.Round(x)))
	case size >= 9.995:
		return strconv.FormatFloat(x, 'f', 1, 64)
	case size >= 0.1:
		return strconv.FormatFloat(x, 'f', 2, 64)
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}

// Count writes a whole number with its thousands separated.
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Percent writes a share from 0 to 1.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Money writes dollars, with cents below a thousand.
func Money(dollars float64) string {
	switch {
	case dollars < 0:
		return "-" + Money(-dollars)
	case dollars >= 1000:
		return "$" + Count(int(math.Round(dollars)))
	}
	return fmt.Sprintf("$%.2f", dollars)
}

// Counted writes a count with its noun, adding an s unless it is one.
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Table is cells of text. Its first columns hold names, and the rest figures.
type Table struct {
	Title  string     `json:"title"`
	Header []string   `json:"header"` // may be nil
	Rows   [][]string `json:"rows"`
	// Names is how many columns are aligned left; 0 means 1.
	Names int `json:"names"`
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Write prints the table after a blank line, or nothing if it has no rows.
func (t *Table) Write(w io.Writer) {
	if len(t.Rows) == 0 {
		return
	}
	row := func(cells []string) (r table.Row) {
		for _, c := range cells {
			r = append(r, Plain(c))
		}
		return r
	}
	out, style := table.NewWriter(), table.StyleDefault
	style.Options, style.Format.Header = table.OptionsNoBordersAndSeparators, text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = "  ", ""
	out.SetStyle(style)
	out.SuppressTrailingSpaces()
	if t.Header != nil {
		out.AppendHeader(row(t.Header))
	}
	var columns []table.ColumnConfig
	for i := range t.Rows[0] {
		align := text.AlignRight
		if i < max(1, t.Names) {
			align = text.AlignLeft
		}
		columns = append(columns, table.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align})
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
}

// List prints sentences under a title, or nothing if there are none.
func List(w io.Writer, title string, items []string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s\n", title)
	for _, item := range items {
		fmt.Fprintf(w, "  - %s\n", Plain(item))
	}
}

func skippedRows(skips []model.Skip) []string {
	var items []string
	for _, s := range skips {
		item := Counted(s.Rows, "row") + ": " + s.Reason
		if s.Line > 0 {
			item += fmt.Sprintf(" (the first is line %d)", s.Line)
		}
		items = append(items, item)
	}
	return items
}

// Command joins words so that a POSIX shell reads them back as they are.
func Command(words []string) string {
	safe := func(r rune) bool {
		return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_=./:,+@%", r))
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.TrimFunc(word, safe) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
