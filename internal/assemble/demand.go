package assemble

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
)

// changeDemand copies or leaves out bursts until each owner has the work that the settings ask for.
func (in *Inputs) changeDemand(factors []float64) error {
	if factors == nil {
		return nil
	}
	expected := 0.0
	for _, factor := range factors {
		expected += factor
	}
	if expected > input.MaxJobs {
		return input.Errorf("that makes %.0f jobs, more than the limit of %d", expected, input.MaxJobs).
			In("workload.demand").Fix("lower it, or keep fewer jobs with workload.to")
	}
	span := model.Period{From: in.Jobs[0].Submit, To: in.Jobs[len(in.Jobs)-1].Submit}
	bursts := findBursts(in.Jobs, factors)
	rng := in.Seed.Stream("demand")
	if drawTimes(bursts, rng) {
		in.Draws("the jobs that are added or left out")
	}
	added := int(math.Ceil(slices.Max(factors))) - 1
	g := &growth{rng: rng, rhythm: rhythmOf(span, bursts, added), turns: map[string]int{}}
	jobs := g.apply(in.Jobs, bursts)
	if len(jobs) == 0 {
		return input.Errorf("no job is left").In("workload.demand").Fix("raise the demand")
	}
	in.Added, in.LeftOut = g.copies, len(in.Jobs)+g.copies-len(jobs)
	if in.Added > 0 {
		in.Draws("the jobs that are added or left out")
		in.Notef("Demand adds %s to the %d given. They are copies of users' bursts, %s.",
			plural.Of(in.Added, "job"), len(in.Jobs), g.rhythm.words)
	}
	if in.LeftOut > 0 {
		in.Notef("Demand leaves out %d of the %d jobs given.", in.LeftOut, len(in.Jobs))
	}
	in.notePinned(bursts)
	in.Jobs = sorted(jobs)
	return nil
}

func (in *Inputs) notePinned(bursts []*burst) {
	pinned := 0
	for _, b := range bursts {
		if b.pinned && b.factor > 1 {
			pinned += len(b.jobs)
		}
	}
	if pinned > 0 {
		in.Notef("Demand grows by less than was asked, since %d of the %d jobs are not copied: "+
			"those that were already running or are in a reservation, and any that are linked to them.",
			pinned, len(in.Jobs))
	}
}

// drawTimes decides how often each burst is played, and reports whether that took luck.
//
// A queue's waits turn on its load, which a plain draw would miss by far where a few jobs hold most of the
// work. So the draw takes every so many bursts in order of their work. Bursts of equal work are in a random
// order of their instants, lest the added ones arrive more evenly than real ones do.
func drawTimes(bursts []*burst, rng *rand.Rand) (lucky bool) {
	luck := map[model.Time]uint64{}
	for _, b := range bursts {
		luck[b.from] = rng.Uint64()
	}
	ordered := slices.Clone(bursts)
	rng.Shuffle(len(ordered), func(i, j int) { ordered[i], ordered[j] = ordered[j], ordered[i] })
	slices.SortStableFunc(ordered, func(a, b *burst) int {
		return cmp.Or(cmp.Compare(a.factor, b.factor), cmp.Compare(a.work, b.work),
			cmp.Compare(luck[a.from], luck[b.from]))
	})
	owed := rng.Float64()
	for _, b := range ordered {
		owed += b.factor
		b.times = int(owed)
		owed -= float64(b.times)
		lucky = lucky || b.factor != math.Trunc(b.factor)
	}
	return lucky
}

// growth plays bursts as often as they were drawn.
type growth struct {
	rng    *rand.Rand
	rhythm *rhythm
	// turns is each user's first move. All of a user's bursts make the same ones, which keeps a campaign together.
	turns  map[string]int
	copies int // of jobs, so far
}

func (g *growth) apply(all []model.Job, bursts []*burst) (jobs []model.Job) {
	var copies []model.Job
	dropped := make([]bool, len(all))
	for _, b := range bursts {
		for _, i := range b.jobs {
			dropped[i] = b.times == 0
		}
		for n := 1; n < b.times && !b.pinned; n++ {
			copies = g.appendCopy(copies, all, b, n)
		}
	}
	for i, j := range all {
		if !dropped[i] {
			jobs = append(jobs, j)
		}
	}
	g.copies = len(copies)
	return append(jobs, copies...)
}

// appendCopy appends the nth copy of a burst, counted from 1.
func (g *growth) appendCopy(to, all []model.Job, b *burst, n int) []model.Job {
	turn, known := g.turns[b.user]
	if !known {
		turn = g.rng.IntN(g.rhythm.moves)
		g.turns[b.user] = turn
	}
	suffix := "+" + strconv.Itoa(n)
	shift := g.rhythm.shift(b, turn+n-1)
	copier := model.NewCopier(shift, func(id string) string { return id + suffix })
	for _, i := range b.jobs {
		to = append(to, copier.Copy(all[i].Unrecorded()))
	}
	return to
}
