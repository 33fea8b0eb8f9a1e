package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report/page"
)

// tally adds up weighted spans of time in the steps of a series. A span costs
// the same however many steps it covers.
type tally struct {
	start, step, end model.Time
	// By step, in weighted microseconds: a correction for spans that begin or end
	// within it, and the change in what a whole step gets from there on.
	part, change []float64
}

func newTally(s *result.Series) *tally {
	return &tally{s.Start, s.Step, s.Start + s.Length(), make([]float64, s.Len()+1), make([]float64, s.Len()+1)}
}

func (t *tally) add(from, to model.Time, weight float64) {
	from, to = max(from, t.start), min(to, t.end)
	if from < to {
		t.turn(from-t.start, weight)
		t.turn(to-t.start, -weight)
	}
}

// addAt counts a whole span in the step of one instant, or else in the nearest step.
func (t *tally) addAt(at, span model.Time, weight float64) {
	at = max(t.start, min(at, t.end-1))
	t.part[(at-t.start)/t.step] += float64(weight * float64(span))
}

func (t *tally) turn(at model.Time, weight float64) {
	t.change[at/t.step] += float64(weight * float64(t.step))
	t.part[at/t.step] -= float64(weight * float64(at%t.step))
}

// seconds returns the weighted time in each step.
func (t *tally) seconds() []float64 {
	sums, level := make([]float64, len(t.part)-1), 0.0
	for i := range sums {
		level += t.change[i]
		sums[i] = max(0, level+t.part[i]) / float64(model.Second)
	}
	return sums
}

// occupancyBlock maps how full each node was. Nodes are in order of type, and
// on a large cluster neighbours share a row.
func occupancyBlock(d *result.Detail) page.Block {
	const maxRows = 200
	h := d.History
	if len(h.Nodes) == 0 {
		return page.Block{}
	}
	nodes := make([]int, len(h.Nodes))
	for i := range nodes {
		nodes[i] = i
	}
	slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(h.Nodes[a].Group, h.Nodes[b].Group) })
	m := &page.Map{Step: h.Series.Step.Seconds(), End: h.Series.Length().Seconds()}
	perRow := (len(nodes) + maxRows - 1) / maxRows
	presentBy := make([]*tally, len(nodes))
	heldBy := make([]*tally, len(nodes)) // by node
	var held, present []*tally           // by row
	for row := range slices.Chunk(nodes, perRow) {
		name := h.Nodes[row[0]].Name
		if len(row) > 1 {
			name += " to " + h.Nodes[row[len(row)-1]].Name
		}
		m.Rows = append(m.Rows, name)
		used, there := newTally(&h.Series), newTally(&h.Series)
		held, present = append(held, used), append(present, there)
		for _, n := range row {
			heldBy[n], presentBy[n] = used, there
		}
	}
	for _, life := range d.Lives {
		presentBy[life.Node].add(life.Joined, life.Left, 1)
	}
	for i := range h.Attempts {
		s := &h.Attempts[i]
		for _, on := range h.Holdings(s) {
			heldBy[on.Node].add(s.From, s.To, float64(on.Share))
		}
	}
	for row := range m.Rows {
		used := held[row].seconds()
		for i, there := range present[row].seconds() {
			cell := byte(page.Absent)
			if there > 0 {
				cell = byte(math.Round(100 * min(1, used[i]/there)))
			}
			m.Cells = append(m.Cells, cell)
		}
	}
	note := "The share of each node's GPUs that was allocated, or of its CPUs if it has no GPU."
	if perRow > 1 {
		note += fmt.Sprintf(" A row is the mean of %s.", Counted(perRow, "node"))
	}
	chart := page.Chart{X: elapsed, Y: page.Axis{Label: "Node"}, Map: m, Linked: true}
	return chartBlock("Occupancy by node", note, chart)
}

// fleetBlocks chart the nodes of each type if their number changed, and what
// they cost if all have a price. The types that matter least share a line.
func fleetBlocks(r *result.Result) (blocks []page.Block) {
	s := &r.Detail.History.Series
	bills := slices.Clone(r.CostByType)
	slices.SortStableFunc(bills, func(a, b result.TypeBill) int {
		if r.CostUSD != nil {
			return cmp.Compare(b.CostUSD.Total, a.CostUSD.Total)
		}
		return cmp.Compare(b.NodeHours.Total, a.NodeHours.Total)
	})
	type line struct {
		name           string
		nodes, dollars *tally
	}
	var lines []line
	lineOf := map[string]int{}
	for i, b := range bills {
		if i < int(page.Grey) {
			lines = append(lines, line{b.Type, newTally(s), newTally(s)})
		} else {
			lines[len(lines)-1].name = Counted(i+2-len(lines), "other type")
		}
		lineOf[b.Type] = len(lines) - 1
	}
	changed := false
	for _, life := range r.Detail.Lives {
		if life.Type == nil {
			continue
		}
		l := lines[lineOf[life.Type.Name]]
		l.nodes.add(life.Launched, life.Left, 1)
		if r.CostUSD != nil {
			perSecond := float64(life.Type.Price.PerHour) / model.Hour.Seconds()
			l.dollars.add(life.Launched, life.Left, perSecond)
			l.dollars.addAt(life.Launched, life.UnusedMinimum, perSecond)
		}
		changed = changed || life.Launched > s.Start || life.Left < model.Never
	}
	step, end := s.Step.Seconds(), s.Length().Seconds()
	var counts, costs []page.Series
	for i, l := range lines {
		nodes, spent := l.nodes.seconds(), 0.0
		cost := newSeries(l.name, page.Line, page.Colour(i))
		cost.Add(0, 0)
		for at, dollars := range l.dollars.seconds() {
			from := float64(at) * step
			nodes[at] /= min(step, end-from)
			spent += dollars
			cost.Add(min(from+step, end), spent)
		}
		counts = append(counts, stepped(l.name, page.Steps, page.Colour(i), step, end, nodes))
		costs = append(costs, cost)
	}
	byType := " by type"
	if len(lines) == 1 {
		byType = " of type " + lines[0].name
	}
	if changed {
		y := page.Axis{Label: "Nodes", Unit: page.Count}
		blocks = append(blocks, timeChart("Nodes"+byType, "A node counts from its launch.", y, counts...))
	}
	if r.CostUSD != nil && (changed || len(lines) > 1) {
		note := ""
		if r.Window != nil {
			note = "The chart is of the whole run, and the bill only of the window that is measured."
		}
		blocks = append(blocks, timeChart("Cost of nodes"+byType, note, costSoFar, costs...))
	}
	return blocks
}
