package doubt

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

func TestEnds(t *testing.T) {
	for _, c := range []struct {
		name                    string
		recorded, replayed, own float64
		scales, stays           float64
	}{
		{"the baseline gives the record", 400, 100, 100, 400, 400},
		{"a shorter queue", 400, 100, 25, 100, 325},
		{"no queue", 400, 100, 0, 0, 300},
		{"a longer queue", 400, 100, 200, 800, 500},
		{"a replay that waits too long", 100, 400, 360, 90, 60},
		{"no wait is negative", 100, 400, 200, 50, 0},
		{"no recorded wait", 0, 100, 150, 0, 50},
		{"no replayed wait", 400, 0, 30, 30, 430},
		{"neither", 0, 0, 30, 30, 30},
		{"no gap", 0.3, 0.3, 0.7, 0.7, 0.7},
	} {
		s := settings{recorded: waits{"mean": c.recorded}, replayed: waits{"mean": c.replayed}}
		got := s.ranges(waits{"mean": c.own}, false)["mean"]
		if got.Scales != c.scales || got.Stays != c.stays {
			t.Errorf("%s: got %+v, want %v and %v", c.name, got, c.scales, c.stays)
		}
	}
}

func TestTheMeanMeasuresTheQueueForAReplayedFigureOfZero(t *testing.T) {
	s := settings{recorded: waits{"mean": 400, "p50": 60}, replayed: waits{"mean": 100, "p50": 0}}
	got := s.ranges(waits{"mean": 25, "p50": 0}, false)["p50"]
	if got.Scales != 15 || got.Stays != 60 {
		t.Errorf("got %+v, want a quarter of 60, and 60", got)
	}
}

func TestOnlyFiguresInBothKeysHaveARange(t *testing.T) {
	s := settings{recorded: waits{"mean": 4, "p50": 2}, replayed: waits{"mean": 2, "p95": 3}}
	got := s.ranges(waits{"mean": 1, "p50": 1, "p95": 1, "max": 1}, false)
	if len(got) != 1 || got["mean"].Scales != 2 {
		t.Errorf("got %+v, want only the mean", got)
	}
}

func TestBadWaitsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                "the mean is missing",
		"p95=1h":          "the mean is missing",
		"4h":              "is not a figure and its time",
		"mean=1h,p99=2h":  "p99",
		"mean=1h,mean=2h": "given twice",
		"mean=never":      "cannot be used here",
		"mean=-1h":        "-1h",
		"mean=soon":       "soon",
	} {
		err := new(waits).UnmarshalText([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzWaits(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add("mean=4h16m30s, p50=5m,p95=0")
	f.Fuzz(func(t *testing.T, text string) {
		var w waits
		err := w.UnmarshalText([]byte(text))
		if err == nil && !(w.has("mean") && w["mean"] >= 0) {
			t.Errorf("%q gave %v", text, w)
		}
	})
}
