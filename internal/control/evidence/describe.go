package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// notable is the share of the waiting with room that a trait must cover to be named.
const notable = 0.1

// Describe returns sentences with no capital and no stop, or none if hardly any waiting had room.
func (l *Log) Describe() []string {
	roomy := where(l.waiting, moment.hadRoom)
	if share(len(roomy), l.waiting) <= notable {
		return nil
	}
	first := fmt.Sprintf("%.0f%% of the recorded waiting happened while, in total, there was room for the job",
		100*share(len(roomy), l.waiting))
	findings := []string{
		first, l.describeIdle(roomy), l.describeHour(roomy), l.describePeaks(roomy), l.describeUnused(),
	}
	return slices.DeleteFunc(findings, func(s string) bool { return s == "" })
}

func (l *Log) describeIdle(roomy []moment) string {
	var worst model.Period
	total, most := 0, 0
	for _, span := range l.all.idleSpans(l.capacity, model.Never, model.Hour) {
		count := len(during(roomy, span))
		total += count
		if count > most {
			worst, most = span, count
		}
	}
	if share(total, roomy) < notable {
		return ""
	}
	return fmt.Sprintf("%.0f%% of that was while the cluster stood idle, above all from %s to %s",
		100*share(total, roomy), l.minute(worst.From), l.minute(worst.To))
}

func (l *Log) minute(t model.Time) string {
	if l.dated {
		return time.UnixMicro(int64(t)).UTC().Format("2006-01-02 15:04 UTC")
	}
	return fmt.Sprintf("%.0f s", t.Seconds())
}

// describeHour looks for an hour at which the waiting ends, as under a calendar.
func (l *Log) describeHour(roomy []moment) string {
	const fewestDays, timesChance = 10, 4
	hourOf := func(m moment) int { return int(m.start() % model.Day / model.Hour) }
	var counts [24]int
	for _, m := range roomy {
		counts[hourOf(m)]++
	}
	hour := slices.Index(counts[:], slices.Max(counts[:]))
	ended := where(roomy, func(m moment) bool { return hourOf(m) == hour })
	days := distinct(ended, func(m moment) model.Time { return m.start() / model.Day })
	if !l.dated || days < fewestDays || share(len(ended), roomy) < timesChance/24.0 {
		return ""
	}
	return fmt.Sprintf("%.0f%% of it ended between %02d:00 and %02d:00 UTC, as under a calendar",
		100*share(len(ended), roomy), hour, hour+1)
}

// describePeaks looks for waiting that would have taken a user past the most that they ever held.
func (l *Log) describePeaks(roomy []moment) string {
	byUser := usageBy(l.entries, func(e *entry) (string, bool) { return e.Owner.User, e.Owner.User != "" })
	counts, total, worst := map[string]int{}, 0, ""
	for _, m := range roomy {
		user := m.Owner.User
		if user == "" || !byUser[user].wouldPassPeak(m) {
			continue
		}
		counts[user]++
		total++
		if counts[user] > counts[worst] {
			worst = user
		}
	}
	if share(total, roomy) < notable {
		return ""
	}
	peak, measure := byUser[worst].peak, admit.CPUs
	if peak.of[admit.GPUs] > 0 {
		measure = admit.GPUs
	}
	return fmt.Sprintf("in %.0f%% of it the job would have taken its user past the most that they ever ran, "+
		"as under a cap (above all %s, who never had more than %.0f jobs or %.0f %v)",
		100*share(total, roomy), worst, peak.units(admit.Jobs), peak.units(measure), measure)
}

func (u *usage) wouldPassPeak(m moment) bool {
	held := u.at(m.at)
	passes := func(in admit.Measure) bool { return held.of[in]+m.load.of[in] > u.peak.of[in] }
	return held.of[admit.Jobs] > 0 && (passes(admit.Jobs) || passes(admit.GPUs) || passes(admit.CPUs))
}

// describeUnused goes by the nodes that jobs name or, if they name none, by the peak of use.
func (l *Log) describeUnused() string {
	var unused []string
	for id, runs := range l.runsByNode() {
		if runs == nil {
			unused = append(unused, l.cluster.Nodes[id].Name())
		}
	}
	slices.Sort(unused)
	peak := l.all.peak.shareOf(l.capacity)
	switch n, all := len(unused), len(l.cluster.Nodes); {
	case n < all && float64(n) >= notable*float64(all):
		return fmt.Sprintf("%d of the %d nodes never ran a job, such as %s", n, all,
			strings.Join(unused[:min(n, 3)], ", "))
	case n == all && peak > 0 && peak <= 1-notable:
		return fmt.Sprintf("at most %.0f%% of the cluster was ever in use", 100*peak)
	}
	return ""
}
