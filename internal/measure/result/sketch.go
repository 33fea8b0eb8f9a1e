package result

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/model"
)

// Sketch is the shape of a run in a few kilobytes, for the charts of a
// comparison, which cannot keep every run's Detail.
type Sketch struct {
	// The curves over time are in steps of Step seconds from the first submission;
	// the last is cut short at End. Allocation is a mean share and Waiting a peak.
	Step          float64 `json:"step_s"`
	End           float64 `json:"end_s"`
	Allocation    Curve   `json:"gpu_allocation"`
	Fragmentation Curve   `json:"fragmentation"`
	Waiting       Curve   `json:"queue_length_peak"`
	// Wait and JCT are as Spread.Shares returns them.
	Wait Curve `json:"wait"`
	JCT  Curve `json:"jct"`
	// Origin is nil unless the workload has dates.
	Origin *Origin `json:"origin,omitempty"`
}

// Origin is the date at which a run's curves begin.
type Origin struct {
	UnixTime float64 `json:"unix_time_s"`
	// TimeZone is that of the site's clocks, as workload.time_zone takes it.
	TimeZone string `json:"time_zone"`
}

// Origin returns nil unless the workload has dates. The run must have its History.
func (d *Detail) Origin() *Origin {
	if !d.Dated {
		return nil
	}
	return &Origin{d.History.Series.Start.Seconds(), cmp.Or(d.TimeZone, "UTC")}
}

// Curve is numbers that JSON holds in one string, so that they take one line.
type Curve []float64

// MarshalText implements encoding.TextMarshaler.
func (c Curve) MarshalText() ([]byte, error) {
	var b []byte
	for _, x := range c {
		b = append(strconv.AppendFloat(b, x, 'f', -1, 64), ' ')
	}
	return bytes.TrimSpace(b), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Curve) UnmarshalText(text []byte) error {
	*c = nil
	for word := range strings.FieldsSeq(string(text)) {
		x, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return err
		}
		*c = append(*c, x)
	}
	return nil
}

func rounded(share float64) float64 { return math.Round(share*1e4) / 1e4 }

// Sketch thins the run, which must have its History.
func (d *Detail) Sketch() *Sketch {
	const maxSteps = 128
	series := d.History.Series
	series.steps = append([]step{}, series.steps...)
	for series.Len() > maxSteps {
		series.coarsen()
	}
	waits, jcts := d.Spreads()
	s := &Sketch{Step: series.Step.Seconds(), End: series.Length().Seconds(), Wait: waits.Shares(), JCT: jcts.Shares()}
	s.Origin = d.Origin()
	for i := range series.Len() {
		_, mean, peak := series.At(i)
		share := func(g Gauge) float64 { return rounded(mean[g] / max(mean[GPUsPresent], math.SmallestNonzeroFloat64)) }
		s.Allocation = append(s.Allocation, share(GPUsAllocated))
		s.Fragmentation = append(s.Fragmentation, share(GPUsFragmented))
		s.Waiting = append(s.Waiting, peak[JobsWaiting])
	}
	return s
}

// Spread counts spans of time in bins that widen as they rise, four to a doubling.
type Spread struct {
	bins  []int
	total int
}

// A float64's exponent and the first two bits of its fraction number the bins.
const (
	binShift = 50
	firstBin = 1023 << 2 // that of one second
)

// Edge returns the longest span in a bin, in seconds. The first bin ends at one second.
func Edge(bin int) float64 { return math.Float64frombits(uint64(firstBin+bin) << binShift) }

// Add counts one span.
func (s *Spread) Add(span model.Time) {
	bin := 0
	if span > model.Second {
		bin = int((math.Float64bits(span.Seconds())-1)>>binShift) - firstBin + 1
	}
	*dense.At(&s.bins, bin)++
	s.total++
}

// Shares returns, for each bin, the share of the spans that are no longer than its Edge.
func (s *Spread) Shares() Curve {
	shares, sofar := make(Curve, len(s.bins)), 0
	for i, n := range s.bins {
		sofar += n
		shares[i] = rounded(float64(sofar) / float64(s.total))
	}
	return shares
}

// Spreads counts the same jobs as Result.Wait and Result.JCT.
func (d *Detail) Spreads() (waits, jcts Spread) {
	for i := range d.Records {
		if rec, spec := &d.Records[i], d.Spec(i); rec.HasWait(spec) {
			waits.Add(rec.Wait)
			if rec.State == Completed {
				jcts.Add(rec.End - spec.Submit)
			}
		}
	}
	return waits, jcts
}

// WaitPair is one job's wait in the simulation and on the real cluster.
type WaitPair struct {
	Job                 *model.Job
	Simulated, Recorded model.Time
}

// WaitPairs yields the jobs that Result.Recorded sums up.
func (d *Detail) WaitPairs() iter.Seq[WaitPair] {
	return func(yield func(WaitPair) bool) {
		for i := range d.Records {
			rec, spec := &d.Records[i], d.Spec(i)
			if rec.HasWait(spec) && spec.ReallyRan() && !yield(WaitPair{spec, rec.Wait, spec.RecordedWait()}) {
				return
			}
		}
	}
}
