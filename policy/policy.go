// Package policy declares the decisions that a program can take over from Rehearse, and the views
// on which they are made: an Order of jobs, a Placement, or all of them as a Scheduler.
// Times are in seconds on the workload's own axis.
//
// One Order or Placement may serve several runs at once, so its methods should keep no state.
// Fields may be added to the views.
package policy

// Order decides which waiting job goes first.
type Order interface {
	// Rank is asked once, when a job begins to wait. The lowest rank goes first,
	// and among equals the job that has waited longest.
	Rank(Job) float64
}

// Placement decides where one bundle of a job goes.
type Placement interface {
	// Score is asked of every node that has room for the bundle. The highest
	// score wins, and among equals the lowest Index. A share of a GPU goes on
	// that node's fullest GPU with room.
	Score(bundle Resources, node Node) float64
}

// OrderFunc makes an Order of a function.
type OrderFunc func(Job) float64

// Rank calls f.
func (f OrderFunc) Rank(j Job) float64 { return f(j) }

// PlacementFunc makes a Placement of a function.
type PlacementFunc func(bundle Resources, node Node) float64

// Score calls f.
func (f PlacementFunc) Score(bundle Resources, node Node) float64 { return f(bundle, node) }

// Resources is GPUs, CPU cores and bytes of memory. A node whose file does not
// state its CPU or memory has +Inf of it.
type Resources struct {
	GPU, CPU, Memory float64
}

// Job is a job as an Order sees it.
type Job struct {
	ID, Queue, User string
	Priority        int
	Submit          float64
	// Duration is the true run time, which a real scheduler would not know. It,
	// TimeLimit and Deadline are +Inf where the job has none.
	Duration, TimeLimit, Deadline float64
	// Resources is the sum over the job's Bundles.
	Resources Resources
	Bundles   int
}

// Node is a node as a Placement sees it, before the bundle is placed.
type Node struct {
	Index          int // its position in the cluster
	Type, GPUModel string
	Capacity, Free Resources
	IdleGPUs       int // those that are wholly free
	Bundles        int // how many it holds
}
