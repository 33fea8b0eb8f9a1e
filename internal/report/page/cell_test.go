package page

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTextIsReadAsAFigure(t *testing.T) {
	for text, want := range map[string]*figure{
		"1,234":                   {Value: 1234},
		"4.2e-05":                 {Value: 4.2e-05},
		"1.5 h":                   {Value: 5400, Unit: "s"},
		"-2 d":                    {Value: -172800, Unit: "s"},
		"1.5 h ± 20 min (3 of 5)": {Value: 5400, Unit: "s", Margin: 1200, Note: "(3 of 5)"},
		"20 s to 3 min":           {Value: 20, Unit: "s", To: 180},
		"~+3.2%":                  {Value: 3.2, Unit: "%", Note: "~"},
		"95.25% ± 0.12":           {Value: 95.25, Unit: "%", Margin: 0.12},
		"-1.5 pt":                 {Value: -1.5, Unit: "pt"},
		"-$12,000":                {Value: -12000, Unit: "USD"},
		"estimated $3.5":          {Value: 3.5, Unit: "USD", Note: "estimated"},
		"2.50x":                   {Value: 2.5, Unit: "x"},
		"3 of 5":                  {Value: 3, Note: "of 5"},
		"3 shards":                {Value: 3, Note: "shards"},

		"": nil, "-": nil, "never": nil, "007": nil, "3-4": nil, "2025-03-01": nil, "1e+999": nil, "=1+1": nil,
	} {
		if diff := cmp.Diff(want, readFigure(text, math.NaN())); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestExactValuesReplaceRoundedOnes(t *testing.T) {
	table := Table{Names: 1, Rows: [][]string{{"12", "<0.01 h", "12.5%", "7"}}, Exact: [][]float64{{0, 3, 0.125}}}
	for column, want := range []*figure{nil, {Value: 3, Unit: "s"}, {Value: 12.5, Unit: "%"}, {Value: 7}} {
		if diff := cmp.Diff(want, table.figure(0, column)); diff != "" {
			t.Errorf("column %d: %s", column, diff)
		}
	}
}

func TestACalendarFollowsTheClocks(t *testing.T) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2025, 3, 30, 0, 0, 0, 0, oslo)
	c := Chart{Start: start, Series: []Series{{X: Values{0, 86400}}}}
	want := &calendar{float64(start.Unix()), "Europe/Oslo", []clockShift{{0, 3600}, {7200, 7200}}}
	if diff := cmp.Diff(want, c.calendar()); diff != "" {
		t.Error(diff)
	}
}
