package backendline

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/backend"
	"github.com/rehearse/rehearse/internal/base/input"
)

type dialogue struct {
	*backend.Backend
	logger *slog.Logger
}

// An operation reads its arguments and returns the action, which is run only if
// they were all sound.
type (
	operation func(*dialogue, *request) action
	action    func() (result any, err error)
)

var operations = map[string]operation{
	"new":        (*dialogue).construct,
	"new_trial":  (*dialogue).insert,
	"restore":    func(s *dialogue, r *request) action { return s.restore(r.snapshot("snapshot")) },
	"from_state": func(s *dialogue, _ *request) action { return s.restore(s.State()) },
	"run_trial": func(s *dialogue, r *request) action {
		index, runtime := required[int](r, "index"), required[float64](r, "runtime")
		return func() (any, error) { return nil, s.Run(index, runtime) }
	},
	"stop_trial": (*dialogue).stop,
	"lookup":     byIndex(func(_ *dialogue, t backend.Trial) any { return t.Status }),
	"get":        byIndex(func(_ *dialogue, t backend.Trial) any { return row(t) }),
	"update":     command((*dialogue).Update),
	"reset":      command((*dialogue).Reset),
	"advance":    (*dialogue).advance,
	"time":       query((*dialogue).Now),
	"status":     query((*dialogue).Status),
	"counts":     query((*dialogue).Counts),
	"snapshot":   query((*dialogue).State),
	"state":      query((*dialogue).view),
	"all_trials": query((*dialogue).rows),
	"set_failure_rate": func(s *dialogue, r *request) action {
		o := s.Options()
		o.FailureRate = required[float64](r, "rate")
		return func() (any, error) { return nil, s.SetOptions(o) }
	},
	"set_options": (*dialogue).configure,
}

func (s *dialogue) answer(line []byte) (any, error) {
	r, err := parseRequest(line)
	if err != nil {
		return nil, err
	}
	name := required[string](r, "op")
	op, known := operations[name]
	if r.err != nil {
		return nil, r.err
	} else if !known {
		return nil, input.Unknown("op", name, slices.Sorted(maps.Keys(operations)))
	}
	act := op(s, r)
	if err := r.check(); err != nil {
		return nil, err
	}
	return act()
}

// query makes an operation with no arguments that cannot fail.
func query[T any](get func(*dialogue) T) operation {
	return func(s *dialogue, _ *request) action { return func() (any, error) { return get(s), nil } }
}

// command is query for an operation whose result is null.
func command(do func(*dialogue)) operation {
	return query(func(s *dialogue) any {
		do(s)
		return nil
	})
}

// byIndex makes an operation on one trial, whose result is null if there is none.
func byIndex(do func(*dialogue, backend.Trial) any) operation {
	return func(s *dialogue, r *request) action {
		t, found := s.Get(required[int](r, "index"))
		return func() (any, error) {
			if !found {
				return nil, nil
			}
			return do(s, t), nil
		}
	}
}

// errZero keeps a 0 that was written from being taken as Go's "use the default".
var errZero = errors.New("max_concurrency and time_scaling must be above 0")

func (s *dialogue) construct(r *request) action {
	state := backend.State{Version: backend.StateVersion, Options: backend.Options{MaxConcurrency: 1, TimeScaling: 1}}
	r.optional("options", &state.Options)
	statuses := []backend.Status{backend.Staged, backend.Running, backend.Completed, backend.Failed}
	for i, list := range []string{"queued", "running", "completed", "failed"} {
		var rows []row
		r.optional(list, &rows)
		for _, t := range rows {
			state.Trials = append(state.Trials, t.as(statuses[i]))
		}
	}
	return s.restore(state)
}

func (s *dialogue) restore(state backend.State) action {
	return func() (any, error) {
		state.Options.Logger = s.logger
		b, err := backend.Restore(state)
		switch {
		case err != nil:
			return nil, err
		case state.Options.MaxConcurrency == 0 || state.Options.TimeScaling == 0:
			return nil, errZero
		}
		s.Backend = b
		return nil, nil
	}
}

func (s *dialogue) configure(r *request) action {
	o := s.Options()
	o.InternalClock, o.Seed = nil, 0
	given := r.optional("options", &o)
	return func() (any, error) {
		switch {
		case !given:
			return nil, errors.New("options is missing")
		case o.InternalClock != nil || o.Seed != 0:
			return nil, errors.New("internal_clock and seed can be given only to new")
		case o.MaxConcurrency == 0 || o.TimeScaling == 0:
			return nil, errZero
		}
		return nil, s.SetOptions(o)
	}
}

func (s *dialogue) insert(r *request) action {
	t := required[row](r, "trial").as(required[backend.Status](r, "status"))
	r.optional("fails_after", &t.FailsAfter)
	return func() (any, error) { return nil, s.Insert(t) }
}

func (s *dialogue) advance(r *request) action {
	var seconds float64
	given := r.optional("seconds", &seconds)
	return func() (any, error) {
		if given {
			err := s.AdvanceBy(seconds)
			return s.Now(), err
		}
		moved, err := s.Advance()
		if !moved {
			return nil, err
		}
		return s.Now(), nil
	}
}

// notStopped is the result of stop_trial that does nothing. It stands beside the null that Ax gives.
type notStopped string

func (s *dialogue) stop(r *request) action {
	index := required[int](r, "index")
	return func() (any, error) {
		t, found := s.Get(index)
		switch {
		case !found:
			return notStopped(fmt.Sprintf("nothing was stopped: there is no trial %d", index)), nil
		case !s.Stop(index):
			return notStopped(fmt.Sprintf("trial %d was not stopped: it is %s, and only a running one can be",
				index, t.Status)), nil
		}
		return nil, nil
	}
}

func (s *dialogue) rows() []row {
	rows := []row{}
	for _, t := range s.Trials() {
		rows = append(rows, row(t))
	}
	return rows
}

// view is the backend as Ax's records have it.
type view struct {
	Time          float64   `json:"time"`
	FailureRate   float64   `json:"failure_rate"`
	Queued        []row     `json:"queued"`
	Running       []row     `json:"running"`
	Failed        []row     `json:"failed"`
	Completed     []row     `json:"completed"`
	TimeRemaining []float64 `json:"time_remaining"`
}

func (s *dialogue) view() view {
	v := view{Time: s.Now(), FailureRate: s.Options().FailureRate, TimeRemaining: s.Status().TimeRemaining}
	rows, n := s.rows(), s.Counts()
	v.Queued, rows = rows[:n.Queued], rows[n.Queued:]
	v.Running, rows = rows[:n.Running], rows[n.Running:]
	v.Completed, v.Failed = rows[:n.Completed], rows[n.Completed:]
	return v
}
