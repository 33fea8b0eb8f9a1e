package katib

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"

	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/store"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// The labels that Katib's own PBT service sets.
const (
	generationLabel = "pbt.suggestion.katib.kubeflow.org/generation"
	parentLabel     = "pbt.suggestion.katib.kubeflow.org/parent"
)

// experiment keeps a search in step with what the controller says. Requests
// carry no labels, so lineage lives in the journal and trials are known by name.
type experiment struct {
	header journal.Header
	store  *store.Store
	search *tune.Search
	log    *slog.Logger

	trials []trial // by ID
	byName map[string]tune.ID
	// byPosition makes replies repeatable: the controller asks for places in
	// its list of assignments, and asks again whenever it drops a reply.
	byPosition map[int]tune.ID
}

type trial struct {
	name     string
	position int
	listed   bool // in the request at hand
	pruned   bool
}

// stored returns how many assignments the controller says that it holds, and
// whether it says so at all.
func stored(req *request) (n int, known bool) {
	n = int(req.GetTotalRequestNumber()) - int(req.GetCurrentRequestNumber())
	return max(n, 0), n >= 0
}

// apply is the only way in which the state changes, live or from the journal.
func (e *experiment) apply(entry journal.Entry) {
	switch {
	case entry.Added != nil:
		id := e.search.Add(entry.Added.Proposal)
		e.trials = append(e.trials, trial{name: entry.Added.Name, position: entry.Added.Position})
		e.byName[entry.Added.Name], e.byPosition[entry.Added.Position] = id, id
	case entry.Ended != nil:
		e.search.Tell(entry.Ended.ID, entry.Ended.Outcome())
	default:
		e.search.LoseCheckpoint(*entry.LostCheckpoint)
	}
}

func (e *experiment) record(entry journal.Entry) {
	e.store.Append(entry)
	e.apply(entry)
}

func (e *experiment) add(name string, p tune.Proposal, position int) {
	added := &journal.Added{Name: name, Values: e.search.Space.Format(p.Point), Proposal: p, Position: position}
	e.record(journal.Entry{Added: added})
}

func (e *experiment) end(id tune.ID, state tune.State, score float64) {
	// As in a local run, a trial that was stopped may have been cut off while saving.
	saved := state == tune.Succeeded && e.hasDirs() && e.store.HasFiles(e.name(id))
	e.record(journal.Entry{Ended: &journal.Ended{ID: id, State: state, Score: journal.Score(score), Checkpoint: saved}})
}

func (e *experiment) name(id tune.ID) string { return e.trials[id].name }

// hasDirs reports whether trials get directories.
func (e *experiment) hasDirs() bool {
	return e.search.Inherits() || e.header.Search.Algorithm.Settings[tune.SettingTrialDir] != ""
}

// suggest returns once the reply's directories and entries are on disk.
func (e *experiment) suggest(req *request) (*api.GetSuggestionsReply, error) {
	first, known := stored(req)
	if !known {
		first = len(e.byPosition)
	}
	count := int(req.GetCurrentRequestNumber())
	running, err := e.takeResults(req.trials)
	if err != nil {
		return nil, err
	}
	if parallel := int(req.GetExperiment().GetSpec().GetParallelTrialCount()); parallel > 0 {
		e.abandonMissing(first, parallel-running-count)
	}
	reply := &api.GetSuggestionsReply{}
	for position := first; position < first+count; position++ {
		id, err := e.assign(position, first)
		if err != nil {
			// Keep what was done, so that a retry has less to do.
			return nil, errors.Join(err, e.store.Commit())
		}
		reply.ParameterAssignments = append(reply.ParameterAssignments, e.assignment(id))
	}
	return reply, e.store.Commit()
}

