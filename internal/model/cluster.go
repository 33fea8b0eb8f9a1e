package model

import "slices"

// NodeType is a group of identical nodes.
type NodeType struct {
	Name string
	// Resources is one node's capacity. GPU is a whole number; CPU and Memory
	// may be Unlimited.
	Resources Resources
	// Overhead is what DaemonSets take, which Resources leaves out.
	Overhead Resources `json:"-"`
	GPUModel string    // or several, joined by "|", whose GPUs are counted together
	Labels   map[string]string
	// Queues lists the queues whose jobs may run here. Empty means all.
	Queues []string
	// Count is how many nodes there are at the start.
	Count int
	// Members names the nodes of an imported group. Count may be changed
	// afterwards: the last members go first and new nodes get made-up names.
	Members []Member
	Price   *Price // nil if unknown
	// Owned is nil unless the nodes are bought. Price is then derived from it.
	Owned *Ownership `json:",omitzero"`

	// Min and Max bound an autoscaler. With Max 0 it leaves the type alone.
	Min, Max int
	// StartupDelay and IdleTimeout, if set, override the autoscaler's own.
	StartupDelay, IdleTimeout *Time
	// Head marks the type of a Ray head. Its first node is the head, which is
	// never removed and is counted in Count but not in Min or Max.
	Head bool
	Spot bool
	// Weight orders nodes under Slurm's rules, lowest first.
	Weight int
	// Declared, if set, is what Ray's autoscalers are told that a node has, where
	// that differs from the Resources that it turns out to have.
	Declared *Resources
	// LaunchPriority decides between types that Ray's autoscaler v2 scores alike. The higher wins.
	LaunchPriority int `json:",omitzero"`
	// Capacity is all that a node of a NodePool has, which is what the pool's limits count. It is nil if unknown.
	Capacity *Resources `json:",omitzero"`
	// Speed is how fast jobs run here, where 1 takes their Duration. 0 means 1.
	Speed float64
	// SoldOut lists when no node of this type can be launched, counted from the first submission.
	SoldOut []Period
}

// InStockAt returns when a node of the type can next be launched, which may be now or Never.
// began is the first submission. Periods that touch or overlap count as one.
func (t *NodeType) InStockAt(now, began Time) Time {
	at := now - began
	for {
		i := slices.IndexFunc(t.SoldOut, func(p Period) bool { return p.From <= at && at < p.To })
		if i < 0 {
			return min(began+at, Never)
		}
		at = t.SoldOut[i].To
	}
}

// Period is a stretch of time. It includes From but not To, which may be Never.
type Period struct{ From, To Time }

// Member is one named node of a NodeType.
type Member struct {
	Name string
	// Rank orders nodes across types, lowest first, wherever a rule takes the
	// first node or breaks a tie. It is usually the position in the file.
	Rank int
	// Labels holds those that tell the node from all others, and so are no part of its type.
	Labels map[string]string `json:",omitzero"`
	// Stay is when it was there, if its file follows nodes as they come and go. The Resizes say the same.
	Stay Period `json:"-"`
	// Created is when the node was made, or 0 if its file does not say.
	Created Time `json:"-"`
}

// WasThere reports whether, as far as its file says, the node was there at an instant.
func (m *Member) WasThere(at Time) bool {
	if m.Stay == (Period{}) {
		return m.Created <= at
	}
	return m.Stay.From <= at && at < m.Stay.To
}

// Resize sets the number of nodes of a type from an instant on. Nodes that
// leave take no new jobs and go when their running ones have ended.
type Resize struct {
	At    Time
	Type  string
	Count int
}

// Outage keeps new jobs off some nodes for a time. Times count from the Unix
// epoch, and To may be Never.
type Outage struct {
	From, To Time
	Nodes    []string // nil means all
	// Reservation names the jobs, by Owner.Reservation, for which the nodes are
	// kept. A scheduler knows of a reservation beforehand, but not of an outage,
	// which has no name.
	Reservation string
	// Emptied is set if From is when the nodes' last job had left, so that they may have been closed earlier.
	Emptied bool `json:",omitzero"`
	// Flexible lets the reservation's jobs also run on other nodes, and before it begins.
	Flexible bool `json:",omitzero"`
	// Undated is set if its times are on the axis of a workload that has no dates.
	Undated bool `json:",omitzero"`
}

// Cluster is the nodes of one file.
type Cluster struct {
	Types   []NodeType
	Resizes []Resize // in time order
	Outages []Outage `json:"Closures"` // the name in fingerprints
	// Dated is set if the times in Resizes count from the Unix epoch.
	Dated bool
}

// Size returns the number of nodes and GPUs at the start.
func (c *Cluster) Size() (nodes int, gpus Amount) {
	for i := range c.Types {
		t := &c.Types[i]
		nodes += t.Count
		gpus += t.Resources.GPU * Amount(t.Count)
	}
	return nodes, gpus
}
