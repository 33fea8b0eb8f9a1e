package slurm

import (
	"math/bits"
	"time"

	"github.com/rehearse/rehearse/internal/model"
)

// inOrder reports whether a record's times can be right. A suspension makes its run look longer than it was.
func (r *record) inOrder() bool {
	if r.start == 0 {
		return r.end == 0 || r.submit <= r.end
	}
	ranRight := r.end == 0 || r.elapsed < 0 && r.start <= r.end || r.end-r.start == r.elapsed
	return ranRight && max(r.submit, r.eligible) <= r.start && (r.eligible == 0 || r.submit <= r.eligible)
}

// resolveRepeatedHour chooses, for times in the hour that comes twice when the
// clocks go back, the readings that put the record in order with the fewest changes.
func (r *record) resolveRepeatedHour(zone *time.Location) {
	if zone == nil || zone == time.UTC || r.inOrder() {
		return
	}
	fewest, best := 5, *r
	for changed := range uint(16) {
		trial := *r
		for i, t := range []*model.Time{&trial.submit, &trial.eligible, &trial.start, &trial.end} {
			if changed>>i&1 == 1 {
				*t = otherReading(*t, zone)
			}
		}
		if trial.inOrder() && bits.OnesCount(changed) < fewest {
			fewest, best = bits.OnesCount(changed), trial
		}
	}
	*r = best
}

// otherReading returns the other instant at which a zone's clocks show the same as at t, or else t.
func otherReading(t model.Time, zone *time.Location) model.Time {
	at := time.UnixMicro(int64(t)).In(zone)
	_, before := at.Add(-3 * time.Hour).Zone()
	_, after := at.Add(3 * time.Hour).Zone()
	back := time.Duration(before-after) * time.Second
	for _, other := range []time.Time{at.Add(back), at.Add(-back)} {
		if other.Format(time.DateTime) == at.Format(time.DateTime) {
			return model.Time(other.UnixMicro())
		}
	}
	return t
}
