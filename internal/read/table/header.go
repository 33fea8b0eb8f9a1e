// Package table is the one reader of tables. It finds the header under any
// title rows, works out the separator, the decimal mark and the order of dates,
// and places every fault by file, line and column. A format supplies a Layout.
package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/source"
)

// Options are what a user can say about a table.
type Options struct {
	// Columns maps our name for a column to the file's.
	Columns map[string]string
	// Header names, in order, the columns of a file that has no header row.
	Header      []string
	SkipBadRows bool
	// Units is "percent" or "whole" for columns that come both ways, or empty.
	Units string
	// With lists further exports of the same Slurm site.
	With     []string
	TimeZone *time.Location // of dates that name none; nil is UTC
	// Prices is where instance types are looked up.
	Prices price.List
}

// Layout describes one format of table.
type Layout struct {
	Format string
	// Required and Optional name the columns in lower case with underscores.
	// Other spellings follow the name, as in "gpus|num_gpu".
	Required, Optional []string
	// Lists names the columns in which a comma parts items, and is no decimal mark.
	Lists []string
	// Foreign lists columns that show a table to be of another format.
	Foreign []string
	// Bare names the columns of a file that has no header. IsBareRow, if set, knows such
	// a file by a row that has at least that many cells.
	Bare      []string
	IsBareRow func(row []string) bool
	// Cluster marks a table that is not of jobs, to which only the time zone applies.
	Cluster bool
	// Advice ends the remedy for a table that lacks a required column.
	Advice string
	Read   func(*Table) (*model.Document, error)
}

// Column is a column of an open table, which may be absent.
type Column struct {
	index int // -1 if absent
	*heading
}

// heading is kept apart so that a Column is cheap to pass.
type heading struct {
	title string // as the file has it
	unit  string // of bare numbers, from a title such as "duration (min)"
	// applied says that the unit has been used.
	applied bool
}

// Whole is the column to blame for a fault in a row as a whole. It is absent.
var Whole = Column{-1, &heading{}}

// Exists reports whether the file has the column.
func (c Column) Exists() bool { return c.index >= 0 }

// Title returns the column's name as the file has it.
func (c Column) Title() string { return c.title }

// Header says how a table's rows are laid out.
type Header struct {
	Titles []string
	Lines  int // of the file, before the first row of data
	// Separator parts cells that are quoted as in CSV. Split, if set, is used in its place.
	Separator byte
	Split     Splitter
}

// Find returns f as a table of the given layout, or nil if it is not one.
func Find(f *source.File, layout *Layout, opts Options) (*Table, error) {
	if layout.Cluster {
		opts = Options{TimeZone: opts.TimeZone}
	}
	all := candidates(f.Head())
	for _, h := range all {
		if len(h.Titles) < len(opts.Header) {
			continue
		}
		if opts.Header != nil {
			// Columns after the last one named are passed over.
			h.Titles = slices.Concat(opts.Header, make([]string, len(h.Titles)-len(opts.Header)))
			h.Lines--
		} else if layout.IsBareRow != nil && len(h.Titles) >= len(layout.Bare) && layout.IsBareRow(h.Titles) {
			// An earlier row of figures is an odd row, and not a title.
			first := slices.IndexFunc(all, func(o Header) bool {
				hasFigures := strings.ContainsAny(strings.Join(o.Titles[1:], ""), "0123456789")
				return o.Separator == h.Separator && len(o.Titles) == len(h.Titles) && hasFigures
			})
			h.Titles, h.Lines = layout.Bare, all[max(0, first)].Lines-1
		}
		columns := byKey(h.Titles, opts.Columns)
		isForeign := len(missing(layout.Foreign, columns)) < len(layout.Foreign)
		if len(missing(layout.Required, columns)) == 0 && !isForeign {
			return Open(f, h, layout, opts)
		}
	}
	return nil, nil
}

// With opens a table of the given layout and hands it to read. A file that is no such
// table gives the error otherwise.
func With(path string, layout *Layout, otherwise *input.Error, read func(*Table) error) error {
	return source.With(path, func(f *source.File) error {
		t, err := Find(f, layout, Options{})
		if t == nil || err != nil {
			return cmp.Or(err, error(otherwise.At(path, 0)))
		}
		return read(t)
	})
}

// Explain says why a file that started with head is none of the layouts, or returns nil if it does
// not look like a table at all. The first layout is the one that users map or rename columns to.
func Explain(f *source.File, head string, layouts []*Layout, opts Options) error {
	var best Header
	own := layouts[0]
	nearest, most := own, 0
	for _, h := range candidates(head) {
		if len(h.Titles) < len(opts.Header) {
			continue
		}
		if opts.Header != nil {
			h.Titles = opts.Header
		}
		if most == 0 && len(h.Titles) > max(1, len(best.Titles)) {
			best = h
		}
		columns := byKey(h.Titles, opts.Columns)
		for _, l := range layouts {
			lacking := len(missing(l.Required, columns))
			found := len(l.Required) - lacking
			if found > most && lacking <= 1 && (l == own || found > 1 && opts.Columns == nil) {
				best = h
				nearest, most = l, found
			}
		}
	}
	if best.Titles == nil && opts.Header != nil {
		return input.Errorf("workload.columns names %d columns, but no row has that many", len(opts.Header)).
			At(f.Name, 0)
	}
	if best.Titles == nil {
		return nil
	}
	lacks := missing(nearest.Required, byKey(best.Titles, opts.Columns))
	if _, err := Open(f, best, nearest, opts); err != nil || len(lacks) == 0 {
		return err
	}
	e := input.Errorf("a table in the format %q needs a column %q; this one has %.200s",
		nearest.Format, lacks[0], strings.Join(best.Titles, ", ")).At(f.Name, best.Lines)
	if !nearest.Cluster {
		return e.Fix("rename the column, map it with --set workload.columns=%s=NAME, or, if there is no header row, "+
			"list all the columns in that setting%s", lacks[0], nearest.Advice)
	}
	columns := strings.Join(missing(nearest.Required, nil), ", ")
	if len(nearest.Optional) > 0 {
		columns += ", and may have " + strings.Join(missing(nearest.Optional, nil), ", ")
	}
	return e.Fix("a table of nodes in this format has the columns %s%s", columns, nearest.Advice)
}

