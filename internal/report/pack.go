package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// Packing prints how much of the cluster each placement handed out.
func Packing(w io.Writer, p *study.Packing) {
	fmt.Fprintln(w, packingFinding(p))
	packingTable(p).Write(w)
	writeAll(w, caveats(nil, p.Skipped, p.Notes)...)
}

func packingFinding(p *study.Packing) string {
	last := strconv.Itoa(p.FinalMark())
	asked := " of the GPUs once " + last + "% had been asked for."
	percent := func(x float64) string { return fmt.Sprintf("%.2f%%", x) }
	if only := p.Results[0]; len(p.Results) == 1 {
		return only.Placement + " allocated " + percent(only.AllocationAt[last]) + asked
	}
	words := claim{"did best: it allocated %s", "highest", "allocation", percent}
	return verdictWords(p.Verdict, words, len(p.Results)) + asked + seedsAdvice(p.Verdict)
}

func packingTable(p *study.Packing) Table {
	t := Table{Title: "GPUs allocated", Header: []string{"placement"}}
	if len(p.Seeds) > 1 {
		t.Title += fmt.Sprintf(": means over %d seeds, with 95%% intervals", len(p.Seeds))
	}
	for _, mark := range p.Marks() {
		t.Header = append(t.Header, fmt.Sprintf("at %d%% load", mark))
	}
	for _, r := range p.Results {
		cells := []string{r.Placement}
		for _, mark := range p.Marks() {
			key := strconv.Itoa(mark)
			cell := fmt.Sprintf("%.2f%%", r.AllocationAt[key])
			if len(p.Seeds) > 1 {
				cell += fmt.Sprintf(" ± %.2f", r.MarginAt[key])
			}
			cells = append(cells, cell)
		}
		t.Add(cells...)
	}
	return t
}

// PackingPage charts how the cluster fills under each placement.
func PackingPage(k *study.Packing) *page.Page {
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
	addCaveats(p, caveats(nil, k.Skipped, k.Notes))
	return p
}
