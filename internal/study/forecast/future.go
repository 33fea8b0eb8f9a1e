package forecast

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Outcome is what one future holds for a job.
type Outcome struct {
	// Wait is from the present until it starts, or Never.
	Wait model.Time
	// Obstacle is what it waited for longest or, if it never starts, why not.
	Obstacle string
	// Firm is set if that is a rule which the files state, so that no unknown one could lift it.
	Firm bool
}

// Play plays the future of a number until the jobs with the given ids have started. The number
// decides all its luck. newJob, if not nil, is submitted now. Play also returns the run's notes.
func (p *Present) Play(ctx context.Context, number int, ids []string, newJob *model.Job) ([]Outcome, []string, error) {
	setup, settings := *p.setup, *p.setup.Settings
	rng := settings.Seed.Numbered("future", number)
	settings.Seed = random.Seed(rng.Uint64())
	setup.Settings = &settings
	setup.Nodes.Outages = p.drawOutages(rng)
	setup.Jobs = drawRunTimes(p.open, rng)
	if newJob != nil {
		setup.Jobs = append(setup.Jobs, *newJob)
		setup.Jobs[len(setup.Jobs)-1].Submit = p.opening
	}
	w := newWatcher(setup.Jobs, ids, p.opening)
	setup.Jobs = append(setup.Jobs, p.arrivals.draw(p.mostArrivals(), rng)...)
	run, err := setup.Start(scenario.Options{Observers: []engine.Observer{w}, Open: true})
	if err != nil {
		return nil, nil, err
	}
	for w.undecided > 0 && ctx.Err() == nil && run.Step() {
	}
	return w.outcomes, run.Notes(), cmp.Or(run.World().Err(), ctx.Err())
}

// drawOutages keeps the reservations, which are planned, and the outages that have begun.
func (p *Present) drawOutages(rng *rand.Rand) []model.Outage {
	unforeseen := func(o model.Outage) bool {
		return o.Reservation == "" && (o.From >= p.opening || o.To < p.opening)
	}
	outages := slices.DeleteFunc(slices.Clone(p.setup.Nodes.Outages), unforeseen)
	luck := rng.Float64() // one draw, since nodes that are down together mostly return together
	for i, o := range outages {
		if o.Reservation == "" && o.From > 0 {
			outages[i].To = p.opening + furtherLife(p.opening-o.From, luck)
		}
	}
	return outages
}

// furtherLife returns a quantile, from 0 and below 1, of how much longer something of an age lasts. With nothing known
// of its cause, it is as likely to be in any one part of its life as in another, so the median is its age.
func furtherLife(age model.Time, p float64) model.Time {
	const longest = 365 * model.Day
	return min(age.Scale(1/(1-p)-1), longest)
}
