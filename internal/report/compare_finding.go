package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/study"
)

// claim is the words for a verdict on one figure.
type claim struct {
	wins   string // follows the winner's name, with a %s for the figure
	most   string // as in "the lowest"
	noun   string // as in "cost"
	format func(float64) string
}

func (c claim) best() string { return "the " + c.most + " " + c.noun }

var claims = map[string]claim{
	study.JCTKey:        {"did best, with a mean completion time of %s", "lowest", "mean completion time", Duration},
	study.DeadlinesKey:  {"met the most deadlines, %s", "highest", "number of deadlines met", Number},
	study.CostKey:       {"cost least, %s", "lowest", "cost", Money},
	study.YearKey:       {"costs least, %s a year", "lowest", "yearly cost", Money},
	study.TimeToGoalKey: {"reached the goal soonest, in %s", "shortest", "time to the goal", Duration},
	study.CostToGoalKey: {"reached the goal most cheaply, for %s", "lowest", "cost to the goal", Money},
}

// comparisonFinding says which row did best, if one did.
func comparisonFinding(c *study.Comparison) string {
	first := c.Rows[0]
	switch {
	case len(c.Runs) == 1:
		return runFinding(c.Runs[0].Result)
	case !c.SameObjective():
		return "The rows have different objectives, so they are not ranked."
	case !c.SameWindow():
		return "The rows are measured over different windows, so they are not ranked."
	case c.Runs[0].Result.Experiment != nil:
		return experimentsFinding(c)
	case len(c.Contenders()) == 0:
		return standingFinding(c)
	case len(c.Rows) == 1:
		return fmt.Sprintf("Over %d seeds, the mean wait was %s and the mean completion time %s.",
			len(c.Seeds), Duration(first.Mean(meanWaitKey)), Duration(first.Mean(study.JCTKey)))
	case len(c.Verdicts) == 0:
		return demandFinding(c)
	}
	main := c.Verdicts[0]
	s := verdictWords(main, claims[main.Figure], len(c.Rows)) + gainOverBaseline(c, main) + leftAside(c)
	return s + "." + seedsAdvice(c.Verdicts[0]) + lesserVerdicts(c)
}

// lesserVerdicts words those after the first, unless all their rows tie.
func lesserVerdicts(c *study.Comparison) (s string) {
	for _, v := range c.Verdicts[1:] {
		if len(v.Rivals) > 1 && (len(v.Leaders) < len(v.Rivals) || v.Tie == study.OneSeed) {
			s += " " + verdictWords(v, claims[v.Figure], len(c.Rows)) + "."
		}
	}
	return s
}

// verdictWords is a sentence with no stop. Only that for a winner says that a row did best.
// rows counts all that there are, ranked or not.
func verdictWords(v *study.Verdict, words claim, rows int) string {
	figure := words.format(v.Best.Mean(v.Figure))
	within := map[study.Tie]string{
		study.Negligible: ", to within 0.1%", study.BySeeds: ", within the luck of the seeds",
		study.ByTimings: ", within the luck of the scheduler's timing",
	}[v.Tie]
	switch v.Tie {
	case study.Equal, study.Negligible, study.BySeeds, study.ByTimings:
		figures := leadersRange(v, words)
		if len(v.Leaders) == rows {
			return fmt.Sprintf("It is a tie%s: every row's %s is %s", within, words.noun, figures)
		}
		verb := "share"
		if isLooseTie(v) {
			verb = "could each have"
		}
		return fmt.Sprintf("It is a tie%s: %s %s %s, %s", within, labelsOf(v.Leaders), verb, words.best(), figures)
	case study.OneSeed:
		equals := where(v.Leaders, func(r *study.Row) bool { return r.Mean(v.Figure) == v.Best.Mean(v.Figure) })
		return fmt.Sprintf("With this one seed, %s had %s, %s", labelsOf(equals), words.best(), figure)
	}
	return v.Best.Label + " " + fmt.Sprintf(words.wins, figure)
}

// isLooseTie reports whether the leaders tie only for want of evidence, and are too far apart to be called alike.
func isLooseTie(v *study.Verdict) bool {
	const alike = 0.05 // of the best figure
	best := v.Best.Mean(v.Figure)
	isFar := func(r *study.Row) bool { return math.Abs(r.Mean(v.Figure)-best) > alike*math.Abs(best) }
	return slices.ContainsFunc(v.Leaders, isFar)
}

// labelsOf lists a few rows, and counts the rest.
func labelsOf(rows []*study.Row) string {
	const most = 4
	labels, separator := make([]string, len(rows)), ", "
	for i, r := range rows {
		labels[i] = r.Label
		if strings.Contains(r.Label, ",") {
			separator = "; "
		}
	}
	if len(labels) > most {
		labels = append(labels[:most-1], Counted(len(labels)-most+1, "other row"))
	}
	last := len(labels) - 1
	if last == 0 {
		return labels[0]
	}
	return strings.Join(labels[:last], separator) + " and " + labels[last]
}

func leadersRange(v *study.Verdict, words claim) string {
	low := words.format(lowest(v.Leaders, v.Figure).Mean(v.Figure))
	high := words.format(slices.MaxFunc(v.Leaders, byFigure(v.Figure)).Mean(v.Figure))
	if low == high {
		return low
	}
	return low + " to " + high
}

// gainOverBaseline is empty unless the baseline is in the contest, and behind.
func gainOverBaseline(c *study.Comparison, v *study.Verdict) string {
	base := c.Baseline
	gain := base.Change(v.Best, v.Figure).Mean / base.Mean(v.Figure)
	among := slices.Contains(v.Leaders, base) && v.Tie != study.OneSeed
	if !slices.Contains(v.Rivals, base) || among || !(gain >= study.TieShare) {
		return ""
	}
	if len(v.Leaders) > 1 && v.Tie != study.Equal && v.Tie != study.OneSeed {
		return fmt.Sprintf(", up to %s less than %s", Percent(gain), base.Label)
	}
	return fmt.Sprintf(", %s less than %s", Percent(gain), base.Label)
}

