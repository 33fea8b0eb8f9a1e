package policy

// Version is that of the turns and replies. Within one version, fields and kinds of event may be added.
const Version = 1

// Scheduler decides which job runs, when and where. One value serves one run, so it may keep state.
// If it is an io.Closer, it is closed when the run has ended or failed, and an error from that fails the run.
// Its turns and replies are also, as JSON lines, the protocol of `rehearse run --policy-command`.
type Scheduler interface {
	// Schedule is told what has changed. An error ends the run.
	//
	// After the first turn, one comes when something has changed and a job waits, or when a Wake falls due.
	// If a reply changes anything, and a job still waits in a pool that is not blocked, another follows at once.
	Schedule(Turn) (Reply, error)
}

// Turn is what has changed since the last one. The first has only Version, Seed, Types and Now.
type Turn struct {
	Version int        `json:"version,omitempty"`
	Seed    *uint64    `json:"seed,omitempty"`
	Types   []NodeType `json:"types,omitempty"`

	Now    float64     `json:"now"`
	Events []Event     `json:"events,omitempty"` // in order
	Nodes  []NodeState `json:"nodes,omitempty"`  // those that have changed, as they are now
	// Blocked lists the pools that an earlier reply of this instant has blocked.
	Blocked []int `json:"blocked,omitempty"`
}

// Amounts is GPUs, CPU cores, bytes of memory and other resources.
// A node whose file does not state its CPU or memory has more than any job asks for.
type Amounts struct {
	GPU    float64            `json:"gpu"`
	CPU    float64            `json:"cpu"`
	Memory float64            `json:"memory"`
	Named  map[string]float64 `json:"named,omitempty"`
}

// NodeType is a kind of node. Others refer to it by its position in Turn.Types.
type NodeType struct {
	Name     string            `json:"name"`
	GPUModel string            `json:"gpu_model,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Amounts
}

// NodeState is what is free on a node.
type NodeState struct {
	Node int `json:"node"`
	Type int `json:"type"`
	// Open is set if it takes new work.
	Open bool `json:"open"`
	Amounts
	// Shares has what is free of each GPU that is partly taken. GPU includes those.
	Shares []float64 `json:"shares,omitempty"`
}

// EventKind says what happened to a job.
type EventKind string

// The events.
const (
	Waiting   EventKind = "waiting"   // it has arrived, or was stopped and waits again
	Started   EventKind = "started"   // also after a move
	Ended     EventKind = "ended"     // it ran to its end
	Withdrawn EventKind = "withdrawn" // it was cancelled or given up, or was evicted and may wait again
)

// Event is one thing that happened to a job.
type Event struct {
	Kind EventKind `json:"event"`
	Job  int       `json:"job"` // its number in the run
	// At is when it happened. That is before Turn.Now if no turn was due then, or it follows from the last reply.
	At float64 `json:"at"`
	// Nodes is where it has Started, with an entry for each bundle.
	Nodes []int `json:"nodes,omitempty"`
	// Request is there if the job is Waiting, or has Started without ever having waited.
	*Request
}

// Request is what a job asks for. Jobs may share its slices, which must not be changed.
type Request struct {
	ID       string `json:"id"`
	Queue    string `json:"queue,omitempty"`
	User     string `json:"user,omitempty"`
	Account  string `json:"account,omitempty"`
	Priority int    `json:"priority,omitempty"`
	// Pool numbers the queues that have nodes of their own. All others are pool 0.
	Pool int `json:"pool"`
	// Submit is when the job could first run, dependencies aside.
	Submit float64 `json:"submit"`
	// TimeLimit and Deadline are 0 if it has none.
	TimeLimit float64 `json:"time_limit,omitempty"`
	Deadline  float64 `json:"deadline,omitempty"`
	// Remaining is its true run time from here. It is nil without Reply.RunTimes, or if the job never ends.
	Remaining *float64 `json:"remaining,omitempty"`
	// Bundles start together. Strategy is empty, SPREAD, STRICT_PACK or STRICT_SPREAD.
	Bundles  []Bundles `json:"bundles"`
	Strategy string    `json:"strategy,omitempty"`
	// Exclusive is set if it takes only idle nodes, and closes them.
	Exclusive bool `json:"exclusive,omitempty"`
}

// Bundles is Count equal sets of resources, none of which can span nodes. Less than one GPU is a share of one.
type Bundles struct {
	Count int `json:"count"`
	Amounts
	// Types lists the node types that it may use, unless it may use all.
	Types []int `json:"types,omitempty"`
}

// Reply is a scheduler's answer to a Turn. The zero value does nothing.
type Reply struct {
	// Decisions are carried out in order. One that is impossible ends the run as bad input.
	Decisions []Decision `json:"decisions,omitempty"`
	// Wake, if not 0, asks for a turn at a later time.
	Wake float64 `json:"wake,omitempty"`
	// RunTimes asks for Request.Remaining from now on. Results then say that the policy knew it.
	RunTimes bool `json:"run_times,omitempty"`
	// InOrder says that jobs are taken strictly by Request.Submit, and then as they began to wait, from now on.
	// No turn then comes while every pool is still blocked by a job that has no room, except for a Wake.
	InOrder bool `json:"in_order,omitempty"`
}

// Action is what to do with a job.
type Action string

// The actions. A job that is preempted or moved keeps its progress, and pays the setting preemption.cost.
const (
	Start   Action = "start"
	Preempt Action = "preempt"
	Move    Action = "move"
	Reject  Action = "reject"
)

// Decision is one Action on one job.
type Decision struct {
	Do  Action `json:"do"`
	Job int    `json:"job"`
	// Nodes has an entry for each bundle of a Start or a Move. A share goes on the fullest GPU with room.
	// A Start may leave them to the run's placement, and then does nothing if there is no room.
	Nodes []int `json:"nodes,omitempty"`
	// Blocks makes a Start that finds no room hold up its pool: later ones there do nothing
	// at this instant, unless some other Action comes first.
	Blocks bool `json:"blocks,omitempty"`
	// Reason is for a Reject.
	Reason string `json:"reason,omitempty"`
}
