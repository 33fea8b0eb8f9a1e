// Package calibrate searches a log for the rules of its site, and for the settings
// of its scheduler that no file gives. Package evidence proposes, and replays decide.
package calibrate

import (
	"context"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Calibration is what was found, and how near it brings a replay to the record.
type Calibration struct {
	Schema int    `json:"schema"`
	Policy string `json:"policy"`
	// Diagnosis is what the record shows by itself, and Findings what explains it.
	Diagnosis []string  `json:"diagnosis"`
	Findings  []Finding `json:"findings"`
	// Dropped is what the log spoke for, or was guessed, but a replay did not bear out.
	Dropped []string `json:"dropped"`

	All     Waits `json:"all"`
	Fitted  Waits `json:"fitted"`
	HeldOut Waits `json:"held_out"`
	// Unexplained is the recorded mean wait less the calibrated one, in seconds. It may be negative.
	Unexplained float64 `json:"unexplained_s"`
	// RoomShare is the share of the recorded waiting that had room, and RoomShareLeft
	// that which had room and that no rule accounts for.
	RoomShare     float64 `json:"room_share"`
	RoomShareLeft float64 `json:"room_share_unexplained"`
	// BySize is by rising size, and OverTime by submission, in equal spans that have jobs.
	BySize   []Size `json:"by_size"`
	OverTime []Span `json:"over_time"`
	Dated    bool   `json:"dated"`

	Replays int          `json:"replays"`
	Skipped []model.Skip `json:"skipped"`
	Notes   []string     `json:"notes"`

	// Scenario is the text of the calibrated scenario file.
	Scenario []byte `json:"-"`
}

// fewestJobs leaves a few dozen in the held-out part.
const fewestJobs = 100

var errNothingRan = input.Errorf("none of the recorded jobs can run on this cluster").
	Fix("see why with `rehearse run`")

// Run calibrates a scenario. progress is called from any goroutine with counts of replays.
func Run(ctx context.Context, base *scenario.Scenario, progress func(done, total int)) (*Calibration, error) {
	setup, err := base.Resolve()
	if err != nil {
		return nil, err
	}
	if err := check(setup); err != nil {
		return nil, err
	}
	record := evidence.Recorded(&setup.Inputs)
	first, before, err := beginSearch(&replayer{
		ctx: ctx, base: base, setup: setup, sizer: admit.NewSizer(setup.Nodes.Types), progress: progress,
		known: map[string]*trial{},
	}, record.Unexplained(), nil)
	if err != nil {
		return nil, err
	}
	s, err := searchAll(first)
	if err != nil {
		return nil, err
	}
	after, err := s.play(true, s.best.kept)
	if err != nil {
		return nil, err
	}
	res := after[0]
	c := &Calibration{
		Schema: result.Schema, Policy: res.Policy, Dated: setup.Dated, Replays: s.replays,
		Diagnosis: append([]string{}, record.Describe()...),
		Findings:  append([]Finding{}, findingsOf(s.best.kept, setup.Values.Given)...), Dropped: s.droppedWords(),
		RoomShare: record.RoomShare(), RoomShareLeft: s.unexplained().Share(),
		Skipped: res.Skipped, Notes: res.Notes,
	}
	if slices.ContainsFunc(setup.Values.Given, isSiteRule) {
		c.Notes = slices.Insert(c.Notes, 0, "The scenario's own site rules are in every replay, and are "+
			"neither judged nor counted as found. To search afresh, calibrate from the input files.")
	}
	c.compareWaits(setup.Jobs, before, res)
	c.Scenario, err = c.scenarioFile(base, setup.Values)
	return c, err
}

func isSiteRule(e config.Entry) bool { return strings.HasPrefix(e.Key, admit.Prefix) }

// check refuses a scenario that has no record to be held against.
func check(setup *scenario.Setup) error {
	if err := setup.Check(); err != nil {
		return err
	}
	recorded := 0
	for i := range setup.Jobs {
		if j := &setup.Jobs[i]; j.ReallyRan() && !j.Carried() {
			recorded++
		}
	}
	file := string(setup.Workload.File)
	switch {
	case setup.Workload.Retimed():
		return input.Errorf("arrivals that were re-timed cannot be held against the record").
			Fix("calibrate without workload.load and workload.interarrival, and set them in a what-if")
	case setup.Added+setup.LeftOut > 0:
		return input.Errorf("another demand cannot be held against the record").
			Fix("calibrate without workload.demand, and set it in a what-if")
	case len(setup.Manifests.OfKind("ClusterQueue")) > 0:
		return input.Errorf("calibrate looks for site rules, which cannot be combined with Kueue's quotas").
			Fix("use `rehearse run`, which sets the simulated waits beside the recorded ones")
	case recorded == 0:
		return input.Errorf("the workload has no real start times").At(file, 0).
			Fix("give sacct's output, or a table with start and end columns")
	case recorded < fewestJobs:
		return input.Errorf("jobs with real starts (%d) are too few to tell a rule from chance", recorded).
			At(file, 0).
			Fix("give a log of at least %d jobs, and better of thousands", fewestJobs)
	}
	if err := checkPaths(setup.Values); err != nil {
		return err
	}
	run, err := setup.Start(scenario.Options{})
	if err == nil && run.ReplaysRecord() {
		return input.Errorf("policy %s takes its starts from the record, so there is nothing to find",
			setup.Policy.Name).Fix("leave out --policy, or name the one that the site runs")
	}
	return err
}

// droppedWords lists, once each, the proposals that are not kept in the end.
func (s *search) droppedWords() []string {
	words := []string{}
	for _, p := range s.dropped {
		keptAfterAll := slices.ContainsFunc(s.best.kept, func(kept *proposal) bool { return kept.says() == p.says() })
		if !keptAfterAll && !slices.Contains(words, p.says()) {
			words = append(words, p.says())
		}
	}
	return words
}
