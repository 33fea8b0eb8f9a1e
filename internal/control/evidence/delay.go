package evidence

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// Delay returns the start-up delay that lifts a replay's quickest starts to the record's, or none.
func (l *Log) Delay(replay *Log) []Rule {
	recorded, replayed := l.quickest(), replay.quickest()
	delay := recorded - replayed
	delay -= delay % model.Second
	if delay <= replayed { // within what the scheduler's own rounds could make
		return nil
	}
	return []Rule{{
		Key: admit.DelayKey, Subject: admit.DelayKey,
		Fields: []model.Setting{{Key: admit.DelayKey, Value: delay.String()}},
		Says:   fmt.Sprintf("no job starts within %v of becoming eligible", delay),
		Evidence: fmt.Sprintf("49 in 50 jobs of the fitted part waited at least %.0f s, against %.0f s in a replay",
			recorded.Seconds(), replayed.Seconds()),
		explains: func(m moment) bool { return m.at < m.eligible+delay },
	}}
}

// quickest returns the wait that all but a fiftieth of the fitted part's jobs reached.
func (l *Log) quickest() model.Time {
	var waits []model.Time
	for i := range l.entries {
		if e := &l.entries[i]; !e.heldOut && !e.job.Carried() {
			waits = append(waits, max(0, e.start()-e.eligible))
		}
	}
	if waits == nil {
		return 0
	}
	slices.Sort(waits)
	return waits[len(waits)/50]
}