// takeResults tells the search of new results, by ID since the request's order
// means nothing. It returns how many of our trials the request shows as running.
func (e *experiment) takeResults(trials []wireTrial) (running int, err error) {
	for i := range e.trials {
		e.trials[i].listed = false
	}
	news := map[tune.ID]*api.Trial{}
	for _, wire := range trials {
		id, ours := e.byName[string(wire.name)]
		if !ours || e.trials[id].listed {
			continue
		}
		e.trials[id].listed = true
		if e.search.Trial(id).Finished() {
			continue
		}
		t, err := wire.decode()
		switch {
		case err != nil:
			return 0, err
		case stateOf(t) == tune.Running:
			running++
		default:
			news[id] = t
		}
	}
	for _, id := range slices.Sorted(maps.Keys(news)) {
		e.end(id, stateOf(news[id]), scoreOf(news[id], e.header.Metric))
	}
	return running, nil
}

// abandonMissing gives up on trials that will never be listed, such as those
// that ended with no metrics. Trials are created in order, so one that is missing
// although a later one is listed has ended. It may still be about to report, but
// then it holds a slot, and the controller has only so many unaccounted for.
func (e *experiment) abandonMissing(held, freeSlots int) {
	passed := false
	for id := tune.ID(len(e.trials) - 1); id >= 0; id-- {
		t := &e.trials[id]
		passed = passed || t.listed
		if t.listed || t.position >= held || e.search.Trial(id).State != tune.Running {
			continue
		}
		freeSlots--
		if passed && freeSlots < 0 {
			e.log.Warn("the controller does not list this trial, so it counts as failed; "+
				"it may have reported no metrics", "trial", t.name)
			e.end(id, tune.Abandoned, math.NaN())
		}
	}
}

// assign returns the trial for a position, making one if need be.
func (e *experiment) assign(position, held int) (tune.ID, error) {
	if id, ok := e.byPosition[position]; ok && !e.shifted(id, held) {
		if e.search.Trial(id).Ran() && !e.trials[id].listed {
			e.log.Warn("repeating a trial that has already run; "+
				"if the experiment was created again, remove its old directory first", "trial", e.name(id))
		}
		// An existing directory is left alone: the trial may be running in it.
		if _, err := e.store.Root().Lstat(e.name(id)); err == nil || !e.hasDirs() || e.trials[id].pruned {
			return id, nil
		}
		return id, e.store.Refill(e.search, id, e.name, e.name(id))
	}
	id := tune.ID(len(e.trials))
	name := fmt.Sprint(e.header.Prefix, id)
	if int(id) == e.search.Size() {
		e.log.Warn("the grid is used up and starts again; set maxTrialCount", "points", id)
	}
	if !e.hasDirs() {
		e.add(name, e.search.Ask(), position)
		return id, nil
	}
	p, err := e.store.Breed(e.search, e.name, name)
	if err == nil {
		e.add(name, p, position)
	}
	return id, err
}

// shifted reports whether a trial has moved up the controller's list, because an
// earlier one was deleted. Repeating its name would give the controller a trial
// that it already has, and it would wait for the new one for ever.
func (e *experiment) shifted(id tune.ID, held int) bool {
	if !e.trials[id].listed {
		return false
	}
	for position, other := range e.byPosition {
		if position < held && !e.trials[other].listed {
			return true
		}
	}
	return false
}

func (e *experiment) assignment(id tune.ID) *api.GetSuggestionsReply_ParameterAssignments {
	t := e.search.Trial(id)
	a := &api.GetSuggestionsReply_ParameterAssignments{TrialName: e.name(id)}
	for i, value := range e.search.Space.Format(t.Point) {
		a.Assignments = append(a.Assignments, &api.ParameterAssignment{Name: e.search.Space[i].Name, Value: value})
	}
	if e.search.Inherits() {
		a.Labels = map[string]string{generationLabel: strconv.Itoa(t.Generation)}
		if t.Parent != tune.None {
			a.Labels[parentLabel] = e.name(t.Parent)
		}
	}
	return a
}

// prune runs after the journal is committed, so a restart cannot need what it removes.
func (e *experiment) prune() {
	if !e.hasDirs() {
		return
	}
	for id, needed := range e.search.Needed() {
		if t := &e.trials[id]; !needed && !t.pruned {
			t.pruned = true
			if err := e.store.Remove(t.name); err != nil {
				e.log.Warn("cannot prune a checkpoint", "trial", t.name, "error", err.Error())
			}
		}
	}
}
