package result

import "github.com/rehearse/rehearse/internal/model"

// Scaling sums up why an autoscaler did what it did. Times count from the first
// submission.
type Scaling struct {
	Launches  []Launches  `json:"launches"`
	Removals  []Removals  `json:"removals"`
	Limits    []Limit     `json:"limits"`
	Remaining []Remaining `json:"remaining"`
	// Evictions is nil under an autoscaler that takes no node from a running job.
	Evictions *Evictions `json:"evictions,omitempty"`
}

// Evictions counts the times that an autoscaler stopped a job, and the work that had to be done again.
type Evictions struct {
	Count        int     `json:"count"`
	LostJobHours float64 `json:"lost_job_hours"`
	LostGPUHours float64 `json:"lost_gpu_hours"`
}

// Launches is the nodes of one type that were launched for one purpose. Demand
// and Choice are those of the first.
type Launches struct {
	Type    string   `json:"type"`
	Purpose string   `json:"purpose"`
	Nodes   int      `json:"nodes"`
	First   float64  `json:"first_s"`
	Demand  string   `json:"demand"`
	Choice  []string `json:"choice"`
}

// Removals is the nodes of one type that went for one cause. Why is the first's.
type Removals struct {
	Type  string  `json:"type"`
	Cause string  `json:"cause"`
	Nodes int     `json:"nodes"`
	First float64 `json:"first_s"`
	Last  float64 `json:"last_s"`
	Why   string  `json:"why"`
}

// Limit is one thing that kept nodes from being launched, and for how long.
type Limit struct {
	Why     string  `json:"why"`
	Work    string  `json:"work"` // the first that it held up
	First   float64 `json:"first_s"`
	Seconds float64 `json:"seconds"`
}

// Remaining is the workers of one type that one thing kept at the run's end.
type Remaining struct {
	Type   string `json:"type"`
	Nodes  int    `json:"nodes"`
	HeldBy string `json:"held_by"`
}

// ScalingAction is the kind of a ScalingEvent, as autoscaler.csv spells it.
type ScalingAction string

// The actions.
const (
	NodeLaunched  ScalingAction = "launch"
	NodeRemoved   ScalingAction = "remove"
	NodeKept      ScalingAction = "keep"    // although it is idle past its timeout
	NodeLost      ScalingAction = "lost"    // and not removed by the autoscaler
	LaunchBlocked ScalingAction = "blocked" // a limit began to bind
)

// ScalingEvent is one step of an autoscaler, in words.
type ScalingEvent struct {
	Time       model.Time // on the workload's axis
	Action     ScalingAction
	Type, Node string
	Reason     string
	Demand     string
	Choice     string // the rival types and their scores
	Limit      string // what bound in that round
}

// Faults counts what reclaimed and failed nodes cost a run.
type Faults struct {
	Reclaims int `json:"reclaims"`
	Failures int `json:"failures"`
	// Interruptions counts the times that a job lost a node.
	Interruptions int `json:"interruptions"`
	// The lost hours are those of work that had to be done again.
	LostJobHours float64 `json:"lost_job_hours"`
	LostGPUHours float64 `json:"lost_gpu_hours"`
}

// Split is node-hours or dollars by what the nodes were doing.
type Split struct {
	Total    float64 `json:"total"`
	Starting float64 `json:"starting"`
	Busy     float64 `json:"busy"`
	Idle     float64 `json:"idle"`
}

// CostByUse is dollars that add up to the bill.
type CostByUse struct {
	// Work is the part of busy nodes that jobs held, by each node's fullest resource, and PackingLoss the rest.
	Work        float64 `json:"work"`
	PackingLoss float64 `json:"packing_loss"`
	Starting    float64 `json:"starting"`
	Idle        float64 `json:"idle"`
	// LostWork is what jobs held to do work again, to restart, or before they were given up. It is not in Work.
	LostWork float64 `json:"lost_work"`
}

// TypeBill is what the nodes of one type cost.
type TypeBill struct {
	Type      string `json:"type"`
	Nodes     int    `json:"nodes"` // that it ever had
	Peak      int    `json:"peak"`
	NeverUsed int    `json:"never_used"`
	NodeHours Split  `json:"node_hours"`
	// GPUHoursOnCPUWork counts the GPUs of nodes that were busy but used none.
	GPUHoursOnCPUWork float64 `json:"gpu_hours_on_cpu_work"`

	// CostUSD and PriceUSD, which is per node-hour, are nil if the price is unknown.
	CostUSD        *Split   `json:"cost_usd"`
	PriceUSD       *float64 `json:"price_usd"`
	PriceSource    string   `json:"price_source,omitempty"`
	PriceEstimated bool     `json:"price_estimated,omitempty"`
	// PerYearUSD is its part of the result's, and is nil if the price is unknown.
	PerYearUSD *float64 `json:"cost_per_year_usd,omitempty"`
	// Owned is nil unless the nodes are bought.
	Owned *Owned `json:"owned,omitempty"`
}

// Owned is the purchase of all nodes of one type.
type Owned struct {
	PurchaseUSD float64 `json:"purchase_usd"`
	Life        float64 `json:"life_s"`
	// Busy is the share of their time in which they held any job.
	Busy float64 `json:"busy"`
	// Rent is nil unless the type also has a price.
	Rent *Rent `json:"rent,omitempty"`
}

// Rent is what nodes that are bought would cost to rent for a year.
type Rent struct {
	AlwaysUSD float64 `json:"always_usd"`
	// WhileBusyUSD is a lower bound for the same schedule, with no time for nodes to start or stand idle.
	WhileBusyUSD float64 `json:"while_busy_usd"`
	// BreakEven is the share of the time for which renting costs as much as owning. It may be above 1.
	BreakEven float64 `json:"break_even"`
}

// NodeLife is when one node was paid for.
type NodeLife struct {
	Node int // its number
	Type *model.NodeType
	// Joined and Left are Never if the node had not by the end.
	Launched, Joined, Left model.Time
	// UnusedMinimum is the time that is billed although the node did not live to use it. It falls due at the launch.
	UnusedMinimum model.Time
}
