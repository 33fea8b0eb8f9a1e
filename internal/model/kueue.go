package model

// KueueTerms is what a job asks of Kueue.
type KueueTerms struct {
	// ByLabel is set for a job from Kubernetes, which Kueue leaves alone unless it is Queued.
	ByLabel bool
	// Queued is set if the Owner's Queue is a LocalQueue, in the namespace that is its Account.
	Queued bool
	// ClusterQueue is the one that it goes to, once that is known.
	ClusterQueue string
	// PriorityClass names a WorkloadPriorityClass, and Priority is its value on record.
	PriorityClass string
	Priority      struct {
		Value int
		Known bool
	}
	Topology Topology
}

// Topology is where the pods of a job want to be together. The zero value asks for nothing.
type Topology struct {
	// Level is the node label that they should share, and Required is set if they must.
	Level    string
	Required bool
	// Anywhere asks Kueue to pick the nodes, with no level.
	Anywhere bool
}
