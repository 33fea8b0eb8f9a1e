package study

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/study/forecast"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Enquiry is what a forecast is asked.
type Enquiry struct {
	// At is the instant, as a date or as a time on the workload's axis.
	At string
	// Users and Jobs, if not empty, choose among the pending jobs. An array's id chooses its tasks.
	Users, Jobs []string
	// Tries lists jobs that are yet to be submitted, as forecast.ParseJob takes them. Each is tried alone.
	Tries    []string
	Progress func(done, total int)
}

// Forecast says when jobs will start. Its spans are in seconds from At.
type Forecast struct {
	Schema  int     `json:"schema"`
	At      float64 `json:"at_s"`
	Dated   bool    `json:"dated"`
	Policy  string  `json:"policy"`
	Futures int     `json:"futures"`
	// These count the jobs at that instant, chosen or not.
	Pending int `json:"pending"`
	Running int `json:"running"`
	Ended   int `json:"ended"`

	Baseline forecast.Baseline `json:"baseline"`

	Jobs    []Prospect   `json:"jobs"`
	Tries   []Try        `json:"tries,omitempty"`
	Skipped []model.Skip `json:"skipped"`
	Notes   []string     `json:"notes"`
}

// Prospect is when one job will start.
type Prospect struct {
	ID      string    `json:"id"`
	User    string    `json:"user"`
	Request string    `json:"request"`
	Wait    Quantiles `json:"wait_s"`
	// WaitsFor is its largest obstacle in most futures or, if it never starts in those, the reason.
	WaitsFor string `json:"waits_for"`
}

// Try is the Prospect of a job that is yet to be submitted.
type Try struct {
	Prospect
	End Quantiles `json:"end_s"`
	// EndsFirst is the share of futures in which no other try ends sooner.
	EndsFirst float64 `json:"ends_first"`
}

// Quantiles is the spans that a tenth, half and nine tenths of the futures stay within. Nil is never.
type Quantiles struct {
	P10 *float64 `json:"p10"`
	P50 *float64 `json:"p50"`
	P90 *float64 `json:"p90"`
}

// Predict plays many futures from the state of the scenario's cluster at an instant.
func Predict(ctx context.Context, s *scenario.Scenario, q Enquiry) (*Forecast, error) {
	at, dated, err := instantOf(s, q.At)
	if err != nil {
		return nil, err
	}
	tries := make([]model.Job, len(q.Tries))
	for i, text := range q.Tries {
		tries[i], err = forecast.ParseJob(text)
		if err != nil {
			return nil, input.From(err).In("--try " + text)
		}
	}
	setup, tries, err := s.ResolveAt(at, tries)
	if err != nil {
		return nil, err
	}
	if dated && !setup.Dated {
		return nil, input.Errorf("this is a date, but the workload's times count from 0").In("--at").
			Fix("write a time such as 30d")
	}
	present, err := forecast.NewPresent(setup, at)
	if err != nil {
		return nil, err
	}
	chosen, err := q.choose(present.Pending)
	if err != nil {
		return nil, err
	}
	for i := range tries {
		if len(q.Users) == 1 {
			tries[i].Owner.User = cmp.Or(tries[i].Owner.User, q.Users[0])
		}
		tries[i].Owner = present.Adopt(*tries[i].Owner)
	}
	baseline, err := present.Replay(ctx)
	if err != nil {
		return nil, err
	}
	// The work is bounded, as far as the quantiles still mean something.
	const fewest, most, jobsInAll = 20, 100, 200_000
	futures := min(jobsInAll/present.Size(), int(most*(1-baseline.RecordShare)))
	f := &Forecast{
		Schema: result.Schema, At: at.Seconds(), Dated: setup.Dated, Policy: setup.Policy.Name,
		Futures: max(futures, fewest), Baseline: baseline,
		Pending: len(present.Pending), Running: present.Running, Ended: present.Ended,
		Jobs: []Prospect{}, Skipped: append([]model.Skip{}, setup.Skipped...),
	}
	return f, f.play(ctx, present, chosen, tries, q.Progress)
}

func instantOf(s *scenario.Scenario, text string) (at model.Time, dated bool, err error) {
	asked, err := s.Asked()
	if err != nil {
		return 0, false, err
	}
	zone, err := parse.Zone(asked.Workload.TimeZone)
	if err != nil {
		return 0, false, input.From(err).In("workload.time_zone")
	}
	at, dated, err = parse.Calendar{Zone: zone}.Instant(text)
	if err != nil {
		return 0, false, input.From(err).In("--at")
	}
	return max(at, 1), dated, nil
}

// choose returns the pending jobs that were asked about.
func (q *Enquiry) choose(pending []model.Job) ([]model.Job, error) {
	isNamed := func(j model.Job, id string) bool { return j.ID == id || j.Array() != nil && j.Array().ID == id }
	for _, id := range q.Jobs {
		if !slices.ContainsFunc(pending, func(j model.Job) bool { return isNamed(j, id) }) {
			return nil, input.Errorf("no job %s was pending at that time", parse.Quote(id)).In("--job").
				Fix("sacct leaves out jobs that are not yet eligible; add `scontrol show job` with workload.add")
		}
	}
	return slices.DeleteFunc(slices.Clone(pending), func(j model.Job) bool {
		named := slices.ContainsFunc(q.Jobs, func(id string) bool { return isNamed(j, id) })
		return len(q.Jobs) > 0 && !named || len(q.Users) > 0 && !slices.Contains(q.Users, j.Owner.User)
	}), nil
}