// candidates returns each of the first lines, split in each way, as a header.
func candidates(head string) []Header {
	const maxTitleRows, longestHeader = 50, 64 << 10
	var all []Header
	lines := strings.SplitN(head, "\n", maxTitleRows+1)
	for i, line := range lines[:len(lines)-1] {
		if len(line) > longestHeader {
			break
		}
		text, commented := strings.CutPrefix(line, "#")
		for _, separator := range []byte(",;\t|") {
			titles, _ := splitQuoted(text, separator, nil)
			// Some programs write the header as a comment. Prose is not followed by a row of its width.
			next, _, _ := strings.Cut(lines[i+1], "\n")
			rowFollows := !strings.HasPrefix(next, "#") && strings.Count(next, string(separator))+1 == len(titles)
			if len(titles) > 1 && (!commented || rowFollows) {
				all = append(all, Header{Titles: titles, Lines: i + 1, Separator: separator})
			}
		}
	}
	return all
}

// key returns the spelling by which titles are compared, and the unit in a
// title such as "Run time (min)".
func key(title string) (name, unit string) {
	if open := strings.LastIndexAny(title, "(["); open > 0 && strings.ContainsAny(title[len(title)-1:], ")]") {
		title, unit = title[:open], strings.TrimSpace(title[open+1:len(title)-1])
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(title), "-", " ")), "_"), unit
}

// byKey indexes the titles by key, with the user's names in front of the file's.
// Of two equal titles it takes the first.
func byKey(titles []string, renamed map[string]string) map[string]Column {
	columns := map[string]Column{}
	for i, title := range slices.Backward(titles) {
		if k, unit := key(title); k != "" {
			columns[k] = Column{i, &heading{title: title, unit: unit}}
		}
	}
	original := maps.Clone(columns)
	for _, theirs := range renamed {
		k, _ := key(theirs)
		delete(columns, k)
	}
	for ours, theirs := range renamed {
		k, unit := key(theirs)
		if c, ok := original[k]; ok {
			if unit != "" {
				c.heading = &heading{title: c.title, unit: unit}
			}
			k, _ = key(ours)
			columns[k] = c
		}
	}
	return columns
}

func lookUp(spellings string, columns map[string]Column) Column {
	for spelling := range strings.SplitSeq(spellings, "|") {
		if c, ok := columns[spelling]; ok {
			return c
		}
	}
	return Whole
}

func missing(wanted []string, columns map[string]Column) []string {
	var lacks []string
	for _, spellings := range wanted {
		if !lookUp(spellings, columns).Exists() {
			first, _, _ := strings.Cut(spellings, "|")
			lacks = append(lacks, first)
		}
	}
	return lacks
}

// findColumns looks up the columns of the layout. It checks the user's names for them, and
// that none is there twice, unless the format has its own Splitter: Slurm may print one twice.
func (t *Table) findColumns() error {
	titles, columns := t.header.Titles, byKey(t.header.Titles, t.Options.Columns)
	var known []string
	for _, spellings := range slices.Concat(t.layout.Required, t.layout.Optional) {
		first, _, _ := strings.Cut(spellings, "|")
		known = append(known, first)
		c := lookUp(spellings, columns)
		t.known[first] = c
		for _, other := range titles[c.index+1:] {
			if c.Exists() && t.header.Split == nil && strings.EqualFold(other, c.title) {
				return input.Errorf("two columns are named %q", other).At(t.Name(), t.header.Lines).
					Fix("remove or rename one")
			}
		}
	}
	for _, ours := range slices.Sorted(maps.Keys(t.Options.Columns)) {
		k, _ := key(ours)
		if !slices.Contains(known, k) {
			return input.Unknown("column", ours, known).In("workload.columns")
		}
		theirs := t.Options.Columns[ours]
		wanted, _ := key(theirs)
		if found, _ := key(t.known[k].title); found != wanted {
			return input.Unknown("column", theirs, titles).At(t.Name(), t.header.Lines).In("workload.columns")
		}
	}
	return nil
}

// Column returns a column of the layout by its first spelling.
func (t *Table) Column(name string) Column {
	c, ok := t.known[name]
	if !ok {
		panic("table: the layout has no column " + name)
	}
	return c
}

// Columns returns several columns of the layout, each named as it is there.
func (t *Table) Columns(names ...string) (columns []Column) {
	for _, name := range names {
		first, _, _ := strings.Cut(name, "|")
		columns = append(columns, t.Column(first))
	}
	return columns
}

// First returns the first of some columns of the layout that the file has, or an absent one.
func (t *Table) First(names ...string) Column {
	for _, name := range names {
		if c := t.Column(name); c.Exists() {
			return c
		}
	}
	return Whole
}

// Others returns the titled columns that the layout does not name.
func (t *Table) Others() []Column {
	used := map[int]bool{}
	for _, c := range t.known {
		used[c.index] = true
	}
	var others []Column
	for i, title := range t.header.Titles {
		if k, unit := key(title); k != "" && !used[i] {
			others = append(others, Column{i, &heading{title: title, unit: unit}})
		}
	}
	return others
}
