package model

// Cause is why a job is waiting.
type Cause uint8

// The causes. Full to Stranded say that the job fits nowhere now, and why.
const (
	NextRound     Cause = iota // the scheduler has not looked at the job yet
	Full                       // too little is free in total
	Fragmented                 // enough is free, but not in pieces that the job can use
	WrongModel                 // it would fit on nodes whose GPU model or labels it refuses
	NodesDown                  // enough is free only if nodes that are out of use are counted
	Stranded                   // its GPUs are free, but not the CPU or memory beside them
	Behind                     // another job goes first
	Reserved                   // what it needs is being kept for another job or purpose
	Limit                      // a quota forbids it
	NodeStarting               // a node that will hold it is on its way
	AutoscalerMax              // a node would help, but the autoscaler may launch no more
	SoldOut                    // a node would help, but the cloud has none of its type
	NumCauses
)

var causes = [NumCauses]struct{ key, words string }{
	NextRound:     {"next_round", "the scheduler's next round"},
	Full:          {"cluster_full", "cluster full"},
	Fragmented:    {"fragmentation", "fragmentation"},
	WrongModel:    {"wrong_model", "wrong GPU model or label"},
	NodesDown:     {"nodes_down", "nodes out of use"},
	Stranded:      {"cpu_or_memory", "CPU or memory"},
	Behind:        {"behind_job", "behind another job"},
	Reserved:      {"reservation", "a reservation"},
	Limit:         {"limit", "a limit"},
	NodeStarting:  {"node_starting", "a node still starting"},
	AutoscalerMax: {"autoscaler_max", "an autoscaler maximum"},
	SoldOut:       {"sold_out", "a sold-out node type"},
}

// Key returns the cause's name in JSON and CSV.
func (c Cause) Key() string { return causes[c].key }

func (c Cause) String() string { return causes[c].words }

// NoRoom reports whether the cause is one that another node could cure.
func (c Cause) NoRoom() bool { return c >= Full && c <= Stranded }
