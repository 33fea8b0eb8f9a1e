package assemble

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// rhythm is the period by whole numbers of which copies of bursts move, so that they keep their place in it.
type rhythm struct {
	span   model.Period // from the first submission to the last
	period model.Time
	// moves is how many different moves a user's copies choose from. They are the nearest ones,
	// so that a busy season stays busy.
	moves int
	words string
	// The periods are numbered from the first submission. Copies from a quiet one, such
	// as a weekend or a holiday, go to another, and those from a busy one to a busy one.
	all, quiet, busy []int
}

// rhythmOf returns the longest rhythm that gives each of a number of copies a place of its own.
func rhythmOf(span model.Period, bursts []*burst, copies int) *rhythm {
	const nearest = 8
	r := &rhythm{span: span, moves: max(nearest, copies)}
	length := span.To - span.From
	// The last submission of a two-week log comes a little short of two weeks after its first.
	holds := func(period model.Time) bool { return int((length+period/10)/period) > max(1, copies) }
	switch {
	case holds(7 * model.Day):
		r.period, r.words = 7*model.Day, "at the same time of the week in a nearby week"
	case holds(model.Day):
		r.period, r.words = model.Day, "at the same time of day on a nearby day"
	default:
		r.period = length/model.Time(r.moves+1) + 1
		r.words = "at other times; the workload is too short for them to keep their time of day"
	}
	r.sortPeriods(bursts)
	return r
}

func (r *rhythm) number(t model.Time) int { return int((t - r.span.From) / r.period) }

// sortPeriods calls a period quiet if bursts come in it at under two thirds of the median rate.
func (r *rhythm) sortPeriods(bursts []*burst) {
	last := r.number(r.span.To)
	rates := make([]float64, last+1)
	for _, b := range bursts {
		rates[r.number(b.from)]++
	}
	lastPart := (r.span.To-r.span.From)%r.period + 1
	rates[last] *= float64(r.period) / float64(lastPart)
	median := slices.Sorted(slices.Values(rates))[len(rates)/2]
	for n, rate := range rates {
		r.all = append(r.all, n)
		if rate < median*2/3 {
			r.quiet = append(r.quiet, n)
		} else {
			r.busy = append(r.busy, n)
		}
	}
}

// shift returns how far a burst goes in one of the moves: to the next period like its own, to the
// one before, to the next but one, and so on. What would leave the span at one end comes in at the other.
func (r *rhythm) shift(b *burst, move int) model.Time {
	own := r.number(b.from)
	lastWithRoom := own + int((r.span.To-b.to)/r.period)
	for _, periods := range [][]int{r.quiet, r.busy, r.all} {
		place, isLike := slices.BinarySearch(periods, own)
		places, _ := slices.BinarySearch(periods, lastWithRoom+1)
		if !isLike || places < 2 {
			continue
		}
		nth := move % (places - 1)
		step := nth/2 + 1
		if nth%2 == 1 {
			step = places - step
		}
		return model.Time(periods[(place+step)%places]-own) * r.period
	}
	return 0
}
