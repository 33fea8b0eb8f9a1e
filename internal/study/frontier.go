package study

import (
	"cmp"
	"math"
	"slices"
)

// Point is a candidate on the chart of cost against waiting.
type Point struct {
	Settings  Choice  `json:"settings"`
	Objective float64 `json:"objective"`
	Figure    float64 `json:"figure"`
	Qualifies bool    `json:"qualifies"`
}

// traceFrontier sets the objective against the first required figure.
func (p *planner) traceFrontier(a *Answer) {
	first, sign := p.Requirements[0], 1.0
	a.FrontierKey = first.Key
	if first.Key == a.Minimised || first.Op == "=" {
		a.FrontierKey = "wait_s.mean"
	} else if first.Op[0] == '>' {
		sign = -1
	}
	sorted := slices.SortedFunc(slices.Values(p.tried), func(x, y *Candidate) int {
		byFigure := cmp.Compare(sign*x.figures[a.FrontierKey].Mean, sign*y.figures[a.FrontierKey].Mean)
		return cmp.Or(cmp.Compare(x.Objective, y.Objective), byFigure, slices.Compare(x.position, y.position))
	})
	a.Frontier, a.Points = []Point{}, []Point{}
	best, bestQualified := math.Inf(1), math.Inf(1)
	for _, c := range sorted {
		figure := c.figures[a.FrontierKey]
		if figure.Seeds < len(p.Seeds) || c.NotRun > 0 && !c.Qualifies() {
			continue
		}
		point := Point{c.Settings, c.Objective, figure.Mean, c.Qualifies()}
		a.Points = append(a.Points, point)
		if value := sign * point.Figure; value < best || point.Qualifies && value < bestQualified || c == a.Winner() {
			a.Frontier = append(a.Frontier, point)
		}
		best = min(best, sign*point.Figure)
		if point.Qualifies {
			bestQualified = min(bestQualified, sign*point.Figure)
		}
	}
}
