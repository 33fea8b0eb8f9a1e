package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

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
	best := slices.MaxFunc(p.Results, func(a, b study.Packed) int {
		return cmp.Compare(a.AllocationAt[last], b.AllocationAt[last])
	})
	verb := "allocated"
	if len(p.Results) > 1 {
		verb = "did best: it allocated"
	}
	return fmt.Sprintf("%s %s %.2f%% of the GPUs once %s%% had been asked for.",
		best.Placement, verb, best.AllocationAt[last], last)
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
