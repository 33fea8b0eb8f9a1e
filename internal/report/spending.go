package report

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

const (
	spendingTitle = "Where the money went"
	leastCostKey  = "cost_lower_bound_usd"
)

// uses is the parts of a bill, in the order in which they are shown.
var uses = []struct {
	key, words string
	of         func(*result.CostByUse) float64
}{
	{"work", "work", func(u *result.CostByUse) float64 { return u.Work }},
	{"packing_loss", "packing loss", func(u *result.CostByUse) float64 { return u.PackingLoss }},
	{"starting", "start-up", func(u *result.CostByUse) float64 { return u.Starting }},
	{"idle", "idle time", func(u *result.CostByUse) float64 { return u.Idle }},
	{"lost_work", "lost work", func(u *result.CostByUse) float64 { return u.LostWork }},
}

func hasSpending(r *result.Result) bool { return r.CostByUse != nil && *r.CostUSD > 0 }

func spendingTable(r *result.Result) Table {
	t := Table{Header: []string{spendingTitle, "cost", "share"}}
	for i := 0; i < len(uses) && hasSpending(r); i++ {
		dollars := uses[i].of(r.CostByUse)
		t.addIf(dollars > 0, uses[i].words, Money(dollars), Percent(dollars / *r.CostUSD))
	}
	return t
}

func spendingBlock(r *result.Result) page.Block {
	b := page.Block{Title: spendingTitle}
	for i := 0; i < len(uses) && hasSpending(r); i++ {
		dollars, colour := uses[i].of(r.CostByUse), page.Orange
		if i == 0 {
			colour = page.Blue
		}
		text := fmt.Sprintf("%s (%s)", Money(dollars), Percent(dollars / *r.CostUSD))
		b.Bars = append(b.Bars, page.Bar{Label: uses[i].words, Text: text, Value: dollars, Colour: colour})
	}
	return b
}

// comparedSpendingTable splits the bill of each row that has one, if some run was autoscaled.
func comparedSpendingTable(c *study.Comparison) Table {
	if !slices.ContainsFunc(c.Runs, func(r study.Run) bool { return r.Result.LeastCostUSD != nil }) {
		return Table{}
	}
	t := Table{Title: spendingTitle, Header: []string{""}}
	var keys []string
	for _, use := range uses {
		t.Header, keys = append(t.Header, use.words), append(keys, "cost_by_use_usd."+use.key)
	}
	t.Header, keys = append(t.Header, "cost", "lower bound"), append(keys, study.CostKey, leastCostKey)
	for _, row := range c.Rows {
		cells := []string{row.Label}
		for _, key := range keys {
			cell := ""
			if row.Figures[key].Seeds > 0 {
				cell = Money(row.Mean(key))
			}
			cells = append(cells, cell)
		}
		t.addIf(row.Figures[keys[0]].Seeds > 0, cells...)
	}
	return t
}
