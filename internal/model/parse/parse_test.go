package parse

import (
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// check compares good values, and looks for a phrase in the error for bad ones.
func check[T comparable](t *testing.T, read func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for s, want := range good {
		if got, err := read(s); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", s, got, err, want)
		}
	}
	for s, want := range bad {
		if got, err := read(s); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", s, got, err, want)
		}
	}
}

func TestSpan(t *testing.T) {
	const s, m, h, d = model.Second, model.Minute, model.Hour, model.Day
	check(t, Span, map[string]model.Time{
		"90": 90 * s, " 1.5e3 ": 1500 * s, "0.000001": 1, "0.12345678": 123457, "1h30m": 90 * m,
		"2d": 2 * d, "5 min": 5 * m, "1.5 Hours": 90 * m, "1h 30m 5s": 90*m + 5*s, "250ms": s / 4,
		"01:30:00": 90 * m, "100:00:00": 100 * h, "2-01:30:00": 2*d + 90*m, "2-12": 2*d + 12*h,
		"2-12:30": 2*d + 750*m, "0 days 00:00:01.5": 1500 * model.Millisecond, "1 day, 2:00:00": 26 * h,
		"PT1H30M": 90 * m, "P1DT1S": d + s, "never": model.Never,
	}, map[string]string{
		"": "empty", "NaN": "not a length", "inf": "not a length", "-5": "negative", "-1h": "negative",
		"1e30": "1,000 years", "999999999999": "1,000 years", "1:30": "could be",
		"1h30": "not a length", "30m1h": "not a length", "P1M": "not a length", "0x10": "not a length",
		"1:61:00": "not a length", "5 parsecs": "not a length",
	})
}

func TestNumbers(t *testing.T) {
	check(t, Amount, map[string]model.Amount{"4": 40000, "0.5": 5000, "500m": 5000, "1e2": 1000000, "0.33333": 3333},
		map[string]string{"-1": "negative", "NaN": "not a number", "1e400": "too large", "1e12": "too large",
			"0.00001": "too small", "m": "not a number", "1_0": "not a number"})
	check(t, Bytes, map[string]model.Bytes{
		"512Gi": 512 * model.GiB, "1.5 TiB": 1536 * model.GiB, "2GB": 2e9, "3k": 3000, "1e3": 1000, "7B": 7,
	}, map[string]string{
		"-1Gi": "negative", "Gi": "not a size", "1Gg": "not a size", "9999Pi": "too large", "": "empty",
	})
	check(t, Count, map[string]int{"12": 12, "12.0": 12, "1e3": 1000},
		map[string]string{"1.5": "whole", "-2": "negative", "99999999999999999999": "too large"})
}

func TestDate(t *testing.T) {
	at := model.Time(time.Date(2024, 3, 14, 21, 5, 0, 0, time.UTC).UnixMicro())
	check(t, Calendar{}.Date, map[string]model.Time{
		"2024-03-14T21:05:00": at, "2024-03-14 21:05": at, "2024-03-15 05:05:00+08:00": at,
		"2024-03-14T21:05:00.5Z": at + model.Second/2, "2024/3/14 21:05:00": at, "14/03/2024 21:05": at,
		"3/14/2024 9:05 PM": at, "14.03.2024 21:05": at, "14 Mar 2024 21:05:00": at,
		"March 14, 2024 21:05 UTC": at, "2024-03-14": at - 21*model.Hour - 5*model.Minute,
	}, map[string]string{
		"01/02/2024": "day or the month", "2024-02-30": "not a date",
		"2024-03-14 25:00:00": "not a date", "1969-01-01": "outside",
		"2024-03-14 10:00 CST": "not a date", "2024-03-1410:00": "not a date",
	})
	zone, err := Zone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	check(t, Calendar{Zone: zone, Order: MonthFirst}.Date, map[string]model.Time{
		"2024-03-14 17:05:00": at, "2024-03-14 21:05:00Z": at, "03/12/2024 17:05": at - 2*model.Day,
	}, map[string]string{"14/03/2024": "not a date"})
}

func FuzzValues(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, s := range []string{"1h30m", "2-01:30:00", "1.5Gi", "500m", "2024-03-14T21:05:00+01:00", "PT1H",
		"1 Mar 2024", "20240314T2105"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if span, err := Span(s); err == nil {
			// Above 2^53 microseconds a float64 cannot be exact.
			if again, err := Span(span.String()); span < 0 || err != nil || again != span && span < 1<<53 {
				t.Errorf("Span(%q) = %v, which reads back as %v, %v", s, span, again, err)
			}
		}
		if at, _, err := (Calendar{}).Instant(s); err == nil && (at < 0 || at > model.MaxTime) {
			t.Errorf("Instant(%q) = %d", s, at)
		}
		if at, err := (Calendar{}).NumericDate(s); err == nil && (at < 0 || at > model.MaxTime) {
			t.Errorf("NumericDate(%q) = %d", s, at)
		}
		if a, err := Amount(s); err == nil && (a < 0 || a > maxAmount) {
			t.Errorf("Amount(%q) = %d", s, a)
		}
		if b, err := Bytes(s); err == nil && (b < 0 || b > MaxBytes) {
			t.Errorf("Bytes(%q) = %d", s, b)
		}
	})
}
