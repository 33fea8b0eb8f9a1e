// Package curves reads recorded learning curves: a pair of tables, or the
// directory of a real tuning run.
package curves

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Set is the curves of one source. It is only read.
type Set struct {
	File    string // that which names the columns
	Metric  string
	Columns []string
	Rows    []Row
	Notes   collect.Notes
}

// Row is one configuration and its curve, whose Point is not yet set.
type Row struct {
	Values []string // by column
	Line   int      // in Set.File, or 0
	training.Curve
}

// Read reads a run's directory, or NAME_curves.csv and NAME_configs.csv given
// either or NAME. Of several metrics in a table it takes the one named. The
// columns named in numeric must hold numbers, in the table's own way of writing them.
func Read(path, metric string, numeric []string) (*Set, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readRun(path)
	}
	for _, part := range []string{"curves", "configs"} {
		if i := strings.LastIndex(path, part+"."); i >= 0 && !strings.ContainsAny(path[i:], `/\`) {
			before, after := path[:i], path[i+len(part):]
			return readTables(before+"configs"+after, before+"curves"+after, metric, numeric)
		}
	}
	if _, err := os.Stat(path + "_curves.csv"); err == nil {
		return readTables(path+"_configs.csv", path+"_curves.csv", metric, numeric)
	}
	return nil, input.Errorf("this is neither a model's name, a run's directory nor a file named NAME_curves.csv").
		At(path, 0).Fix("the models are synthetic and simple-pbt")
}

// In places the curves in a search space, with notes on what that assumed. where
// is a list of COLUMN=VALUE that rows must meet. The parameter numbered budget, if
// any, needs no column.
func (s *Set) In(space tune.Space, budget int, where string) ([]training.Curve, []string, error) {
	rows, err := s.choose(where)
	if err != nil {
		return nil, nil, err
	}
	columns := make([]int, len(space))
	for i := range space {
		columns[i] = s.column(space[i].Name)
		if columns[i] < 0 && i != budget {
			return nil, nil, input.Unknown("column", space[i].Name, s.Columns).At(s.File, 0).
				In("the experiment's parameter")
		}
	}
	var ignored []string
	for c, name := range s.Columns {
		values := map[string]bool{}
		for _, r := range rows {
			values[r.Values[c]] = true
		}
		if slices.Contains(columns, c) || len(values) < 2 {
			continue
		}
		// Curves of different tasks in one table must not be searched as one.
		if sameTitle(name, "workload") || sameTitle(name, "task") || sameTitle(name, "dataset") {
			first := slices.Min(slices.Collect(maps.Keys(values)))
			return nil, nil, input.Errorf("the curves are of %d different values of %s", len(values), name).
				At(s.File, 0).Fix("choose one, as in trial.where=%s=%s", name, first)
		}
		ignored = append(ignored, name)
	}
	var curves []training.Curve
	for _, r := range rows {
		r.Point, err = s.place(r, space, budget, columns)
		if err != nil {
			return nil, nil, err
		}
		if r.Point != nil {
			curves = append(curves, r.Curve)
		}
	}
	if len(curves) == 0 {
		return nil, nil, input.Errorf("none of the %d configurations is inside the experiment's search space",
			len(rows)).At(s.File, 0)
	}
	notes := slices.Clone(s.Notes)
	notes.NoteCount("%d of the %d recorded configurations are outside the search space and are left out.",
		len(rows)-len(curves), len(rows))
	longest := slices.MaxFunc(curves, func(a, b training.Curve) int { return cmp.Compare(a.Length, b.Length) })
	if longest.Length < 1 {
		notes.Note("No recorded trial had more than %.3g of the full budget, so longer ones are replayed too short.",
			longest.Length)
	}
	slices.Sort(ignored)
	if ignored != nil {
		notes.Note("The recorded configurations also differ in %s, which the experiment does not search.",
			strings.Join(ignored, ", "))
	}
	return curves, notes, nil
}

func (s *Set) choose(where string) ([]Row, error) {
	rows := s.Rows
	for condition := range strings.FieldsFuncSeq(where, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(condition, "=")
		c := s.column(name)
		if c < 0 {
			return nil, input.Unknown("column", name, s.Columns).In("trial.where")
		}
		differs := func(r Row) bool { return !sameValue(r.Values[c], strings.TrimSpace(value)) }
		rows = slices.DeleteFunc(slices.Clone(rows), differs)
		if len(rows) == 0 {
			return nil, input.Errorf("no configuration has %s", parse.Quote(condition)).In("trial.where")
		}
	}
	return rows, nil
}

// place returns a row's point, or nil if it is outside the space.
func (s *Set) place(r Row, space tune.Space, budget int, columns []int) (tune.Point, error) {
	point, inside := make(tune.Point, len(space)), true
	for i := range space {
		p := &space[i]
		if i == budget {
			point[i] = p.Quantile(1)
			continue
		}
		text := r.Values[columns[i]]
		if (p.Kind == tune.Double || p.Kind == tune.Int) && math.IsNaN(tune.ParseScore(text)) {
			return nil, input.Errorf("%s is not a number", parse.Quote(text)).At(s.File, r.Line).
				In(s.Columns[columns[i]])
		}
		v, ok := p.Parse(text)
		if !ok {
			v, ok = p.Parse(dotted(text))
		}
		point[i], inside = v, inside && ok && p.Holds(v)
	}
	if !inside {
		return nil, nil
	}
	return point, nil
}

// column prefers the exact name, since parameters may differ only in case.
func (s *Set) column(name string) int {
	if i := slices.Index(s.Columns, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Columns, func(title string) bool { return sameTitle(title, name) })
}

// dotted is the second reading of a cell in a column that need not be numeric,
// where "64,32" may be a name and "0,5" a number.
func dotted(text string) string { return strings.Replace(text, ",", ".", 1) }

func sameValue(cell, value string) bool {
	return cell == value || tune.ParseScore(dotted(cell)) == tune.ParseScore(value)
}

func sameTitle(a, b string) bool {
	separators := strings.NewReplacer(" ", "", "_", "", "-", "")
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}
