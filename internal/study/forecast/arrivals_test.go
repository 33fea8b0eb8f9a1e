package forecast

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestArrivalsLastAboutAsLongAsTheirRecord(t *testing.T) {
	a := arrivals{to: model.Hour, block: model.Hour / 4}
	for minute := range model.Time(60) {
		a.past = append(a.past, uncertain{Job: model.Job{Submit: minute * model.Minute, Extra: &model.Extra{}}})
	}
	rng := rand.New(rand.NewPCG(1, 2))
	counts := make([]int, 1000)
	for i := range counts {
		counts[i] = len(a.draw(1000, rng))
	}
	slices.Sort(counts)
	if p10, p50, p90 := counts[100], counts[500], counts[900]; p10 != 15 || p50 < 60 || p50 > 75 || p90 < 400 {
		t.Errorf("got %d, %d and %d jobs; want one block, about the record's 60, and many more", p10, p50, p90)
	}
}

func TestALongFutureDoesNotSettleAtTheRecordsMean(t *testing.T) {
	a := arrivals{to: 2 * model.Day, block: model.Day, inPhase: true}
	rng := rand.New(rand.NewPCG(1, 2))
	lopsided := 0
	for range 200 {
		var starts []model.Time
		for range 100 {
			starts = append(starts, a.nextBlock(starts, rng))
		}
		slices.Sort(starts)
		if starts[25] == starts[75] {
			lopsided++
		}
	}
	if lopsided < 70 || lopsided > 130 {
		t.Errorf("one of two days makes up three quarters of %d futures in 200, want about half", lopsided)
	}
}
