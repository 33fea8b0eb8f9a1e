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
	titles    []string
	lines     int    // before the first row
	delimiter string // empty if the columns are aligned
	spans     [][]int
	quoted    bool
}

var (
	dashes    = regexp.MustCompile(`-+`)
	delimiter = regexp.MustCompile(`^[\s"]*\w+[ "]*([^\w\s"]+|\t)`)
)

// findHeader returns the first of the top lines whose lower-case titles satisfy is.
func findHeader(head string, is func(titles []string) bool) (header, bool) {
	const mostTitleRows, longest = 20, 64 << 10
	lines := strings.SplitN(head, "\n", mostTitleRows+1)
	for i, line := range lines[:len(lines)-1] {
		if len(line) > longest {
			break
		}
		h := header{lines: i + 1, quoted: strings.HasPrefix(line, `"`)}
		rule, _, _ := strings.Cut(lines[i+1], "\n")
		if m := delimiter.FindStringSubmatch(line); m != nil && m[1] != "(" && m[1] != ":" {
			h.delimiter, h.titles = m[1], strings.Split(line, m[1])
		} else if strings.Contains(rule, "-") && strings.Trim(rule, "- ") == "" {
			h.spans, h.lines = dashes.FindAllStringIndex(rule, -1), i+2
			h.titles = h.slice(line, nil)
		} else {
			h.titles = strings.Fields(line)
		}
		for i, title := range h.titles {
			h.titles[i] = strings.Trim(title, "\" \t")
		}
		if is(lowered(h.titles)) {
			return h, true
		}
	}
	return header{}, false
}

func lowered(titles []string) []string {
	lower := make([]string, len(titles))
	for i, title := range titles {
		lower[i] = strings.ToLower(title)
	}
	return lower
}

func hasAny(titles []string, wanted ...string) bool {
	return slices.ContainsFunc(wanted, func(w string) bool { return slices.Contains(titles, w) })
}

// givenHeader lays out a file that has no header by its first row.
func givenHeader(head string, titles []string) header {
	row, _, _ := strings.Cut(strings.TrimLeft(head, "\n"), "\n")
	h := header{titles: titles, delimiter: "|"}
	for _, d := range []string{"^|^", "|#", "|", "\t", ";", "^", "@", "~", ","} {
		if cells := strings.Split(row, d); len(cells) >= len(titles) {
			if h.delimiter = d; len(cells) == len(titles)+1 && cells[len(titles)] == "" {
				h.titles = append(slices.Clone(titles), "") // as -p writes
			}
			break
		}
	}
	return h
}

