package tune

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/input"
)

// Stopper is an early-stopping rule, shared by all the trials of a search.
type Stopper interface {
	// Watch begins following one run of one trial.
	Watch() Watch
}

// Watch follows the objective as one trial reports it.
type Watch interface {
	// Report takes the next value, which may be NaN, and says whether to stop.
	Report(score float64) (stop bool)
	// Succeed is called if the trial runs to its end.
	Succeed()
}

// Stoppers lists the names of the early-stopping rules.
func Stoppers() []string { return []string{"asha", "medianstop"} }

// NewStopper returns the named rule, or nil if the name is empty.
func NewStopper(a Algorithm, d Direction) (Stopper, error) {
	set := &settings{Algorithm: a}
	var s Stopper
	switch a.Name {
	case "":
	case "medianstop":
		s = &medianStop{
			direction: d,
			required:  set.integer("min_trials_required", 3, 1, math.MaxInt32),
			step:      set.integer("start_step", 4, 1, math.MaxInt32),
		}
	case "asha":
		s = &asha{
			direction: d,
			grace:     set.integer("grace_period", 1, 1, math.MaxInt32),
			factor:    set.integer("reduction_factor", 4, 2, 1000),
			last:      set.integer("max_t", math.MaxInt32, 1, math.MaxInt32),
		}
	default:
		return nil, input.Unknown("early-stopping rule", a.Name, Stoppers()).In("earlyStopping")
	}
	return s, set.finish()
}

// medianStop is Katib's rule. Despite the name, the bar is the mean, over the
// trials that have succeeded, of their first few reports. It is fixed when a
// trial is handed out and applied once, to the best of as many reports.
type medianStop struct {
	direction      Direction
	required, step int
	sum            float64 // of the trials' mean losses
	trials         int
}

type medianWatch struct {
	rule            *medianStop
	armed           bool
	bar, best, sum  float64
	reports, finite int
}

func (m *medianStop) Watch() Watch {
	return &medianWatch{rule: m, armed: m.trials >= m.required, bar: m.sum / float64(m.trials), best: math.Inf(1)}
}

func (w *medianWatch) Report(score float64) bool {
	w.reports++
	if w.reports > w.rule.step {
		return false
	}
	if loss := w.rule.direction.Loss(score); !math.IsInf(loss, 1) {
		w.best = min(w.best, loss)
		w.sum += loss
		w.finite++
	}
	return w.armed && w.reports == w.rule.step && w.best > w.bar
}

func (w *medianWatch) Succeed() {
	if w.finite > 0 {
		w.rule.sum += w.sum / float64(w.finite)
		w.rule.trials++
	}
}

// asha is asynchronous successive halving as Ray Tune runs it. Rungs stand at
// grace × factor^k reports. A trial stops at a rung unless it is within the best
// 1/factor of those that got there before it. Unlike in Ray, no score also stops it.
type asha struct {
	direction           Direction
	grace, factor, last int
	rungs               [][]float64 // the losses seen at each, sorted
}

type ashaWatch struct {
	rule                *asha
	reports, rung, next int
}

func (a *asha) Watch() Watch { return &ashaWatch{rule: a, next: a.grace} }

func (w *ashaWatch) Report(score float64) bool {
	a := w.rule
	w.reports++
	if w.reports != w.next || w.reports >= a.last {
		return false
	}
	rung := dense.At(&a.rungs, w.rung)
	w.rung++
	w.next *= a.factor
	loss := a.direction.Loss(score)
	if math.IsInf(loss, 1) {
		return true
	}
	stop := len(*rung) > 0 && loss > quantile(*rung, 1/float64(a.factor))
	i, _ := slices.BinarySearch(*rung, loss)
	*rung = slices.Insert(*rung, i, loss)
	return stop
}

func (w *ashaWatch) Succeed() {}

// quantile interpolates between neighbours, as NumPy does.
func quantile(sorted []float64, q float64) float64 {
	whole, fraction := math.Modf(q * float64(len(sorted)-1))
	low := sorted[int(whole)]
	if fraction == 0 {
		return low
	}
	return low + fraction*(sorted[int(whole)+1]-low)
}
