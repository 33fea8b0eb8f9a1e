// Package control says what a component is, and wires components to the engine.
//
// A component is a policy, a placement, an autoscaler or a part that every run
// has. Each lives in a folder below this one, owns its keys, checks and notes, and
// is listed once, in package catalog. This package knows none of them.
package control

import (
	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy decides which job runs, and when. Only Name and Build are required.
type Policy struct {
	Name, Alias string
	// Settings is its keys, which policies may share. Reads lists the prefixes of keys
	// that are declared elsewhere for its sake. A run without it notes that they have no effect.
	Settings []config.Section
	Reads    []string
	// Build returns the scheduler of one run. If that is also an engine.Admitter or an
	// engine.Observer, it is wired as one.
	Build func(*PolicyBuilder) (engine.Scheduler, error)
	// Amend is for jobs that adapt to its rules.
	Amend assemble.Step

	// Placement is its default one.
	Placement *Placement
	// ChoosesNodes is set if it needs no placement unless the user names one.
	ChoosesNodes bool
	// ReservesNodes is set if it keeps whole nodes for waiting jobs,
	// so that a pool of processors must be split into nodes.
	ReservesNodes bool
	// IgnoresPodRules is set if it lays jobs out by means of its own, which have no cluster.Filter.
	IgnoresPodRules bool
	// UsesPriority is set if it looks at a job's priority.
	UsesPriority bool
	// Reschedules turns the rescheduler on by default.
	Reschedules bool
	// StandsFor names the real scheduler that it models, as model.Document.Scheduler does.
	StandsFor string
	// Timings, if set, says that results depend on when the policy's loops happen to
	// tick, or on how it breaks ties. It returns how many timings to play for a number of jobs.
	Timings func(settings *config.Values, jobs int) int
	// Deployed is set if real sites schedule this way, so that a calibration tries it on a log of unknown origin.
	Deployed bool
	// Guesses, if set, lists other settings that such a site may have, for a calibration to try.
	Guesses func(settings *config.Values, precedence Precedence) []Guess
	// Custom marks a library user's rule. What that may know is stated in package policy, not in notes.
	Custom bool
	// Command is the shell's line for a policy that is another program.
	Command string
	// PlaysOnce is set if it cannot begin again, so that no timings are tried.
	PlaysOnce bool
}

// Guess is settings that go together. Guesses whose first keys are the same exclude one another,
// and others give the same value to any key that they share.
type Guess struct {
	// Says is a sentence with no capital and no stop.
	Says     string
	Settings []model.Setting
}

// Precedence lists the values that a trait has in a log, from the one whose jobs yield most to the one that goes first.
type Precedence func(trait func(*model.Owner) string) []string

// Placement decides which node and GPU a bundle gets. It has either a Rule or a Placer.
type Placement struct {
	Name, Alias string
	// Settings and Reads are as for a Policy.
	Settings []config.Section
	Reads    []string
	// Deployed is as for a Policy.
	Deployed bool
	// Rule returns a score that is safe to index; see cluster.Index.
	Rule   func(*Builder) cluster.Rule
	Placer func(*Builder) (*cluster.Placer, error)
}

// Autoscaler decides which nodes to buy and release. All but Name may be left out.
type Autoscaler struct {
	Name, Alias string
	// ImpliedIf says, for help, which inputs make it the default, if any do.
	ImpliedIf string
	Amend     assemble.Step
	// Placement may replace a policy's default placement.
	Placement func(b *Builder, policyDefault *Placement) *Placement
	// Build is called if the cluster has a node type to scale.
	Build func(*Wiring) error
	// KeepsPodsApart is set if it buys a node for each of some pods that cannot share one.
	KeepsPodsApart bool
	// Timings, if set, says that it breaks ties at random. It returns how many timings to play for a number of jobs.
	Timings func(jobs int) int
	// Answer decides on one situation, given as JSON, with its reasons if why is set.
	Answer func(situation []byte, why bool) (any, error)
}

// Part is in every run, and decides by its settings whether to act. Any field may be left out.
type Part struct {
	Settings []config.Section
	// Amend changes the inputs, in the same way under every policy.
	Amend assemble.Step
	Build func(*Wiring) error
}
