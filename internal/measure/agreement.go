package measure

import (
	"math"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// agreement compares the run with its record. It returns nil if there is none.
func agreement(d *result.Detail) *result.Agreement {
	a := &result.Agreement{}
	var waits, realWaits, delays, realDelays []model.Time
	linked := false
	for i := range d.Records {
		rec, spec := &d.Records[i], d.Spec(i)
		if !spec.ReallyRan() || rec.Outside {
			continue
		}
		if !rec.HasWait(spec) {
			if rec.Start == model.Never {
				a.NotRun++
			}
			continue
		}
		waits, realWaits = append(waits, rec.Wait), append(realWaits, spec.RecordedWait())
		if r := spec.Recorded(); rec.State == result.Completed {
			linked = linked || r.Eligible > spec.Eligible() || len(r.Earlier) > 0
			delays = append(delays, max(0, rec.End-spec.Submit-spec.Duration))
			realDelays = append(realDelays, spec.RecordedEnd()-spec.Submit-spec.Duration)
		}
	}
	if len(waits) == 0 {
		return nil
	}
	a.Jobs, a.Recorded, a.Simulated = len(waits), Summarize(realWaits), Summarize(waits)
	if linked {
		a.RecordedDelay, a.SimulatedDelay = new(Summarize(realDelays)), new(Summarize(delays))
	}
	_, simulated, recorded := a.Judged()
	a.Agrees = a.NotRun == 0 && math.Abs(simulated-recorded) <= max(3, recorded/10)
	return a
}