// leftAside names the rows that are not in the contest.
func leftAside(c *study.Comparison) string {
	var parts []string
	add := func(from, kept []*study.Row, why string) {
		rows := where(from, func(r *study.Row) bool { return !slices.Contains(kept, r) })
		if len(rows) > 0 {
			parts = append(parts, labelsOf(rows)+", "+why)
		}
	}
	add(c.Rows, c.Busiest(), "with less demand")
	add(c.Busiest(), c.Contenders(), "where fewer jobs did all their work")
	if parts == nil {
		return ""
	}
	return " (leaving aside " + strings.Join(parts, ", and ") + ")"
}

// seedsAdvice is empty unless a verdict has too few seeds to rest on.
func seedsAdvice(v *study.Verdict) string {
	if v.Tie == study.BySeeds && isLooseTie(v) {
		return " More seeds may tell them apart."
	}
	if v.Tie != study.OneSeed {
		return ""
	}
	var drawn []string
	for _, r := range v.Rivals {
		drawn = append(drawn, r.Runs[0].Result.Random...)
	}
	drawn = slices.Compact(slices.Sorted(slices.Values(drawn)))
	return " That may be luck, since the seed decides " + strings.Join(drawn, " and ") + "; --seeds 1-10 would tell."
}

// demandFinding is for rows that each play another number of jobs.
func demandFinding(c *study.Comparison) string {
	rows := where(c.Rows, func(r *study.Row) bool { return r.Figures[meanWaitKey].Seeds > 0 })
	least, most := lowest(rows, meanWaitKey), slices.MaxFunc(rows, byFigure(meanWaitKey))
	s := "The rows play different numbers of jobs, so they are not ranked. "
	if least.Mean(meanWaitKey) == most.Mean(meanWaitKey) {
		which := "each"
		if len(rows) < len(c.Rows) {
			which = "each where any job ran"
		}
		return s + "In " + which + " the mean wait is " + Duration(least.Mean(meanWaitKey)) + "."
	}
	return s + fmt.Sprintf("The mean wait goes from %s with %s to %s with %s.",
		Duration(least.Mean(meanWaitKey)), least.Label, Duration(most.Mean(meanWaitKey)), most.Label)
}

// standingFinding is for runs in which no job ends, as from a dump of running
// pods, where the question is how many fit.
func standingFinding(c *study.Comparison) string {
	const key = "jobs.running"
	top := slices.MaxFunc(c.Rows, byFigure(key))
	placed := Number(top.Mean(key)) + " of " + Number(top.Mean("jobs.total"))
	switch {
	case top.Mean(key) == 0:
		return "No job completed in any run."
	case lowest(c.Rows, key).Mean(key) < top.Mean(key):
		return fmt.Sprintf("No job ends. No row places more jobs than %s, with %s.", top.Label, placed)
	}
	return fmt.Sprintf("No job ends. Every row places as many jobs, %s.", placed)
}

func experimentsFinding(c *study.Comparison) string {
	e, models := c.Runs[0].Result.Experiment, map[string]bool{}
	for _, run := range c.Runs {
		models[run.Result.Experiment.Model] = true
	}
	scores := " The scores are " + strings.Join(slices.Sorted(maps.Keys(models)), " and ") + "."
	best := claim{"found the best " + strings.ReplaceAll(e.Metric, "%", "%%") + ", %s", "best", e.Metric, score}
	switch first := c.Rows[0]; {
	case len(c.Rows) == 1 && first.Figures[study.BestKey].Seeds > 0:
		return fmt.Sprintf("Over %d seeds, the best %s was %s on average.", len(c.Seeds), e.Metric,
			score(first.Mean(study.BestKey))) + scores
	case len(c.Verdicts) == 0:
		return "No row had a score with every seed."
	case c.VerdictOn(study.BestKey) == nil:
		s := verdictWords(c.Verdicts[0], claims[study.TimeToGoalKey], len(c.Rows)) + "."
		s += seedsAdvice(c.Verdicts[0]) + lesserVerdicts(c)
		if !allReachedGoal(c) {
			s += " A row that sometimes missed the goal cannot win, as its figures are of its lucky seeds."
		}
		return s + scores
	}
	s := verdictWords(c.Verdicts[0], best, len(c.Rows)) + "." + seedsAdvice(c.Verdicts[0])
	if e.Goal != nil {
		s += " No row reached the goal with every seed."
	}
	return s + scores
}

func allReachedGoal(c *study.Comparison) bool {
	return lowest(c.Rows, study.ReachedKey).Mean(study.ReachedKey) == 1
}

// leadingRow returns the row that the first verdict has ahead, whether or not by more than luck, or nil.
func leadingRow(c *study.Comparison) *study.Row {
	switch {
	case len(c.Rows) == 1:
		return c.Rows[0]
	case len(c.Verdicts) == 0:
		return nil
	}
	return c.Verdicts[0].Best
}

func where(rows []*study.Row, holds func(*study.Row) bool) []*study.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *study.Row) bool { return !holds(r) })
}

func byFigure(key string) func(a, b *study.Row) int {
	return func(a, b *study.Row) int { return cmp.Compare(a.Mean(key), b.Mean(key)) }
}

// lowest returns the first row with the lowest figure. It needs a row.
func lowest(rows []*study.Row, key string) *study.Row { return slices.MinFunc(rows, byFigure(key)) }
