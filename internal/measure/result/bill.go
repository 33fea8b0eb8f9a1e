package result

import "github.com/rehearse/rehearse/internal/model"

// Split is node-hours or dollars by what the nodes were doing.
type Split struct {
	Total    float64 `json:"total"`
	Starting float64 `json:"starting"`
	Busy     float64 `json:"busy"`
	Idle     float64 `json:"idle"`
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
}

// NodeLife is when one node was paid for.
type NodeLife struct {
	Type *model.NodeType
	// Joined and Left are Never if the node had not by the end.
	Launched, Joined, Left model.Time
}