// open returns the rows under the header.
func (h header) open(f *source.File, layout *table.Layout, opts table.Options) (*table.Table, error) {
	for range h.lines {
		f.Next()
	}
	var split table.Splitter
	switch {
	case len(h.delimiter) == 1 && (h.quoted || strings.Contains(",;\t", h.delimiter)): // probably saved by a spreadsheet
		t := table.Separated(f, h.titles, h.delimiter[0], opts)
		return t, t.Expect(layout)
	case h.delimiter == "":
		split = h.slice
	default:
		split = newUnescaped(f, h).split
	}
	t := table.New(f, h.titles, split, opts)
	return t, t.Expect(layout)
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

// unescaped splits rows in which free text may hold the delimiter or line ends.
// It shares out the surplus cells so that the other columns have their form.
type unescaped struct {
	file        *source.File
	delimiter   string
	free        []bool
	read        []bool
	forms       []*regexp.Regexp
	multiline   bool
	constraints int // that column, or -1

	cells, row, best []string
	bestOddness      int
	tied             bool
	steps            int
}

var (
	freeText = []string{"jobname", "workdir", "comment", "admincomment", "systemcomment", "submitline", "constraints", "container", "extra", "stdout", "stderr", "stdin", "reason"}
	forms    = func() map[string]*regexp.Regexp {
		forms := map[string]*regexp.Regexp{}
		for form, titles := range map[string]string{
			`\d[\w\[\],%:+.-]*`:                          "jobid jobidraw",
			`\d[\d:/. T+-]*|Unknown|None|`:               "submit eligible start end",
			`[\d:.-]*|UNLIMITED|Partition_Limit|INVALID`: "elapsed elapsedraw timelimit timelimitraw cputime cputimeraw exitcode derivedexitcode suspended systemcpu usercpu totalcpu reserved planned",
			`[\d.]*[KM]?`:                                "nnodes ncpus alloccpus reqcpus allocnodes reqnodes uid gid priority ntasks qosraw",
			`[A-Z_*+~#$]*( by \d+)?`:                     "state",
			`(\S+=\S+)?`:                                 "reqtres alloctres",
			`\S*`:                                        "user account partition qos cluster",
		} {
			for title := range strings.FieldsSeq(titles) {
				forms[title] = regexp.MustCompile(`^(?:` + form + `)$`)
			}
		}
		return forms
	}
)

func newUnescaped(f *source.File, h header) *unescaped {
	u := &unescaped{file: f, delimiter: h.delimiter}
	titles, forms := lowered(h.titles), forms()
	for _, title := range titles {
		u.free, u.forms = append(u.free, slices.Contains(freeText, title)), append(u.forms, forms[title])
		u.read = append(u.read, title != "submitline" && slices.ContainsFunc(sacctLayout.Optional, func(spellings string) bool {
			return slices.Contains(strings.Split(spellings, "|"), title)
		}))
	}
	u.multiline, u.constraints = hasAny(titles, "submitline", "comment"), slices.Index(titles, "constraints")
	return u
}

func (u *unescaped) split(line string, cells []string) []string {
	const mostLines = 1000
	width := len(u.free)
	cells = slices.AppendSeq(cells, strings.SplitSeq(line, u.delimiter))
	for n := 0; u.multiline && line != "" && len(cells) < width && n < mostLines; n++ {
		next, _, _ := strings.Cut(u.file.Head(), "\n")
		if strings.Count(next, u.delimiter) >= width-1 { // a row of its own
			break
		}
		next, ok := u.file.Next()
		if !ok {
			break
		}
		more := strings.Split(next, u.delimiter)
		cells[len(cells)-1] += "\n" + more[0]
		cells = append(cells, more[1:]...)
	}
	if len(cells) > width {
		u.cells, u.best, u.tied, u.steps = cells, nil, false, 0
		if u.assign(u.row[:0], 0, 0); u.best != nil && !u.tied {
			cells = append(cells[:0], u.best...)
		} else if u.tied {
			cells = append(cells, "?") // so that the row is refused even if the surplus is blank
		}
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// assign tries each way to fill the columns after row from the cells after next.
// A text with the delimiter in it is odd, more so at its ends. The least odd wins.
func (u *unescaped) assign(row []string, next, oddness int) {
	const mostSteps = 100_000
	column := len(row)
	spare := len(u.cells) - next - (len(u.free) - column)
	switch u.steps++; {
	case u.steps > mostSteps:
		u.tied = true
	case column == len(u.free):
		if spare == 0 {
			u.offer(row, oddness)
		}
	case !u.free[column]:
		if form := u.forms[column]; form == nil || form.MatchString(strings.TrimSpace(u.cells[next])) {
			u.assign(append(row, u.cells[next]), next+1, oddness)
		}
	default:
		for extra := 0; extra <= min(spare, 1000) && u.steps <= mostSteps; extra++ {
			parts, odd := u.cells[next:next+extra+1], oddness
			switch {
			case extra == 0:
			case column == u.constraints && slices.Contains(parts, ""):
				return
			case column == u.constraints: // where a pipe is at home
				odd -= extra
			case parts[0] == "" || parts[extra] == "":
				odd += 2
			default:
				odd++
			}
			u.assign(append(row, strings.Join(parts, u.delimiter)), next+extra+1, odd)
		}
	}
}

func (u *unescaped) offer(row []string, oddness int) {
	if u.best == nil || oddness < u.bestOddness {
		u.best, u.bestOddness, u.tied = slices.Clone(row), oddness, false
		return
	}
	for i := range row {
		u.tied = u.tied || oddness == u.bestOddness && u.read[i] && row[i] != u.best[i]
	}
}
