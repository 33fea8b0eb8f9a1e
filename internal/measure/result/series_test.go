package result

import (
	"math"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestALongSeriesKeepsItsPeakAndItsArea(t *testing.T) {
	var s Series
	s.Add(0, model.Hour, Sample{JobsWaiting: 1})
	s.Add(model.Hour, model.Hour+model.Second, Sample{JobsWaiting: 500})
	s.Add(model.Hour+model.Second, 365*model.Day, Sample{})
	_, mean, peak := s.At(0)
	area := mean[JobsWaiting] * s.Step.Seconds()
	if s.Len() > maxSteps || peak[JobsWaiting] != 500 || math.Abs(area-4100) > 1e-6 {
		t.Errorf("%d steps; the first has peak %v and area %v, want 500 and 4100", s.Len(), peak[JobsWaiting], area)
	}
}
