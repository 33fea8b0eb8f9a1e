package result

import (
	"iter"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Detail is a run job by job and over time.
type Detail struct {
	// Records is in the order of the run's jobs, and Spec gives the job of each.
	Records []Record
	Spec    func(index int) *model.Job
	Began   model.Time
	// Dated is set if times count from the Unix epoch.
	Dated bool
	// TimeZone is workload.time_zone, which may be empty.
	TimeZone string
	// ExperimentBegan is set if the result has an Experiment, whose times count from it.
	ExperimentBegan model.Time
	// History is nil unless the run was asked to keep it.
	History *History
	// Lives has an entry for each time that a node was paid for. It gives
	// the nodes and the cost of each type over time.
	Lives []NodeLife
	// Types is the types of node on offer, launched or not.
	Types []model.NodeType
	// ScalingLog is in time order. It is nil without an autoscaler.
	ScalingLog iter.Seq[ScalingEvent]
}

// State is the final state of a job, or of one of its attempts.
type State uint8

// The final states. The last three end an attempt, but not its job.
const (
	Pending State = iota // it never became eligible
	Running              // still, when the run ended
	Completed
	Unschedulable
	Rejected
	Cancelled // by its owner, while it waited
	Preempted
	Failed // it lost a node
	Moved  // or resized
)

var stateNames = [...]string{
	Pending: "pending", Running: "running", Completed: "completed", Unschedulable: "unschedulable",
	Rejected: "rejected", Cancelled: "cancelled", Preempted: "preempted", Failed: "failed", Moved: "moved",
}

func (s State) String() string { return stateNames[s] }

// Record is what happened to one job.
type Record struct {
	Start, End         model.Time // first start and completion; Never if there was none
	Wait               model.Time
	Preemptions, Moves int32
	State              State
	Outside            bool // the window that is measured

	Group int32 // the node group of the first node on which it last ran
	// Ran and GPUSeconds sum its attempts, at their real speeds and sizes.
	Ran        model.Time
	GPUSeconds float64
}

// HasWait reports whether the job has a part in the figures for waits.
func (r *Record) HasWait(spec *model.Job) bool {
	return (r.State == Completed || r.State == Running) && !spec.Carried() && !r.Outside
}

// History is a run over time. If only the series was asked for, the rest is empty.
type History struct {
	Series Series
	// Attempts is in the order in which they ended.
	Attempts []Attempt
	// Held is the holdings of all attempts, one attempt after another.
	Held []Holding
	// Nodes has every node that the run ever had, by node number.
	Nodes []Node
}

// Node is a node's name, and the number of its node group.
type Node struct {
	Name  string
	Group int
}

// Attempt is one uninterrupted stretch that a job ran on one set of nodes.
type Attempt struct {
	Job         int32 // in Detail.Records
	From, To    model.Time
	Ending      State
	First, Last int32 // the bounds of its part of History.Held
}

// Holding is what an attempt held on one node.
type Holding struct {
	Node int32
	// Share is the part of the node's GPUs that it held, or of its CPU if it has
	// no GPUs.
	Share float32
}

// Holdings returns where an attempt ran, each node once.
func (h *History) Holdings(a *Attempt) []Holding { return h.Held[a.First:a.Last] }

// Names joins the names of the nodes with semicolons.
func (h *History) Names(held []Holding) string {
	if len(held) == 1 {
		return h.Nodes[held[0].Node].Name
	}
	parts := make([]string, len(held))
	for i, on := range held {
		parts[i] = h.Nodes[on.Node].Name
	}
	return strings.Join(parts, ";")
}
