package study

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/parse"
)

// Requirement is a bound on one figure of a result.
type Requirement struct {
	Text  string  `json:"text"`
	Key   string  `json:"key"`
	Op    string  `json:"op"` // <=, <, >=, > or =
	Bound float64 `json:"bound"`
}

var requirementPattern = regexp.MustCompile(`^\s*([^<>=]+?)\s*(<=|>=|==?|<|>)\s*(\S.*?)\s*$`)

// ParseRequirement reads KEY<=VALUE. The value is a number, a time such as 30m,
// a percentage, or dollars.
func ParseRequirement(text string) (Requirement, error) {
	m := requirementPattern.FindStringSubmatch(text)
	if m == nil {
		return Requirement{}, input.Errorf("%s is not a requirement", parse.Quote(text)).
			Fix("write a key of the result, a comparison and a value, in quotes for the shell: 'wait_s.p95<=30m'")
	}
	r := Requirement{Text: m[1] + m[2] + m[3], Key: m[1], Op: strings.Replace(m[2], "==", "=", 1)}
	value, isPercent := strings.CutSuffix(strings.TrimPrefix(m[3], "$"), "%")
	var err error
	if r.Bound, err = parse.Signed(value); err == nil {
		if isPercent {
			r.Bound /= 100
		}
		return r, nil
	}
	span, err := parse.FiniteSpan(m[3])
	switch {
	case err != nil:
		return r, input.Errorf("%s is not a number, a time or a percentage", parse.Quote(m[3])).In(r.Key)
	case !InSeconds(r.Key):
		return r, input.Errorf("%s is a time, but this figure is not in seconds", parse.Quote(m[3])).In(r.Key).Fix("write a plain number")
	}
	r.Bound = span.Seconds()
	return r, nil
}

// CountsJobs reports whether the requirement says how many jobs must run.
func (r Requirement) CountsJobs() bool {
	return slices.Contains([]string{"jobs.completed", "jobs.rejected", "jobs.unschedulable", "deadlines_met"}, r.Key)
}

// InSeconds reports whether the figure with this key is a time in seconds.
func InSeconds(key string) bool { return strings.Contains(key+".", "_s.") }

// Check is how one candidate stands against one requirement.
type Check struct {
	// Value is nil if some seed's result has no such figure, as when a goal was
	// not reached.
	Value *Estimate `json:"value"`
	// Met is set if the whole 95% interval of the mean is within the bound.
	Met bool `json:"met"`
	// shortfall is how far from met it is, relative to the bound.
	shortfall float64
}

func (r Requirement) check(figures map[string]Estimate, seeds int) Check {
	e := figures[r.Key]
	if strings.HasPrefix(r.Key, "jct_s.") && figures["jobs.completed"].Mean == 0 {
		e = Estimate{} // its 0 is over no jobs
	}
	if e.Seeds < seeds {
		const missing = 1e9 // further off than any figure that exists
		return Check{shortfall: missing * float64(seeds-e.Seeds)}
	}
	var excess float64
	switch r.Op[0] {
	case '<':
		excess = e.Mean + e.Margin - r.Bound
	case '>':
		excess = r.Bound - (e.Mean - e.Margin)
	default:
		excess = math.Abs(e.Mean-r.Bound) + e.Margin
	}
	if excess < 0 || excess == 0 && strings.HasSuffix(r.Op, "=") {
		return Check{Value: &e, Met: true}
	}
	return Check{Value: &e, shortfall: max(excess, 1e-9) / max(math.Abs(r.Bound), 1e-3)}
}

// checkKnown reports a key that no run has, which is most likely mistyped.
func (r Requirement) checkKnown(known map[string]bool) error {
	if known[r.Key] {
		return nil
	}
	err := input.Unknown("figure", r.Key, slices.Sorted(maps.Keys(known))).In("--require")
	if rest, ok := strings.CutPrefix(r.Key, "breakdowns."); ok {
		if by, _, _ := strings.Cut(rest, "."); !known["breakdowns."+by+".fairness"] {
			return err.Fix("a breakdown by queue, account, user, size or gpu_model exists only if jobs of two or more of them run; " +
				"for all jobs, use a key such as wait_s.p95")
		}
	}
	return err
}
