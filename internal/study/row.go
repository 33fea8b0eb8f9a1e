package study

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
)

// Row sums up one choice over the seeds.
type Row struct {
	// Name is unique. Label is the name with a mark if its policy knows true run times.
	Name, Label string
	Settings    Choice
	Runs        []Run
	// Figures is by the keys of result.Figures.
	Figures map[string]Estimate

	bySeed samples
}

func newRow(axes []Axis, runs []Run) (*Row, error) {
	figures, err := figuresOf(runs)
	if err != nil {
		return nil, err
	}
	first := runs[0]
	r := &Row{Name: cmp.Or(Label(axes, first.Settings), first.Result.Policy), Settings: first.Settings, Runs: runs}
	r.Label, r.bySeed = Marked(r.Name, first.Result), samplesOf(figures)
	r.Figures = r.bySeed.means()
	return r, nil
}

// Marked returns the name of a run, with a warning if its policy had an advantage that no real one has.
func Marked(name string, res *result.Result) string {
	if res.KnowsRunTimes {
		return name + " (knows run times)"
	}
	return name
}

// Mean returns the mean of one figure, or 0 if no seed has it.
func (r *Row) Mean(key string) float64 { return r.Figures[key].Mean }

// Change returns how far a figure is above another row's. It is
// taken seed by seed, which cancels the luck that the two share.
func (r *Row) Change(from *Row, key string) Estimate {
	return change(r.bySeed, from.bySeed, key, len(r.Runs))
}

// Label names a choice for a table. The names of files, policies and the like speak for themselves.
func Label(axes []Axis, c Choice) string {
	var parts []string
	for _, a := range axes {
		value, ok := c[a.Key]
		if !slices.Contains([]string{FileKey, "policy", "placement", "autoscaler", "tune.algorithm"}, a.Key) {
			value = strings.TrimPrefix(strings.TrimPrefix(a.Key, "nodes."), "tune.") + "=" + value
		}
		if ok {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}

// baselineAmong returns the position of the row that a user means: the one of that name, or else the first
// that has it as a value, as in "easy", or as a setting, as in "nodes.a100.count=8". The default is the first row.
func (c *Comparison) baselineAmong(name string) (int, error) {
	var names []string
	for runs := range slices.Chunk(c.Runs, len(c.Seeds)) {
		names = append(names, Label(c.Axes, runs[0].Settings))
	}
	if name == "" || slices.Contains(names, name) {
		return max(0, slices.Index(names, name)), nil
	}
	for i := range names {
		for key, value := range c.Runs[i*len(c.Seeds)].Settings {
			if name == value || name == key+"="+value || key == FileKey && stem(name) == value {
				return i, nil
			}
		}
	}
	return 0, input.Unknown("row", name, names).In("--baseline")
}
