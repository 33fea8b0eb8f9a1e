package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// View reads the present state of a run. It is the narrowest of the ports, each
// of which adds the calls of one stage to those of the one before it:
//
//	View → Clock → Gate → Pass → World
//	             → Fleet
//
// A port can be narrowed, as in pass.View(), but never widened. It is one
// pointer, so it costs nothing to hand on.
type View struct{ e *Engine }

// Clock also sets timers.
type Clock struct{ view }

// Gate is the port of the admit stage. It also admits, holds and rejects jobs.
type Gate struct{ clock }

// Pass is the port of the schedule stage. It also starts, moves and stops jobs,
// and takes the reasons why the others wait.
type Pass struct{ gate }

// Fleet is the port of the scale stage. It also launches and removes nodes.
type Fleet struct {
	_ [0]Autoscaler // keeps a Gate from being converted to a Fleet, and back
	clock
}

// World is the port of what acts on a run from outside. It also submits, fails
// and finishes jobs, closes nodes, and knows the truth.
type World struct{ pass }

// These names make the embedded ports private, so that no other package can
// build a wider port around a narrower one.
type (
	view  = View
	clock = Clock
	gate  = Gate
	pass  = Pass
)

// World returns the widest port.
func (e *Engine) World() World { return World{Pass{Gate{Clock{View{e}}}}} }

// View narrows a port.
func (v View) View() View { return v }

// Clock narrows a port.
func (c Clock) Clock() Clock { return c }

// Gate narrows a port.
func (g Gate) Gate() Gate { return g }

// Pass narrows a port.
func (p Pass) Pass() Pass { return p }

// Now returns the simulated time.
func (v View) Now() model.Time { return v.e.now }

// Began returns the run's first instant.
func (v View) Began() model.Time { return v.e.began }

// NextRound returns the first instant, from t on, of rounds that come at an
// interval from the run's first instant.
func (v View) NextRound(t, interval model.Time) model.Time {
	return v.e.began + (t - v.e.began).Ceil(interval)
}

// Err returns what ended the run early, if anything did.
func (v View) Err() error { return v.e.err }

// Inventory returns the nodes and what is free on them.
func (v View) Inventory() *cluster.Inventory { return &v.e.cluster.Inventory }

// Fits reports whether there is room for a shape now.
func (v View) Fits(s *cluster.Shape) bool { return v.e.cluster.Fits(s) }

// Autoscaled reports whether the run has an Autoscaler, for which admitted jobs are demand.
func (v View) Autoscaled() bool { return v.e.Stages.Autoscaler != nil }

// Queues has one entry for each of the cluster's pools, in the same order.
func (v View) Queues() []*Queue { return v.e.queues }

// Running lists the running jobs in no meaningful order. Starting or stopping a
// job reorders it.
func (v View) Running() []*Job { return v.e.running }

// Waiting counts the waiting jobs, admitted or not.
func (v View) Waiting() int { return v.e.waiting }

// Admitted counts the waiting jobs that compete for nodes.
func (v View) Admitted() int { return v.e.waiting - v.e.held }

// Cluster returns the nodes together with the means to plan on them.
func (p Pass) Cluster() *cluster.Cluster { return p.e.cluster }
