package admit

import (
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

func TestAWeekFollowsTheWallClock(t *testing.T) {
	oslo, err := parse.Zone("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	at := func(date string) model.Time {
		instant, err := parse.Calendar{Zone: oslo}.Date(date)
		if err != nil {
			t.Fatal(err)
		}
		return instant
	}
	for _, c := range []struct {
		week, now string
		has       bool
		edge      string
	}{
		{"mon-fri 08:00-18:00", "2026-03-06 17:59:30", true, "2026-03-06 18:00"},
		{"Monday - Friday 8:00 - 18:00", "2026-03-06 18:00", false, "2026-03-09 08:00"},
		{"sun 22:00-06:00", "2026-03-09 01:00", true, "2026-03-09 06:00"},
		{"fri-mon, wed", "2026-03-06 01:00", true, "2026-03-10 00:00"},
		{"08:00-24:00", "2026-03-29 01:00", false, "2026-03-29 08:00"}, // summer time begins at 02:00
	} {
		w, err := ParseWeek(c.week)
		if err != nil {
			t.Fatal(err)
		}
		edge := at(c.now)
		for w.Has(edge, oslo) == c.has {
			edge = w.Until(edge, oslo)
		}
		if edge != at(c.edge) {
			t.Errorf("%s from %s changes after %v, want at %s", c.week, c.now, edge-at(c.now), c.edge)
		}
	}
}

func FuzzParseWeek(f *testing.F) {
	f.Add("mon-fri 08:00-18:00, sun")
	f.Add("22:00-6:00")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := ParseWeek(text)
		if err == nil && w.Has(w.Until(0, time.UTC), time.UTC) == w.Has(0, time.UTC) {
			t.Errorf("%q has no edge where Until says", text)
		}
	})
}
