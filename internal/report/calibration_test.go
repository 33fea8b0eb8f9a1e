package report

import (
	"encoding/json"
	"testing"

	"github.com/rehearse/rehearse/internal/study/calibrate"
)

func TestTheStepBeforeAGapKeepsItsWidthOnThePage(t *testing.T) {
	c := &calibrate.Calibration{OverTime: []calibrate.Span{{From: 0, To: 100}, {From: 300, To: 400}}}
	got, err := json.Marshal(waitsOverTime(c).Chart.Series[0].X)
	if want := "[0,99,100,300,399]"; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}
