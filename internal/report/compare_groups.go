package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
)

// gainsTables say who waits less and who more than in a base row. A table
// of many groups keeps the most that it may, those whose waiting changes most.
func gainsTables(c *study.Comparison, base *study.Row, most int) (tables []Table) {
	const mostColumns = 8
	others := where(c.Rows, func(r *study.Row) bool { return r != base })
	if len(others) > mostColumns {
		others = where(featured(c), func(r *study.Row) bool { return r != base })
	}
	for _, by := range []string{"cluster_queue", "account", "user", "size"} {
		g := gains{by: by, base: base, others: others}
		tables = append(tables, g.table(traitWords[by], most))
	}
	return tables
}

// gains is the change in the mean wait of each group of one breakdown.
type gains struct {
	by     string
	base   *study.Row
	others []*study.Row
}

func (g gains) key(group, figure string) string {
	return "breakdowns." + g.by + ".groups." + group + "." + figure
}

// groups lists those of any row, the base's first.
func (g gains) groups() (names []string) {
	seen := map[string]bool{}
	for _, row := range slices.Insert(slices.Clone(g.others), 0, g.base) {
		for _, b := range row.Runs[0].Result.Breakdowns {
			for i := 0; b.By == g.by && i < len(b.Groups); i++ {
				if name := b.Groups[i].Name; !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
	}
	return names
}

// stake returns the most job-seconds of waiting that a group gains or loses in any row.
func (g gains) stake(group string) (most float64) {
	wait := g.key(group, meanWaitKey)
	for _, row := range g.others {
		most = max(most, math.Abs(row.Mean(wait)-g.base.Mean(wait))*row.Mean(g.key(group, "jobs")))
	}
	return most
}

func (g gains) table(words string, most int) Table {
	groups, stakes := g.groups(), map[string]float64{}
	for _, name := range groups {
		stakes[name] = g.stake(name)
	}
	if !slices.ContainsFunc(groups, func(name string) bool { return stakes[name] > 0 }) {
		return Table{}
	}
	t := Table{
		Title:  fmt.Sprintf("Who gains and who loses: mean wait by %s, against %s", words, g.base.Label),
		Header: []string{words, "jobs", g.base.Label},
	}
	if len(groups) > most && g.by != "size" {
		t.Title += fmt.Sprintf(" (the %d of %s whose waiting changes most)", most, Count(len(groups)))
		slices.SortStableFunc(groups, func(a, b string) int { return cmp.Compare(stakes[b], stakes[a]) })
		groups = groups[:most]
	}
	if g.baseIsUndivided() {
		t.Note = fmt.Sprintf("%s has only one %s, whose mean wait is %s, so these are waits and not changes.",
			g.base.Name, words, Duration(g.base.Mean(meanWaitKey)))
	}
	for _, row := range g.others {
		t.Header = append(t.Header, row.Label)
	}
	unit := g.unit(groups)
	for _, name := range groups {
		t.addCells(g.cells(name, unit)...)
	}
	t.dropEmptyColumns()
	return t
}

// baseIsUndivided reports whether all of the base's jobs are of one group, which its result then does not name.
func (g gains) baseIsUndivided() bool {
	isOurs := func(b result.Breakdown) bool { return b.By == g.by }
	divided := slices.ContainsFunc(g.base.Runs[0].Result.Breakdowns, isOurs)
	return !divided && g.base.Figures[meanWaitKey].Seeds > 0
}

func (g gains) unit(groups []string) timeUnit {
	var waits []float64
	for _, name := range groups {
		wait := g.key(name, meanWaitKey)
		for _, row := range g.others {
			waits = append(waits, max(row.Mean(wait), g.base.Mean(wait)))
		}
	}
	return unitSuiting(waits)
}

// cells gives differences of times, since a ratio of two short waits would alarm for nothing.
func (g gains) cells(group string, unit timeUnit) []tableCell {
	inUnit := func(seconds float64) string { return fmt.Sprintf("%.1f %s", seconds/unit.seconds, unit.name) }
	wait := column{key: g.key(group, meanWaitKey), format: inUnit}
	if g.baseIsUndivided() {
		cells := []tableCell{textCell(cmp.Or(group, unnamed)), textCell(""), textCell("")}
		for _, row := range g.others {
			cells = append(cells, wait.cell(row.Figures[wait.key], len(row.Runs)))
		}
		return cells
	}
	before := g.base.Figures[wait.key]
	before.Margin = 0 // the changes carry the doubt
	cells := []tableCell{
		textCell(cmp.Or(group, unnamed)), countCell(int(math.Round(g.base.Mean(g.key(group, "jobs"))))),
		wait.cell(before, before.Seeds),
	}
	for _, row := range g.others {
		change := row.Change(g.base, wait.key)
		cell := textCell(wait.change(change, 0))
		if change.Seeds > 0 {
			cell.exact = change.Mean
		} else if row.Figures[wait.key].Seeds > 0 {
			cell.text = "new, " + inUnit(row.Mean(wait.key))
		}
		cells = append(cells, cell)
	}
	return cells
}
