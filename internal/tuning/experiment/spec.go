package experiment

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Limits on an experiment's counts, set above real use.
const (
	MaxTrials   = 10_000_000
	MaxParallel = 100_000
)

// Spec is an experiment as its file describes it.
type Spec struct {
	Name   string
	File   string
	Search tune.Config
	// Stopping is the early-stopping rule. Its name is empty if there is none.
	Stopping tune.Algorithm

	Objective Metric
	Others    []Metric // recorded, but not optimised
	Goal      *float64 // an equal score reaches it

	Parallel  int
	MaxTrials int        // 0 for no limit
	MaxFailed int        // 0 for no limit
	MaxTime   model.Time // 0 for no limit
	// Probation, unless 0, ends the experiment if this many first trials all end with no score.
	Probation int
	// Patient is set if a setting says how many trials may fail. There is then no probation.
	Patient bool

	Template  Template
	Collector Collector
	// Notes tell the user, a sentence each, what was assumed.
	Notes []string
}

// Metric is a value that trials report.
type Metric struct {
	Name     string
	Strategy Strategy
}

// Strategy says which of a trial's reports is its score.
type Strategy string

// The strategies, as Katib spells them.
const (
	Min    Strategy = "min"
	Max    Strategy = "max"
	Latest Strategy = "latest"
)

// Fold returns the score after one more report. Start from NaN.
func (s Strategy) Fold(score, report float64) float64 {
	if s == Latest || math.IsNaN(score) || s == Min && report < score || s == Max && report > score {
		return report
	}
	return score
}

// Template is what each trial runs and needs.
type Template struct {
	// Command and Env are the primary container's, with placeholders left in.
	Command []string
	Env     []Variable
	// Verbatim is set if Command was typed for this machine, and is not one that
	// relies on Katib's joining its words for a shell.
	Verbatim bool
	// Placeholders gives the meaning of each ${trialParameters.NAME}, by NAME.
	Placeholders map[string]Placeholder
	// Request is that of all the trial's pods together.
	Request model.Request
	// GPUs is the number of devices that the primary container asks for.
	GPUs int
	// Deadline is how long a trial may run before it fails, or 0.
	Deadline model.Time

	// CommandFault and RequestFault say why Command or Request could not be
	// read. Each matters to only one kind of run, so neither refuses the file.
	CommandFault, RequestFault error
	// Notes are those that concern only a run as local processes.
	Notes []string
}

// Overdue is the reason for the failure of a trial that met its deadline.
func (t *Template) Overdue() string {
	return fmt.Sprintf("it ran past the template's activeDeadlineSeconds of %g", t.Deadline.Seconds())
}

// Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// Placeholder stands for a parameter's value, the trial's name or a fixed text.
type Placeholder struct {
	Parameter string
	TrialName bool
	Text      string
}

// Collector says where a trial's metrics are found.
type Collector struct {
	// Path is the file that trials write, or "" for their standard output and error.
	Path string
	JSON bool
	// Patterns replace the usual name=value. Their first two groups are name and value.
	Patterns []*regexp.Regexp
	// Fault says why metrics cannot be collected locally.
	Fault error
}

// The patterns of a report. Unlike Katib's own, UsualPattern reads all of a name such
// as train/loss, and all of a number such as 5.e-03 or 1,234.5. The value may be
// empty, which is how "loss=nan" becomes a report with no score.
const (
	UsualPattern = `((?:[A-Za-z_][\w|-]*[/.@])*[\w|-]+)\s*=\s*` + ValuePattern
	ValuePattern = `([+-]?(?:[1-9]\d{0,2}(?:,\d{3})+\b|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?)`
)

// CheckpointVariable tells a trial where its checkpoint is.
const CheckpointVariable = "REHEARSE_CHECKPOINT_DIR"

// TrialDir returns the path at which the command expects its checkpoint, or "".
func (s *Spec) TrialDir() string { return s.Search.Algorithm.Settings[tune.SettingTrialDir] }

// Method names the search and its stopping rule, as in "random with asha".
func (s *Spec) Method() string { return method(s.Search.Algorithm.Name, s.Stopping.Name) }

func method(algorithm, stopping string) string {
	if stopping == "" || stopping == none {
		return algorithm
	}
	return algorithm + " with " + stopping
}

// PlaceholderPrefix begins a placeholder, and the next "}" ends it.
const PlaceholderPrefix = "${trialParameters."

// PlaceholderFor returns the placeholder with a name.
func PlaceholderFor(name string) string { return PlaceholderPrefix + name + "}" }

// PlaceholdersIn returns the names of the placeholders in a text.
func PlaceholdersIn(text string) []string {
	var names []string
	for _, rest := range strings.Split(text, PlaceholderPrefix)[1:] {
		if name, _, closed := strings.Cut(rest, "}"); closed {
			names = append(names, name)
		}
	}
	return names
}
