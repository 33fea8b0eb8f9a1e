package table

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
)

// Splitter cuts a line into trimmed cells, appending them to cells. It may read
// more lines from the file. A result with no cells means the line is no row.
type Splitter func(line string, cells []string) []string

// Table is a table being read, a row at a time:
//
//	for t.Next() {
//		job := model.Job{Duration: t.Span(duration)}
//		t.Add(job)
//	}
//	return t.Workload()
//
// A cell that cannot be read gives zero and marks its row as bad. Add ignores a
// bad row, and Next then stops with its error or counts it as skipped.
type Table struct {
	Options Options
	// Jobs collects the jobs, the skipped rows and the notes.
	collect.Jobs

	file     *source.File
	layout   *Layout
	header   Header
	width    int               // cells that a row must have
	known    map[string]Column // the layout's, by their first spelling
	calendar parse.Calendar
	decimal  byte // the mark that the file is seen to use, or 0

	text  string
	cells []string
	line  int
	rows  int
	bad   *input.Error // the fault in this row
	err   error
	// The first lines with a date and with a bare time, or 0.
	dated, undated int
	dateCheck      parse.DateCheck
}

// Open reads f from its start as a table under the given header, for a format that finds its own.
func Open(f *source.File, h Header, layout *Layout, opts Options) (*Table, error) {
	for range h.Lines {
		f.Next()
	}
	t := &Table{
		Options: opts, file: f, layout: layout, header: h, width: len(h.Titles),
		known: map[string]Column{}, calendar: parse.Calendar{Zone: opts.TimeZone},
	}
	for t.width > 1 && h.Titles[t.width-1] == "" {
		t.width--
	}
	if head := f.Head(); head != "" {
		t.Expected = int(f.Size * int64(strings.Count(head, "\n")) / int64(len(head)))
	}
	err := t.findColumns()
	if err == nil && h.Split == nil {
		t.survey()
	}
	return t, err
}

// Next moves to the next row of data. It passes over blank rows, comments,
// repeated headers and a last row of totals.
func (t *Table) Next() bool {
	for t.settle() {
		line, ok := t.file.Next()
		if !ok {
			t.err = t.file.Err()
			return false
		}
		t.line, t.text = t.file.Line(), line
		t.cut(line)
		if t.isFiller(line) {
			continue
		}
		t.rows++
		surplus := t.cells[min(len(t.cells), len(t.header.Titles)):]
		if len(t.cells) >= t.width && !slices.ContainsFunc(surplus, isFilled) {
			return true
		}
		t.bad = input.Errorf("the row has %s but there are %d columns", plural.Of(len(t.cells), "cell"), t.width).
			At(t.file.Name, t.line).Fix("check for a missing cell, a separator inside a cell or a file cut short")
	}
	return false
}

// settle deals with the last row's fault, and reports whether reading goes on.
func (t *Table) settle() bool {
	bad := t.bad
	t.bad = nil
	switch {
	case bad == nil || t.err != nil:
	case t.Options.SkipBadRows && bad.Column == "":
		t.Skip("malformed row")
	case t.Options.SkipBadRows:
		t.Skip("bad value in column " + bad.Column)
	case t.layout.Cluster:
		t.err = bad
	default:
		const skipping = ", or leave such rows out with --set workload.skip_bad_rows=true"
		t.err = bad.Fix("%s", strings.TrimPrefix(bad.Remedy+skipping, ", or "))
	}
	return t.err == nil
}

func isFilled(cell string) bool { return cell != "" }

func (t *Table) isFiller(line string) bool {
	i := slices.IndexFunc(t.cells, isFilled)
	if i < 0 {
		return true
	}
	switch first, titles := t.cells[i], t.header.Titles; {
	case first[0]-'0' <= 9:
		return false
	case first[0] == '#':
		return line[0] == '#' && (len(t.cells) < t.width || strings.HasPrefix(line, "# "))
	case first[0] == '-' || first[0] == ':':
		return strings.Trim(line, "-:|+, \t") == "" // a rule under the header
	case i < len(titles) && len(first) == len(titles[i]) && slices.EqualFunc(t.cells, titles, strings.EqualFold):
		return true
	case isTotal(first) && strings.Trim(t.file.Head(), ",;|\" \t\n") == "":
		t.SkipRedundant("row of totals")
		return true
	}
	return false
}