// play fills in the prospects. Each try meets the same futures as the others.
func (f *Forecast) play(
	ctx context.Context, p *forecast.Present, chosen, tries []model.Job, progress func(done, total int),
) error {
	ids := make([]string, len(chosen))
	for i := range chosen {
		ids[i] = chosen[i].ID
	}
	outcomes := make([][]forecast.Outcome, f.Futures*(1+len(tries)))
	err := Parallel(ctx, len(outcomes), progress, func(i int) (err error) {
		var notes []string
		if try := i/f.Futures - 1; try >= 0 {
			outcomes[i], _, err = p.Play(ctx, i%f.Futures, []string{tries[try].ID}, &tries[try])
		} else {
			outcomes[i], notes, err = p.Play(ctx, i, ids, nil)
		}
		if i == 0 {
			f.Notes = append(f.assumptions(p, tries), notes...)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i := range chosen {
		prospect, _ := f.prospect(p, &chosen[i], outcomes[:f.Futures], i)
		f.Jobs = append(f.Jobs, prospect)
		if p.Held[chosen[i].ID] {
			f.Jobs[i].WaitsFor = "a hold, or a job that is held, has failed or is not in the export"
		}
	}
	f.compareTries(p, tries, outcomes[f.Futures:])
	return nil
}

func (f *Forecast) assumptions(p *forecast.Present, tries []model.Job) []string {
	notes := []string{fmt.Sprintf("Run times are drawn from those of similar jobs, of the %d that had ended.", p.Ended)}
	if p.ExpectsArrivals() {
		notes = append(notes, "The jobs that arrive meanwhile are those of the recent past, again. "+
			"In the median they keep coming for about as long as that past lasted.")
	} else {
		notes = append(notes, "No further job is expected, since the export shows too little of the past; add sacct's.")
	}
	for _, j := range tries {
		o := j.Owner
		notes = append(notes, fmt.Sprintf("%s runs for all its time, as user %q in account "+
			"%q, partition %q and QOS %q.",
			j.ID, o.User, o.Account, o.Queue, o.QOS))
		if !p.Knows(o) {
			notes = append(notes, "No job on record has that account, partition or QOS; check their spelling.")
		}
	}
	return notes
}

// prospect sums up the outcomes at one position of each future's. It also returns
// the waits that it goes by: those of the futures, and then those from the record.
func (f *Forecast) prospect(
	now *forecast.Present, j *model.Job, futures [][]forecast.Outcome, position int,
) (Prospect, []model.Time) {
	p := Prospect{ID: j.ID, User: j.Owner.User, Request: j.Request.String()}
	waits, counts, firm := make([]model.Time, len(futures)), map[string]int{}, false
	for i, outcomes := range futures {
		o := outcomes[position]
		waits[i] = o.Wait
		counts[o.Obstacle]++
		if counts[o.Obstacle] >= counts[p.WaitsFor] {
			p.WaitsFor, firm = o.Obstacle, o.Firm
		}
	}
	var least model.Time
	if soonest := slices.Min(waits); firm || soonest == model.Never {
		least = soonest
	}
	share := f.Baseline.RecordShare
	for _, wait := range now.RecordedWaits(j, int(float64(len(waits))*share/(1-share))) {
		waits = append(waits, max(wait, least))
	}
	p.Wait = quantiles(waits)
	return p, waits
}

// quantiles rounds outwards to whole seconds, in which schedulers record their starts. One more draw falls below
// the kth least of n with chance k/(n+1), so that is the rank that leaves a tenth outside, however few there are.
func quantiles(spans []model.Time) Quantiles {
	spans = slices.Sorted(slices.Values(spans))
	at := func(i int, round func(float64) float64) *float64 {
		span := spans[i]
		if span >= model.Never {
			return nil
		}
		return new(round(span.Seconds()))
	}
	n := len(spans)
	tenth := max(1, (n+1)/10)
	return Quantiles{at(tenth-1, math.Floor), at(n/2, math.Round), at(n-tenth, math.Ceil)}
}

func (f *Forecast) compareTries(p *forecast.Present, tries []model.Job, outcomes [][]forecast.Outcome) {
	ends := make([][]model.Time, len(tries)) // all have the same length, and the same luck at each position
	for i := range tries {
		own, waits := f.prospect(p, &tries[i], outcomes[i*f.Futures:][:f.Futures], 0)
		for _, wait := range waits {
			ends[i] = append(ends[i], min(wait+tries[i].Duration, model.Never))
		}
		f.Tries = append(f.Tries, Try{Prospect: own, End: quantiles(ends[i])})
	}
	for i := range tries {
		first := 0
		for luck, end := range ends[i] {
			sooner := func(other []model.Time) bool { return other[luck] < end }
			if end < model.Never && !slices.ContainsFunc(ends, sooner) {
				first++
			}
		}
		f.Tries[i].EndsFirst = float64(first) / float64(len(ends[i]))
	}
}
