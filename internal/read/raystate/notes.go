package raystate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

var allKinds = []kind{tasks, actors, groups, nodes}

func (k kind) String() string { return strings.ReplaceAll(string(k), "_", " ") }

// endListing follows the rows of a `ray list`, which does not say if it was cut. A round number gives that away.
func (e *Exports) endListing() {
	const defaultLimit = 100
	for _, of := range allKinds {
		if rows := e.listed[of]; rows > 0 && rows%defaultLimit == 0 {
			e.jobs.Note("The list of %v has exactly %d rows, so it was probably cut: `ray list` silently stops at "+
				"--limit, which is 100 by default and 10000 at most, and sorts by id, not time. "+
				"The load here is then too low. `rehearse record ray` gets more.", of, rows)
		}
	}
	clear(e.listed)
}

// noteWhatIsMissing says what Ray had forgotten or cut, and when nobody watched.
func (e *Exports) noteWhatIsMissing() {
	found := map[kind]int{tasks: len(e.attempts), actors: len(e.actors), groups: len(e.groups), nodes: len(e.nodes)}
	for _, of := range allKinds {
		e.jobs.NoteCount("Ray had forgotten, or cut from its reply, %d of its %d %v, which are missing here.",
			e.totals[of]-found[of], e.totals[of], of)
	}
	if len(e.attempts) > 0 && e.totals[tasks] == 0 {
		e.jobs.Note("This export does not say how many tasks it lacks. Ray keeps 100,000 by default, " +
			"forgets the oldest finished ones first, and drops events under load.")
	}
	if len(e.gaps) == 0 {
		return
	}
	var total model.Time
	for _, gap := range e.gaps {
		total = min(total+gap.To-gap.From, model.MaxTime)
	}
	longest := slices.MaxFunc(e.gaps, func(a, b model.Period) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
	e.jobs.Note("The history has gaps (%d), in which it did not watch for %v in all, the longest from %s. "+
		"Actors and placement groups that ended in one end late here.",
		len(e.gaps), total, time.UnixMicro(int64(longest.From)).UTC().Format(time.RFC3339))
}

// noteWork says what was assumed of the work that became jobs.
func (e *Exports) noteWork(all []*work) {
	if len(all) == 0 {
		return
	}
	if e.until == 0 {
		e.jobs.Note("A list of actors has no times, so the living ones all arrive at once and never end. " +
			"Add the list of tasks, which has their starts.")
		return
	}
	count := func(test func(*work) bool) (n int) {
		for _, w := range all {
			if test(w) {
				n++
			}
		}
		return n
	}
	e.jobs.Note("Ray does not export what a task depends on. Each arrives when its arguments really were ready, " +
		"so a what-if does not move later stages, and understates how much the end would change.")
	e.jobs.NoteCount("Actors and placement groups whose end is not recorded (%d) end with their last task, "+
		"so the time for which they sat idle after it is missing. `rehearse record ray` sees their ends.",
		count(func(w *work) bool { return w.guessed }))
	e.jobs.NoteCount("Actors whose creation is missing (%d) are taken to have run from the start.",
		count(func(w *work) bool { return w.carried }))
	e.jobs.NoteCount("Work that Ray forgot before it was seen to end (%d) ends when that was noticed.",
		count(func(w *work) bool { return w.vanished > 0 && w.end == w.vanished }))
	e.jobs.NoteCount("Work that was still running (%d) ends with the record.",
		count(func(w *work) bool { return w.start > 0 && w.end == 0 }))
	e.jobs.NoteCount("Tasks that were retried (%d) run once, as long as their last try; policy recorded plays all.",
		count(func(w *work) bool { return len(w.earlier) > 0 }))
}

// checkZone catches dates that are read in the wrong zone. A placement group's time is a number even in the output
// of `ray list`, and its first task usually follows within seconds.
func (e *Exports) checkZone() error {
	if !e.localDates {
		return nil
	}
	lag := model.Never
	for _, a := range e.attempts {
		if g := e.groups[a.group]; g != nil && g.asked > 0 && a.created > 0 {
			lag = min(lag, a.created-g.asked)
		}
	}
	const step = 15 * model.Minute // of all zones
	isOffset := lag >= 2*step && lag < model.Day && lag%step < model.Minute
	if lag < -step || isOffset {
		return input.Errorf("the dates of tasks are %v away from the times of their placement groups",
			max(lag, -lag)).Fix("set workload.time_zone to the zone in which `ray list` ran")
	}
	e.jobs.Note("`ray list` prints dates with no zone. They are read as %v; set workload.time_zone if it ran "+
		"in another.", cmp.Or(e.opts.TimeZone, time.UTC))
	return nil
}
