package decide

import "github.com/rehearse/rehearse/internal/model"

// Type is a kind of node that can be launched. Min and Max leave out the head.
type Type struct {
	Name        string
	Resources   Vector
	Min, Max    int
	IdleTimeout model.Time
	// Failure orders the types by their last failed launch: larger is more
	// recent and 0 is never. Only RayV2 reads it.
	Failure int
	// Priority decides between equal scores, the higher first. Only RayV2 reads it.
	Priority int
	// Essential may name resources that every waiting bundle which fits the type asks for. A busy node
	// that has used one up is then only counted, which saves time and sways no decision.
	Essential ResourceSet

	// Only Cheapest reads the rest.
	Price   *model.Dollars // per hour; nil if unknown
	Speed   float64        // how fast jobs run here; 0 means 1
	SoldOut bool
}

// Node is a machine that runs or has been asked for.
type Node struct {
	Type    int
	Head    bool
	Running bool

	// The rest describes a running node.
	Busy      bool        // it holds something, so no timeout, even 0, applies
	UsedUp    ResourceSet // some or all of those of which nothing is Available
	Total     Vector
	Available Vector // used-up resources are Absent
	// Devices is the free share of each GPU. If nil, the available GPUs are
	// taken to be as whole as can be. Only Cheapest reads it.
	Devices []model.Amount
	// Company counts the bundles that it holds, or is 0 if it has GPUs and none is in use.
	Company uint8
	Idle    model.Time // how long it has held nothing
	Early   model.Time // how much sooner than its type's timeout it is to go
}

// expired reports whether a node has been idle for longer than timeout.
func (n *Node) expired(timeout model.Time) bool {
	return n.Running && !n.Head && !n.Busy && n.Idle > timeout-n.Early
}

// NoHead is the HeadType of a cluster without a head node.
const NoHead = -1

// Situation is all that an autoscaler sees in one round. No rule changes it.
type Situation struct {
	Space      Space
	Types      []Type
	HeadType   int
	MaxWorkers int // over all types, the head not counted
	// Fixed counts the nodes that are not the autoscaler's, which MaxWorkers
	// leaves out too.
	Fixed int
	// UpscalingSpeed bounds the launches of RayV1.
	UpscalingSpeed float64

	Nodes   []Node
	Demands []Shape // waiting tasks and actors
	Groups  []Group // waiting placement groups
	// InV2Order promises that Demands are sorted by V2Order, which spares RayV2 the sorting.
	InV2Order bool
	// Requested is what the cluster must be able to hold when empty: Ray's
	// request_resources.
	Requested []Shape
	// Outlook is read only by Cheapest.
	Outlook Outlook
	// Guarded is set if bundles need their Company.
	Guarded bool

	// Workspace, if not nil, lends the rules their memory. A Decision's Unfulfilled
	// and Kept then last only until the next decision.
	Workspace *Workspace
}

// Limit returns the most nodes of a type, the head included.
func (s *Situation) Limit(typ int) int {
	if typ == s.HeadType {
		return s.Types[typ].Max + 1
	}
	return s.Types[typ].Max
}

// maxNodes returns the most nodes in all, the head included.
func (s *Situation) maxNodes() int {
	if s.HeadType == NoHead {
		return s.MaxWorkers + s.Fixed
	}
	return s.MaxWorkers + s.Fixed + 1
}

// room returns all that a node has and what is free on it. One that is not yet
// running is taken to be as its type declares.
func (s *Situation) room(n *Node) (total, free Vector) {
	if n.Running {
		return n.Total, n.Available
	}
	return s.Types[n.Type].Resources, s.Types[n.Type].Resources
}

// isSpent reports whether a node is known to be busy, and to have no room for any of Demands and Groups.
func (s *Situation) isSpent(n *Node) bool { return n.UsedUp&s.Types[n.Type].Essential != 0 && n.Busy }

// Feasible reports whether the head's type, or one that may have workers, can
// hold the bundle.
func (s *Situation) Feasible(b *Bundle) bool {
	for typ := range s.Types {
		if s.Limit(typ) > 0 && b.Fits(typ, s.Types[typ].Resources) {
			return true
		}
	}
	return false
}
