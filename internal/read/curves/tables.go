package curves

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

func withTable(path string, required, optional []string, read func(*table.Table) error) error {
	otherwise := input.Errorf("this is not a table with the columns %s", strings.Join(required, ", "))
	return table.With(path, &table.Layout{Cluster: true, Required: required, Optional: optional}, otherwise, read)
}

// point is one row of a curves table.
type point struct {
	step, score float64
	at          model.Time
	line        int
}

func readTables(configsPath, curvesPath, metric string, numeric []string) (*Set, error) {
	set, rowOf := &Set{File: configsPath}, map[string]int{}
	readConfigs := func(t *table.Table) error { return set.readConfigs(t, rowOf, numeric) }
	readCurves := func(t *table.Table) error { return set.readCurves(t, rowOf, metric) }
	if err := withTable(configsPath, []string{"config"}, nil, readConfigs); err != nil {
		return nil, err
	}
	return set, withTable(curvesPath, []string{"config", "step"}, []string{"wall_seconds", "seconds"}, readCurves)
}

func (s *Set) readConfigs(t *table.Table, rowOf map[string]int, numeric []string) error {
	config, others := t.Column("config"), t.Others()
	for _, c := range others {
		s.Columns = append(s.Columns, c.Title())
	}
	isNumeric := map[int]bool{}
	for _, name := range numeric {
		isNumeric[s.column(name)] = true
	}
	for t.Next() {
		if _, twice := rowOf[configID(t.Text(config))]; twice {
			t.Fail(config, input.Errorf("%s is listed twice", parse.Quote(t.Raw(config))))
		}
		rowOf[configID(t.Text(config))] = len(s.Rows)
		row := Row{Line: t.Line()}
		for i, c := range others {
			text := t.Text(c)
			if isNumeric[i] && !t.Blank(c) {
				text = strconv.FormatFloat(table.Value(t, c, readScore), 'g', -1, 64)
			}
			row.Values = append(row.Values, text)
		}
		row.ID, row.Length = tune.None, 1
		s.Rows = append(s.Rows, row)
	}
	return t.Err()
}

// configID undoes a spreadsheet's habit of writing 7 as 7.0.
func configID(text string) string { return strings.TrimSuffix(text, ".0") }

func (s *Set) readCurves(t *table.Table, rowOf map[string]int, metric string) error {
	config, step, clock := t.Column("config"), t.Column("step"), t.First("wall_seconds", "seconds")
	score, err := metricColumn(t, metric)
	if err != nil {
		return err
	}
	s.Metric = score.Title()
	points, untrained := make([][]point, len(s.Rows)), 0
	for t.Next() {
		p := point{step: table.Value(t, step, parse.Number), score: math.NaN(), line: t.Line()}
		text := strings.ToLower(strings.TrimLeft(t.Raw(score), "+-"))
		if !t.Blank(score) && text != "nan" && text != "inf" && text != "infinity" {
			p.score = table.Value(t, score, readScore)
		}
		if clock.Exists() {
			p.at = t.Span(clock)
		}
		switch row, known := rowOf[configID(t.Text(config))]; {
		case !known:
			t.Fail(config, input.Errorf("%s is not in %s", parse.Quote(t.Raw(config)), s.File))
		case p.step == 0:
			untrained++
		default:
			points[row] = append(points[row], p)
		}
	}
	if err := t.Err(); err != nil {
		return err
	}
	if untrained > 0 {
		s.Notes.Note("Step 0 of each recorded curve is taken to be before training, and is not reported.")
	}
	return s.takePoints(t.Name(), points, clock.Exists())
}

// readScore takes any size of number, since a diverged loss may be huge.
func readScore(text string) (float64, error) {
	if v := tune.ParseScore(text); !math.IsNaN(v) {
		return v, nil
	}
	return parse.Signed(text)
}

func metricColumn(t *table.Table, metric string) (table.Column, error) {
	others := t.Others()
	if len(others) == 0 {
		return table.Whole, input.Errorf("there is no column of scores").At(t.Name(), 0).Fix("add one named %s", metric)
	}
	var titles []string
	for _, c := range others {
		titles = append(titles, c.Title())
		if sameTitle(c.Title(), metric) || len(others) == 1 {
			return c, nil
		}
	}
	return table.Whole, input.Unknown("metric column", metric, titles).At(t.Name(), 0)
}

func (s *Set) takePoints(file string, points [][]point, timed bool) error {
	for i, curve := range points {
		slices.SortStableFunc(curve, func(a, b point) int { return cmp.Compare(a.step, b.step) })
		row := &s.Rows[i]
		for k, p := range curve {
			if k > 0 && (p.step == curve[k-1].step || p.at < curve[k-1].at) {
				return input.Errorf("this curve repeats a step or goes back in time").At(file, p.line).
					Fix("give one row for each step, with times counted from the trial's start")
			}
			row.Scores = append(row.Scores, p.score)
			if timed {
				row.Times, row.Duration = append(row.Times, p.at), p.at
			}
		}
	}
	listed := len(s.Rows)
	s.Rows = slices.DeleteFunc(s.Rows, func(r Row) bool { return r.Scores == nil })
	if len(s.Rows) == 0 {
		return input.Errorf("no curve has a step after 0").At(file, 0)
	}
	s.Notes.NoteCount("Recorded configurations with no curve (%d) are left out.", listed-len(s.Rows))
	return nil
}
