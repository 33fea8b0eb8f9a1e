package report

import (
	"fmt"
	"strconv"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

func packingPage(k *study.Packing) *page.Page {
	p := &page.Page{Subject: "Packing", Finding: packingFinding(k), Remarks: []string{
		"The workload's requests arrive in a random order and none leaves. One that does not fit is dropped.",
	}}
	last := k.FinalMark()
	var allocated, lost []page.Series
	for i, r := range k.Results {
		value := fmt.Sprintf("%.2f%%", r.AllocationAt[strconv.Itoa(last)])
		p.AddFigure(r.Placement, value, fmt.Sprintf("allocated at %d%% load", last))
		all := newSeries(r.Placement, page.Line, page.Colour(i)%page.Grey)
		if i >= int(page.Grey) {
			all.Style = page.Dashed
		}
		rest := all
		for load, percent := range r.Curve {
			// The curves part only as the cluster fills.
			all.Add(float64(load)/100, percent/100)
			if load >= 75 {
				rest.Add(float64(load)/100, 1-percent/100)
			}
		}
		allocated, lost = append(allocated, all), append(lost, rest)
	}
	load := page.Axis{Label: "Load: GPUs asked for, as a share of the cluster's", Unit: page.Share, Fit: true}
	p.Add("As the cluster fills", "",
		chartBlock("GPUs allocated", "Higher is better.", page.Chart{X: load, Y: shareOfGPUs, Series: allocated}),
		chartBlock("GPUs left over, from 75% load",
			"Lower is better. Beyond 100% load, this is what the placement wastes.",
			page.Chart{X: load, Y: shareOfGPUs, Series: lost}),
		wide(tableBlock(packingTable(k))))
	addCaveats(p, nil, k.Skipped, k.Notes)
	return p
}
