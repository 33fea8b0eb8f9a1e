package study

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Requirement is a bound on one figure of a result.
type Requirement struct {
	Text string `json:"text"`
	Key  string `json:"key"`
	Op   string `json:"op"` // <=, <, >=, > or =
	// Bound is in the figure's own unit or, if Of is set, a share of that figure.
	Bound float64 `json:"bound"`
	Of    string  `json:"of,omitempty"`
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
	if err := r.parseBound(m[3]); err != nil {
		return r, input.From(err).In(r.Key)
	}
	return r, nil
}

// parseBound refuses a bound that is not in the figure's unit. It lets any bound
// pass for a key that is no figure, which checkKnown reports with the nearest that is.
func (r *Requirement) parseBound(text string) error {
	q := result.QuantityOf(r.Key)
	want := func(unit result.Unit, words string) error {
		if q.Unit == unit || q.Unit == result.NoFigure {
			return nil
		}
		return input.Errorf("%s is %s, but this figure is not", parse.Quote(text), words).
			Fix("write a plain number in the figure's own unit")
	}
	value, isPercent := strings.CutSuffix(text, "%")
	value, isDollars := strings.CutPrefix(value, "$")
	number, err := parse.Signed(value)
	r.Bound = number
	switch {
	case err != nil || isPercent && isDollars:
		span, err := parse.FiniteSpan(text)
		if err != nil {
			return input.Errorf("%s is not a number, a time or a percentage", parse.Quote(text))
		}
		r.Bound = span.Seconds()
		return want(result.Seconds, "a time")
	case isDollars:
		return want(result.Dollars, "money")
	case isPercent:
		r.Bound, r.Of = number/100, q.Whole
		if r.Of == "" {
			return want(result.Fraction, "a share")
		}
	case q.Unit == result.Fraction && number > 1:
		return input.Errorf("this figure is a share from 0 to 1").Fix("write %s%%", value)
	}
	return nil
}

// CountsJobs reports whether the requirement says how many jobs must run.
func (r Requirement) CountsJobs() bool {
	counts := []string{"jobs.completed", "jobs.rejected", "jobs.unschedulable", "jobs.cut_short", DeadlinesKey}
	return slices.Contains(counts, r.Key)
}

// Check is how one candidate stands against one requirement.
type Check struct {
	// Value is nil if some seed's result has no such figure, as when a goal was
	// not reached.
	Value *Estimate `json:"value"`
	// Bound is the requirement's, in the figure's own unit.
	Bound float64 `json:"bound"`
	// Met is set if the whole 95% interval of the mean is within the bound.
	Met bool `json:"met"`
	// shortfall is how far from met it is, relative to the bound.
	shortfall float64
	excess    float64 // beyond the bound; negative within it
}

func (r Requirement) check(figures map[string]Estimate, seeds int) Check {
	e := figures[r.Key]
	if e.Seeds == 0 && result.QuantityOf(r.Key).ZeroIfAbsent {
		e.Seeds = seeds
	}
	if r.Of != "" {
		r.Bound = math.Round(r.Bound*figures[r.Of].Mean*1e6) / 1e6 // so that 7% of 100 is 7
	}
	if e.Seeds < seeds {
		const missing = 1e9 // further off than any figure that exists
		return Check{Bound: r.Bound, shortfall: missing * float64(seeds-e.Seeds)}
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
		return Check{Value: &e, Bound: r.Bound, Met: true, excess: excess}
	}
	return Check{Value: &e, Bound: r.Bound, shortfall: max(excess, 1e-9) / max(math.Abs(r.Bound), 1e-3)}
}

// checkKnown reports a key that no run has, which is most likely mistyped.
func (r Requirement) checkKnown(known map[string]bool) error {
	if known[r.Key] {
		return nil
	}
	err := input.Unknown("figure", r.Key, slices.Sorted(maps.Keys(known))).In("--require")
	if rest, ok := strings.CutPrefix(r.Key, "breakdowns."); ok {
		if by, _, _ := strings.Cut(rest, "."); !known["breakdowns."+by+".fairness"] {
			return err.Fix("a breakdown by queue, cluster_queue, account, user, size or gpu_model exists " +
				"only if jobs of two or more of them run; for all jobs, use a key such as wait_s.p95")
		}
	}
	return err
}
