package evidence

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// Rule is a site rule that a log speaks for.
type Rule struct {
	// Key is one of package admit's. Name is a suggestion, and is empty for the delay.
	Key, Name string
	// Fields is the rule's settings, with keys that follow its name.
	Fields []model.Setting
	// Says and Evidence are sentences with no capital and no stop.
	Says, Evidence string
	// Dated is set for an outage with a beginning and an end. Any other rule is a standing one.
	Dated bool
	// Subject is the same for standing rules that differ only in degree, of which a site has one.
	Subject string

	// Waiting is about how much it explains, in seconds.
	Waiting float64

	explains func(moment) bool
}

// Tolerance is the share of the log that may break a standing rule, as when an administrator lets some jobs through.
type Tolerance float64

// ceiling sorts some levels, and returns the highest but for those that are tolerated, and how many exceed it.
func (t Tolerance) ceiling(levels []float64) (level float64, over int) {
	if len(levels) == 0 {
		return 0, 0
	}
	slices.Sort(levels)
	level = levels[len(levels)-1-int(float64(t)*float64(len(levels)))]
	return level, len(levels) - sort.Search(len(levels), func(i int) bool { return levels[i] > level })
}

// A rule is worth a replay only if it explains this share of the waiting, and that of this many jobs.
const (
	leastShare = 0.01
	fewestJobs = 5
)

func (r *Rule) set(field string, value any) {
	r.Fields = append(r.Fields, model.Setting{Key: field, Value: fmt.Sprint(value)})
}

// setScope adds the fields of a scope, and returns its jobs in words.
func (r *Rule) setScope(s admit.Scope) string {
	words := []string{"jobs"}
	add := func(isSet bool, field string, value any, format string) {
		if isSet {
			r.set(field, value)
			words = append(words, fmt.Sprintf(format, value))
		}
	}
	add(s.User != "", "user", s.User, "of user %v")
	add(s.Account != "", "account", s.Account, "of account %v")
	add(s.QOS != "", "qos", s.QOS, "of QOS %v")
	add(s.Queue != "", "queue", s.Queue, "in queue %v")
	add(s.TimeOver > 0, "time_over", s.TimeOver, "with a time limit over %v")
	add(s.NodesOver > 0, "nodes_over", s.NodesOver, "of more nodes than %v")
	add(s.GPUsOver > 0, "gpus_over", s.GPUsOver, "of more GPUs than %v")
	return strings.Join(words, " ")
}

// instant writes a time as settings take it: in whole seconds and, so that no hour is ambiguous, with its offset.
func (l *Log) instant(t model.Time) string {
	t -= t % model.Second
	if !l.dated {
		return t.String()
	}
	return time.UnixMicro(int64(t)).In(l.zone).Format(time.RFC3339)
}

func percent(share float64) string {
	if share < 0.1 {
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
