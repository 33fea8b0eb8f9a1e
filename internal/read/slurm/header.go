package slurm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// header is how a table from sacct, sacctmgr or sinfo is laid out.
type header struct {
	table.Header
	delimiter string // empty if the columns are aligned
	spans     [][]int
	quoted    bool
	padded    bool // the rule ends in a space, so no editor has trimmed the lines
}

var (
	dashes    = regexp.MustCompile(`-+`)
	delimiter = regexp.MustCompile(`^[\s"]*\w+(?: \w+)?[ "]*([^\w\s"]+|\t)`)
)

// findHeader returns the first of the top lines whose lower-case titles satisfy is.
func findHeader(head string, is func(titles []string) bool) (header, bool) {
	const maxTitleRows, longest = 20, 64 << 10
	lines := strings.SplitN(head, "\n", maxTitleRows+1)
	for i, line := range lines[:len(lines)-1] {
		if len(line) > longest {
			break
		}
		h := header{Header: table.Header{Lines: i + 1}, quoted: strings.HasPrefix(line, `"`)}
		rule, _, _ := strings.Cut(lines[i+1], "\n")
		if m := delimiter.FindStringSubmatch(line); m != nil && m[1] != "(" && m[1] != ":" {
			h.delimiter, h.Titles = m[1], strings.Split(line, m[1])
		} else if strings.Contains(rule, "-") && strings.Trim(rule, "- ") == "" {
			h.spans, h.Lines = dashes.FindAllStringIndex(rule, -1), i+2
			h.Titles = h.slice(line, nil)
			h.padded = strings.HasSuffix(rule, " ")
		} else {
			h.Titles = strings.Fields(line)
		}
		for i, title := range h.Titles {
			h.Titles[i] = strings.Trim(title, "\" \t")
		}
		// Our own table may have any further columns, and so look like any of these.
		titles := lowered(h.Titles)
		ours := hasPrefixed(titles, "submit") && hasPrefixed(titles, "duration")
		if is(titles) && !ours {
			return h, true
		}
	}
	return header{}, false
}

func lowered(titles []string) []string {
	lower := make([]string, len(titles))
	for i, title := range titles {
		lower[i] = strings.ToLower(strings.ReplaceAll(title, " ", ""))
	}
	return lower
}

func hasAny(titles []string, wanted ...string) bool {
	return slices.ContainsFunc(wanted, func(w string) bool { return slices.Contains(titles, w) })
}

func hasPrefixed(titles []string, prefix string) bool {
	return slices.ContainsFunc(titles, func(title string) bool { return strings.HasPrefix(title, prefix) })
}

// givenHeader lays out a file that has no header by its first row.
func givenHeader(head string, titles []string) header {
	row, _, _ := strings.Cut(strings.TrimLeft(head, "\n"), "\n")
	h := header{Header: table.Header{Titles: titles}, delimiter: "|"}
	for _, d := range []string{"^|^", "|#", "|", "\t", ";", "^", "@", "~", ","} {
		if cells := strings.Split(row, d); len(cells) >= len(titles) {
			h.delimiter = d
			if len(cells) == len(titles)+1 && cells[len(titles)] == "" {
				h.Titles = append(slices.Clone(titles), "") // as -p writes
			}
			break
		}
	}
	return h
}

// open returns the rows under the header.
func (h header) open(f *source.File, layout *table.Layout, opts table.Options) (*table.Table, error) {
	switch {
	case len(h.delimiter) == 1 && (h.quoted || strings.Contains(",;\t", h.delimiter)): // as a spreadsheet saves it
		h.Separator = h.delimiter[0]
	case h.delimiter == "":
		h.Split = h.row
	default:
		h.Split = newUnescaped(f, h).split
	}
	return table.Open(f, h.Header, layout, opts)
}

// row is slice for a row of data. One that is too short or out of line with the
// dashes loses the cells from there on, so that the table refuses it.
func (h header) row(line string, cells []string) []string {
	cells = h.slice(line, cells)
	for i, span := range h.spans {
		short := h.padded && len(line) < span[1]
		overflows := span[1] < len(line) && line[span[1]] != ' '
		if short || overflows {
			cells[0] = strings.TrimSpace(line) // so that only a blank line is a blank row
			return cells[:max(1, i)]
		}
	}
	return cells
}

// slice cuts a line by the spans of the dashes, or at spaces if there were none.
func (h header) slice(line string, cells []string) []string {
	if h.spans == nil {
		return slices.AppendSeq(cells, strings.FieldsSeq(line))
	}
	for _, span := range h.spans {
		cells = append(cells, strings.TrimSpace(line[min(span[0], len(line)):min(span[1], len(line))]))
	}
	return cells
}
