package doubt

import (
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// The keys, which calibrate writes.
const (
	RecordedKey = "calibration.recorded_wait"
	ReplayedKey = "calibration.replayed_wait"
)

// settings is the calibration.* keys. Each is nil until it is set.
type settings struct{ recorded, replayed waits }

// Declare implements config.Section.
func (s *settings) Declare(k config.Keys) {
	k.Add(RecordedKey, &s.recorded, "the real cluster's waits, as in mean=4h,p95=20h; with "+ReplayedKey+
		", it gives what-ifs a range").Pairs().Passive()
	k.Add(ReplayedKey, &s.replayed, "this scenario's own waits with nothing changed, as in mean=3h,p95=18h").
		Pairs().Passive()
}

// checkPaired refuses one key without the other.
func checkPaired(v *config.Values) error {
	other := map[string]string{RecordedKey: ReplayedKey, ReplayedKey: RecordedKey}
	for _, e := range v.Given {
		needed := other[e.Key]
		if needed != "" && !v.IsSet(needed) {
			return input.Errorf("a range also needs %s", needed).At(e.File, e.Line).In(e.Key).
				Fix("give both keys or neither")
		}
	}
	return nil
}

// waits is seconds by the JSON keys of a result.Summary. It has at least the mean.
type waits map[string]float64

func waitsOf(s result.Summary) waits {
	return waits{"mean": s.Mean, "p50": s.P50, "p95": s.P95, "max": s.Max}
}

// UnmarshalText reads a list such as mean=4h,p95=20h.
func (w *waits) UnmarshalText(text []byte) error {
	pairs, err := parse.List(string(text))
	if err != nil {
		return err
	}
	*w = waits{}
	for _, pair := range pairs {
		err := w.add(pair)
		if err != nil {
			return err
		}
	}
	if !w.has("mean") {
		return input.Errorf("the mean is missing").Fix("write at least mean=TIME, as in mean=4h")
	}
	return nil
}

func (w waits) add(pair string) error {
	name, value, paired := strings.Cut(pair, "=")
	name = strings.TrimSpace(name)
	all := waitsOf(result.Summary{})
	switch {
	case !paired:
		return input.Errorf("%s is not a figure and its time", parse.Quote(pair)).Fix("write as in mean=4h,p95=20h")
	case !all.has(name):
		return input.Unknown("figure", name, slices.Sorted(maps.Keys(all)))
	case w.has(name):
		return input.Errorf("%s is given twice", name).Fix("give it once")
	}
	span, err := parse.FiniteSpan(value)
	if err != nil {
		return err
	}
	w[name] = span.Seconds()
	return nil
}

func (w waits) has(name string) bool {
	_, given := w[name]
	return given
}
