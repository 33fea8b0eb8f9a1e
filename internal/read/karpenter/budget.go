package karpenter

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Reason is why a node is disrupted, as budgets name it.
type Reason string

// The reasons that are modelled.
const (
	Empty         Reason = "Empty"
	Underutilized Reason = "Underutilized"
)

// Budget bounds how many of a pool's nodes may be on their way out at a time.
type Budget struct {
	nodes   int
	percent bool
	reasons []string // none means all
	// A budget with a schedule holds for a duration from each of its times.
	schedule cron.Schedule
	duration model.Time
}

type budgetObject struct {
	Nodes, Schedule, Duration scalar
	Reasons                   []scalar
}

var defaultBudget = Budget{nodes: 10, percent: true}

func readBudgets(f *fields, written []budgetObject) (budgets []Budget) {
	if written == nil {
		return []Budget{defaultBudget}
	}
	for _, o := range written {
		b := value(f, "budgets", o.Nodes, readBudget, defaultBudget)
		b.reasons = texts(o.Reasons)
		b.schedule = value(f, "a budget's schedule", o.Schedule, readSchedule, nil)
		b.duration = value(f, "a budget's duration", o.Duration, parse.FiniteSpan, 0)
		if (o.Schedule == "") != (o.Duration == "") {
			f.fail("budgets", input.Errorf("a schedule and a duration go together").Fix("give both or neither"))
		}
		budgets = append(budgets, b)
	}
	return budgets
}

func readBudget(written string) (Budget, error) {
	number, percent := strings.CutSuffix(written, "%")
	nodes, err := parse.Count(number)
	if err != nil || percent && nodes > 100 {
		return Budget{}, input.Errorf("%s is not a budget", parse.Quote(written)).
			Fix("write a number of nodes, or a percentage such as 10%%")
	}
	return Budget{nodes: nodes, percent: percent}, nil
}

func readSchedule(written string) (cron.Schedule, error) {
	schedule, err := cron.ParseStandard("TZ=UTC " + written)
	if _, byCalendar := schedule.(*cron.SpecSchedule); err != nil || !byCalendar {
		return nil, input.Errorf("%s is not a schedule", parse.Quote(written)).
			Fix("write five fields of cron, such as 0 9 * * mon-fri")
	}
	return schedule, nil
}

// after returns the schedule's first time after t, or Never.
func (b *Budget) after(t model.Time) model.Time {
	next := b.schedule.Next(time.UnixMicro(int64(t)).UTC())
	if next.IsZero() {
		return model.Never
	}
	return model.Time(next.UnixMicro())
}

func (b *Budget) holds(now model.Time, why Reason) bool {
	if len(b.reasons) > 0 && !slices.Contains(b.reasons, string(why)) {
		return false
	}
	return b.schedule == nil || b.after(now-b.duration) <= now
}

// Allowed returns how many of some ready nodes the pool may disrupt. Times count from the Unix epoch.
func (p *NodePool) Allowed(now model.Time, why Reason, ready int) int {
	least := math.MaxInt32
	for i := range p.Budgets {
		switch b := &p.Budgets[i]; {
		case !b.holds(now, why):
		case b.percent:
			least = min(least, (ready*b.nodes+99)/100)
		default:
			least = min(least, b.nodes)
		}
	}
	return least
}

// Reopens returns when a schedule next lets the pool disrupt a node, if it allows none now. Otherwise it returns Never.
func (p *NodePool) Reopens(now model.Time, why Reason) model.Time {
	const mostPeriods = 2000 // in a row, after which the budget is taken to hold for good
	at := now
	for range mostPeriods {
		closed := slices.IndexFunc(p.Budgets, func(b Budget) bool { return b.nodes == 0 && b.holds(at, why) })
		if closed < 0 && at > now {
			return at
		}
		if closed < 0 || p.Budgets[closed].schedule == nil {
			break
		}
		b := &p.Budgets[closed]
		at = b.after(at-b.duration) + b.duration
	}
	return model.Never
}

// HasSchedule reports whether some budget depends on the date.
func (p *NodePool) HasSchedule() bool {
	return slices.ContainsFunc(p.Budgets, func(b Budget) bool { return b.schedule != nil })
}
