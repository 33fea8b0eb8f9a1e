package report

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study"
)

// showsYear reports whether a run's cost for a year is worth a place. Minutes of rented nodes say little about one.
func showsYear(r *result.Result) bool {
	return r.PerYearUSD != nil && (r.HasOwnedNodes() || r.Makespan >= model.Day.Seconds())
}

var buyingHeader = []string{
	"nodes", "purchase", "life", "owned, a year", "rented all year", "rented while busy",
	"busy", "owning pays if busy over",
}

const buyingTitle = "Buying beside renting"

// buyingTable sets the nodes that are bought beside the same nodes rented.
func buyingTable(r *result.Result) Table {
	t := Table{Title: buyingTitle, Header: append([]string{""}, buyingHeader...), Rows: buyingRows(r)}
	t.dropEmptyColumns()
	return t
}

// comparedBuyingTable is buyingTable for every row, from its first seed.
func comparedBuyingTable(c *study.Comparison) Table {
	t := Table{Title: buyingTitle, Header: append([]string{"", "type"}, buyingHeader...), Names: 2}
	if len(c.Seeds) > 1 {
		t.Title += fmt.Sprintf(", with the busy time of seed %d", c.Seeds[0])
	}
	for _, row := range c.Rows {
		for _, cells := range buyingRows(row.Runs[0].Result) {
			t.Add(slices.Insert(cells, 0, row.Label)...)
		}
	}
	t.dropEmptyColumns()
	return t
}

// buyingRows leaves out the types that were paid for long ago and have no rent to compare with.
func buyingRows(r *result.Result) (rows [][]string) {
	for _, b := range r.CostByType {
		o := b.Owned
		if o == nil || o.PurchaseUSD == 0 && o.Rent == nil {
			continue
		}
		var always, whileBusy, breakEven string
		if o.Rent != nil {
			always, whileBusy = Money(o.Rent.AlwaysUSD), Money(o.Rent.WhileBusyUSD)
			breakEven = Percent(o.Rent.BreakEven)
		}
		rows = append(rows, []string{
			b.Type, Count(b.Peak), Money(o.PurchaseUSD), Number(o.Life/model.Year.Seconds()) + " y",
			Money(*b.PerYearUSD), always, whileBusy, Percent(o.Busy), breakEven,
		})
	}
	return rows
}
