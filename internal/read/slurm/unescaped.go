package slurm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/read/source"
)

// unescaped splits rows in which free text may hold the delimiter or line ends.
// It shares out the surplus cells so that the other columns have their form.
type unescaped struct {
	file                    *source.File
	delimiter               string
	free                    []bool // by column, whether it is freeText
	read                    []bool // by column, whether its value matters
	forms                   []*regexp.Regexp
	multiline               bool
	closed                  bool // every row ends with the delimiter, as with -p
	constraints, submitLine int  // those columns, or -1
	firstTitle              string

	search
}

// search is the state of the search for one row's columns.
type search struct {
	cells, best []string
	bestOddness int
	tied        bool
	steps       int
}

// freeText lists the columns that may hold the delimiter.
var freeText = strings.Fields(`jobname workdir comment admincomment systemcomment submitline constraints container extra
	stdout stderr stdin`)

// cellForms has the pattern that the cells of some columns always match.
var cellForms = []struct{ pattern, titles string }{
	{`\d[\w\[\],%:+.-]*`, "jobid jobidraw"},
	{`\d[\d:/. T+-]*|Unknown|None|`, "submit eligible start end"},
	{`[\d:.-]*|UNLIMITED|Partition_Limit|INVALID`, `elapsed elapsedraw timelimit timelimitraw cputime cputimeraw
		exitcode derivedexitcode suspended systemcpu usercpu totalcpu reserved planned`},
	{`[\d.]*[KM]?`, "nnodes ncpus alloccpus reqcpus allocnodes reqnodes uid gid priority ntasks qosraw"},
	{`[A-Z_*+~#$]*( by \d+)?`, "state"},
	{`(\S+=\S+)?`, "reqtres alloctres"},
	{`([A-Z].*)?`, "reason"},
	{`\S*`, "user account partition qos cluster"},
}

// formOf returns the pattern of a column's cells, or nil if none is known.
func formOf(title string) *regexp.Regexp {
	for _, form := range cellForms {
		if slices.Contains(strings.Fields(form.titles), title) {
			return regexp.MustCompile(`^(?:` + form.pattern + `)$`)
		}
	}
	return nil
}

func newUnescaped(f *source.File, h header) *unescaped {
	titles := lowered(h.Titles)
	u := &unescaped{
		file: f, delimiter: h.delimiter, closed: titles[len(titles)-1] == "",
		multiline: hasAny(titles, "submitline", "comment"), constraints: slices.Index(titles, "constraints"),
		submitLine: slices.Index(titles, "submitline"), firstTitle: h.Titles[0],
	}
	read := strings.Split(strings.Join(sacctLayout.Optional, "|"), "|")
	for _, title := range titles {
		// An event's reason is an administrator's text, and a job's is one of Slurm's own.
		u.free = append(u.free, slices.Contains(freeText, title) || title == "reason" && !isSacct(titles))
		u.read = append(u.read, title != "submitline" && slices.Contains(read, title))
		u.forms = append(u.forms, formOf(title))
	}
	return u
}

func (u *unescaped) split(line string, cells []string) []string {
	const maxLines = 1000
	width := len(u.free)
	cells = slices.AppendSeq(cells, strings.SplitSeq(line, u.delimiter))
	for n := 0; u.multiline && line != "" && len(cells) < width && n < maxLines; n++ {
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
	if u.submitLine == width-1 && len(cells) >= width {
		u.skipScript()
	}
	if u.closed && len(cells) == width-1 && len(cells) > 1 {
		cells = cells[:len(cells)-1] // its last cell is not whole, so the table must refuse it
	}
	if len(cells) > width {
		u.search = search{cells: cells}
		u.assign(make([]string, 0, width), 0, 0)
		if u.best != nil && !u.tied {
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

// skipScript passes over the further lines of a SubmitLine in the last column, as of --wrap with a script.
func (u *unescaped) skipScript() {
	for u.forms[0] != nil && u.file.Head() != "" {
		next, _, _ := strings.Cut(u.file.Head(), "\n")
		first, rest, _ := strings.Cut(next, u.delimiter)
		if strings.Contains(rest, u.delimiter) && (first == u.firstTitle || u.forms[0].MatchString(first)) {
			return
		}
		u.file.Next()
	}
}

var submitCommand = regexp.MustCompile(`^\S*(sbatch|srun|salloc) `)

// assign tries each way to fill the columns after row from the cells after next.
// A text with the delimiter in it is odd, more so at its ends. The least odd wins.
func (u *unescaped) assign(row []string, next, oddness int) {
	const maxSteps = 100_000
	column := len(row)
	spare := len(u.cells) - next - (len(u.free) - column)
	u.steps++
	switch {
	case u.steps > maxSteps:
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
		for extra := 0; extra <= min(spare, 1000) && u.steps <= maxSteps; extra++ {
			parts, odd := u.cells[next:next+extra+1], oddness
			switch {
			case extra == 0:
			case column == u.submitLine && submitCommand.MatchString(parts[0]):
				odd -= extra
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
		u.best, u.bestOddness = slices.Clone(row), oddness
		u.tied = false
		return
	}
	for i := range row {
		u.tied = u.tied || oddness == u.bestOddness && u.read[i] && row[i] != u.best[i]
	}
}
