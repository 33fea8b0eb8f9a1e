package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// year turns the bill of a run into that of a year of such demand.
//
// A year has no draining tail, so the basis is the window or, without one, the time in which jobs were
// submitted. A node that was launched for those jobs then counts for all its life, and any other only within it.
type year struct {
	basis    model.Period
	windowed bool
	end      model.Time // of the run
}

func (r *Recorder) year(v engine.View) year {
	y := year{basis: r.window.within(v), windowed: r.window.isSet(), end: v.Now()}
	lastSubmission := v.Began()
	for i := range r.oracle.Jobs() {
		lastSubmission = max(lastSubmission, r.oracle.Job(engine.Index(i)).Submit)
	}
	// Jobs that come in a burst and take far longer say nothing of the next burst, so all of that run is the basis.
	steady := lastSubmission-v.Began() >= (v.Now()-v.Began())/2
	if !y.windowed && steady {
		y.basis.To = min(lastSubmission, v.Now())
	}
	return y
}

// meanNodes returns how many nodes of a type such a year has, on average.
func (y year) meanNodes(g *cluster.Group, lives []result.NodeLife, peak int) float64 {
	length := y.basis.To - y.basis.From
	if length <= 0 {
		return float64(peak)
	}
	nodes := 0.0
	for _, life := range lives {
		if life.Type != g.NodeType {
			continue
		}
		from, to := life.Launched, min(life.Left, y.end)
		if y.windowed || g.Max == 0 || from <= y.basis.From {
			from, to = max(from, y.basis.From), min(to, y.basis.To)
		}
		nodes += float64(max(0, to-from)) / float64(length)
	}
	return min(nodes, float64(peak))
}

// sum fills in the yearly figures, once the bill is there.
func (y year) sum(v engine.View, res *result.Result) {
	groups := map[string]*cluster.Group{}
	for _, g := range v.Inventory().Groups {
		groups[g.Name] = g
	}
	total := 0.0
	for i := range res.CostByType {
		t := &res.CostByType[i]
		g := groups[t.Type]
		if g.Price == nil {
			continue
		}
		nodes := y.meanNodes(g, res.Detail.Lives, t.Peak)
		t.PerYearUSD = new(nodes * float64(g.Price.PerHour*model.HoursPerYear))
		total += *t.PerYearUSD
		if g.Owned != nil {
			t.Owned = ownedBill(g.Owned, t, nodes)
			res.PurchaseUSD += t.Owned.PurchaseUSD
		}
	}
	if res.CostUSD != nil {
		res.PerYearUSD = &total
	}
}

func ownedBill(o *model.Ownership, t *result.TypeBill, nodes float64) *result.Owned {
	bill := &result.Owned{Life: o.Life.Seconds()}
	if o.Purchase != nil {
		bill.PurchaseUSD = float64(*o.Purchase) * float64(t.Peak)
	}
	if t.NodeHours.Total > 0 {
		bill.Busy = t.NodeHours.Busy / t.NodeHours.Total
	}
	if o.Rent != nil && o.Rent.PerHour > 0 {
		rent := o.Rent.PerHour * model.HoursPerYear
		always := nodes * float64(rent)
		bill.Rent = &result.Rent{
			AlwaysUSD: always, WhileBusyUSD: always * bill.Busy, BreakEven: float64(o.PerYear() / rent),
		}
	}
	return bill
}