func isTotal(cell string) bool {
	switch cell {
	case "Total", "TOTAL", "total", "Total:", "Totals", "Sum", "SUM", "Grand Total", "Grand total":
		return true
	}
	return false
}

// Line returns the line on which the current row starts.
func (t *Table) Line() int { return t.line }

// Indent returns the number of spaces before a cell that holds a name, or before
// the first cell of the row with the same text.
func (t *Table) Indent(c Column) int {
	name := t.Raw(c)
	isEdge := func(i int) bool { return i < 0 || i == len(t.text) || strings.IndexByte(" \t\",;|", t.text[i]) >= 0 }
	for at := 0; at+len(name) <= len(t.text); at++ {
		if strings.HasPrefix(t.text[at:], name) && isEdge(at-1) && isEdge(at+len(name)) {
			return at - len(strings.TrimRight(t.text[:at], " "))
		}
	}
	return 0
}

// Row returns the number of the current row among those with data, from 0.
func (t *Table) Row() int { return t.rows - 1 }

// OK reports whether the current row is free of faults so far.
func (t *Table) OK() bool { return t.bad == nil }

// Fail marks the current row as bad, unless err is nil or it already is.
func (t *Table) Fail(c Column, err error) {
	if err != nil && t.bad == nil {
		t.bad = input.From(err).At(t.file.Name, t.line).In(c.title)
	}
}

// Forgive takes back the current row's fault, and returns it or nil.
func (t *Table) Forgive() error {
	fault := t.bad
	if fault == nil {
		return nil
	}
	t.bad = nil
	return fault
}

// Skip counts the current row as left out for a reason that is no fault.
func (t *Table) Skip(reason string) {
	if t.OK() {
		t.Jobs.Skip(reason, t.line)
	}
}

// SkipRedundant is Skip for a row that stands for no job of its own.
func (t *Table) SkipRedundant(reason string) {
	if t.OK() {
		t.Jobs.SkipRedundant(reason, t.line)
	}
}

// Add keeps a job unless its row is bad. A job with no ID gets its row's number.
func (t *Table) Add(job model.Job) {
	if t.OK() {
		if err := t.Jobs.Add(job, t.Row()); err != nil {
			t.err = input.From(err).At(t.file.Name, t.line)
		}
	}
}

// Err returns what stopped Next, or an error if there were no rows.
func (t *Table) Err() error {
	if t.err == nil && t.rows == 0 {
		return input.Errorf("the table has a header but no rows").At(t.file.Name, t.header.Lines).
			Fix("check the command that wrote it")
	}
	return t.err
}

// Workload returns the jobs that were added, or what stopped Next.
func (t *Table) Workload() (*model.Document, error) {
	if err := t.Finish(); err != nil {
		return nil, err
	}
	return t.Document(t.layout.Format, t.file.Name)
}

// Finish is for a table of jobs whose rows have been read. It returns what stopped Next, or what is wrong with its
// times.
func (t *Table) Finish() error {
	if err := t.Err(); err != nil {
		return err
	}
	t.Dated = t.Dated || t.dated > 0
	t.noteUnits()
	if err := t.dateCheck.Err(); err != nil {
		return err.At(t.file.Name, t.undated).Fix(`write dates as 2024-03-04 10:30, or say which they are in ` +
			`each title over them, as in "submit (date)" or "submit (s)"; ` +
			`workload.columns=submit=NAME (date) does so too`)
	}
	return nil
}

// Cluster returns a document for nodes read from the table, or what stopped Next.
func (t *Table) Cluster(c *model.Cluster) (*model.Document, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if err := collect.CheckSize(c.Types, t.file.Name); err != nil {
		return nil, err
	}
	for _, s := range t.Skipped {
		t.Note("Left out %d of the rows, first on line %d: %s.", s.Rows, s.Line, s.Reason)
	}
	t.noteUnits()
	c.Dated = t.dated > 0
	return &model.Document{Format: t.layout.Format, Cluster: c, Notes: t.Notes}, nil
}

// Name returns the name of the file.
func (t *Table) Name() string { return t.file.Name }
