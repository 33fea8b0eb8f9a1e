package scale

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Summary adds up what an autoscaler did as the rows of a result.Scaling. It must be told in order of time.
type Summary struct {
	began     model.Time
	launches  table[result.Launches]
	removals  table[result.Removals]
	remaining table[result.Remaining]
	limits    []result.Limit
}

// NewSummary returns an empty one for a run that began at an instant.
func NewSummary(began model.Time) *Summary {
	return &Summary{
		began: began, launches: newTable[result.Launches](), removals: newTable[result.Removals](),
		remaining: newTable[result.Remaining](), limits: []result.Limit{},
	}
}

// AddLaunch counts a node. words is called only for the first of its type and purpose.
func (s *Summary) AddLaunch(at model.Time, typ, purpose string, words func() (demand string, choice []string)) {
	row := s.launches.row(typ, purpose)
	if row.Nodes == 0 {
		*row = result.Launches{Type: typ, Purpose: purpose, First: s.seconds(at)}
		row.Demand, row.Choice = words()
	}
	row.Nodes++
}

// AddRemoval counts a node. why is called only for the first of its type and cause.
func (s *Summary) AddRemoval(at model.Time, typ, cause string, why func() string) {
	row := s.removals.row(typ, cause)
	if row.Nodes == 0 {
		*row = result.Removals{Type: typ, Cause: cause, First: s.seconds(at), Why: why()}
	}
	row.Nodes++
	row.Last = s.seconds(at)
}

// AddRemaining counts a node that is still there.
func (s *Summary) AddRemaining(typ, heldBy string) {
	row := s.remaining.row(typ, heldBy)
	*row = result.Remaining{Type: typ, HeldBy: heldBy, Nodes: row.Nodes + 1}
}

// AddLimit lists a limit, with the instant at which it first bound and for how long it has in all.
func (s *Summary) AddLimit(why, work string, first, total model.Time) {
	s.limits = append(s.limits, result.Limit{Why: why, Work: work, First: s.seconds(first), Seconds: total.Seconds()})
}

// Result returns the rows. The limit that bound longest comes first.
func (s *Summary) Result() *result.Scaling {
	slices.SortStableFunc(s.limits, func(a, b result.Limit) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return &result.Scaling{
		Launches: s.launches.rows, Removals: s.removals.rows, Limits: s.limits, Remaining: s.remaining.rows,
	}
}

func (s *Summary) seconds(at model.Time) float64 { return (at - s.began).Seconds() }

// table has a row for each type and reason, in the order of their first mention.
type table[Row any] struct {
	rows      []Row // never nil, which JSON would show as null
	positions map[[2]string]int
}

func newTable[Row any]() table[Row] { return table[Row]{rows: []Row{}, positions: map[[2]string]int{}} }

// row adds an empty one if there is none.
func (t *table[Row]) row(typ, why string) *Row {
	key := [2]string{typ, why}
	if _, known := t.positions[key]; !known {
		t.positions[key] = len(t.rows)
	}
	return dense.At(&t.rows, t.positions[key])
}
