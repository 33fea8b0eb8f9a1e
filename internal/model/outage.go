package model

// Outage keeps new jobs off some nodes for a time. Times count from the Unix
// epoch, and To may be Never.
type Outage struct {
	From, To Time
	Nodes    []string // nil means all
	// Reservation names the jobs, by Owner.Reservation, for which the nodes are
	// kept. A scheduler knows of a reservation beforehand, but not of an outage,
	// which has no name.
	Reservation string
}
