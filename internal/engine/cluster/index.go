package cluster

import "github.com/rehearse/rehearse/internal/base/heap"

// Rule is a preference among the nodes that fit a bundle.
type Rule interface {
	// Score rates a node that fits and picks the GPU for a share. The highest
	// score wins, and then the lowest node id.
	Score(n *Node, need *Need) (int64, Device)
}

// Chooser picks where one bundle goes.
type Chooser interface {
	// Choose returns a node that fits, or nil if and only if there is none.
	Choose(need *Need) (*Node, Device)
	// DeviceOn picks the GPU for a share on a node that has room.
	DeviceOn(n *Node, need *Need) Device
}

// FirstFit is the Rule that takes the first node with room.
type FirstFit struct{}

// Score rates all nodes alike.
func (FirstFit) Score(n *Node, need *Need) (int64, Device) { return 0, n.Tightest(need.Share) }

// Scan is the plain Chooser: it scores every node each time, and so works with
// any Rule.
type Scan struct {
	Cluster *Cluster
	Rule    Rule
}

// Choose implements Chooser.
func (s Scan) Choose(need *Need) (*Node, Device) {
	var best choice
	for _, n := range s.Cluster.Nodes {
		if n.Fits(need) {
			best.consider(n, need, s.Rule)
		}
	}
	return best.node, best.device
}

// choice is the best of the nodes considered so far, in any order.
type choice struct {
	node   *Node
	device Device
	score  int64
}

func (c *choice) consider(n *Node, need *Need, rule Rule) {
	score, device := rule.Score(n, need)
	if c.node == nil || score > c.score || score == c.score && n.ID < c.node.ID {
		*c = choice{n, device, score}
	}
}

// DeviceOn implements Chooser.
func (s Scan) DeviceOn(n *Node, need *Need) Device {
	_, d := s.Rule.Score(n, need)
	return d
}

// Index chooses exactly as Scan does, at a cost that follows the changes since
// the need was last asked for, or the nodes with room if those are fewer. Its Rule
// must depend on nothing but the need, the node's group and what the node holds.
type Index struct {
	Scan
	rankings []ranking // by Need.ID
	entries  int       // the capacity of all rankings
}

// ranking is the nodes that fit one need, best first. Entries of nodes that
// have since changed are dropped when they surface.
type ranking struct {
	nodes   heap.Heap[struct{}] // Key is minus the score; Tie is the node, then its stamp
	read    int64               // position in the change log
	built   bool                // nodes is complete up to read
	asked   bool                // the need has been asked for before
	sweepAt int                 // the length at which outdated entries are cleared out
}

// maxEntries bounds an index to 64 MiB, plus one ranking.
const maxEntries = 4 << 20

// NewIndex returns an index of c under a rule.
func NewIndex(c *Cluster, rule Rule) *Index { return &Index{Scan: Scan{c, rule}} }

// Choose implements Chooser.
func (x *Index) Choose(need *Need) (*Node, Device) {
	for need.ID >= len(x.rankings) {
		x.rankings = append(x.rankings, ranking{})
	}
	r, log := &x.rankings[need.ID], &x.Cluster.log
	from := r.read
	r.read = log.end()
	switch {
	case !r.asked || from < log.dropped || !x.worthRanking(r, need, int(r.read-from)):
		r.asked, r.built = true, false
		return x.scan(need)
	case !r.built:
		x.build(r, need)
	default:
		x.catchUp(r, need, log.entries[from-log.dropped:])
	}
	for len(r.nodes) > 0 {
		if top := &r.nodes[0]; log.current(top) {
			n := x.Cluster.Nodes[top.Tie>>32]
			if need.Share == 0 || n.Sliver < need.Share {
				return n, Fresh
			}
			return n, x.DeviceOn(n, need)
		}
		r.nodes.Pop()
	}
	return nil, Fresh
}

// worthRanking reports whether reading some changes costs less than a look at the candidates. It is slow
// to change its mind, since a ranking is dear to build.
func (x *Index) worthRanking(r *ranking, need *Need, changes int) bool {
	const few = 16
	if r.built {
		return changes <= few || changes <= 8*x.Cluster.candidates(need)
	}
	return few+changes < x.Cluster.candidates(need)
}

func (x *Index) scan(need *Need) (*Node, Device) {
	var best choice
	for n := range x.Cluster.Fitting(need) {
		best.consider(n, need, x.Rule)
	}
	return best.node, best.device
}

func (l *changeLog) tie(n *Node) uint64 { return uint64(n.ID)<<32 | uint64(l.stamps[n.ID]) }

func (l *changeLog) current(item *heap.Item[struct{}]) bool {
	return l.stamps[item.Tie>>32] == uint32(item.Tie)
}

func (x *Index) build(r *ranking, need *Need) {
	if x.entries > maxEntries {
		for i := range x.rankings {
			x.rankings[i].nodes, x.rankings[i].built = nil, false
		}
		x.entries = 0
	}
	x.entries -= cap(r.nodes)
	r.nodes = r.nodes[:0]
	for n := range x.Cluster.Fitting(need) {
		score, _ := x.Rule.Score(n, need)
		r.nodes = append(r.nodes, heap.Item[struct{}]{Key: -score, Tie: x.Cluster.log.tie(n)})
	}
	r.nodes.Order()
	r.built, r.sweepAt = true, 2*len(r.nodes)+32
	x.entries += cap(r.nodes)
}

func (x *Index) catchUp(r *ranking, need *Need, changes []change) {
	log, least := &x.Cluster.log, gpuRoom(need.Whole, need.Share)
	x.entries -= cap(r.nodes)
	for _, c := range changes {
		if c.room < least {
			continue
		}
		if n := x.Cluster.Nodes[c.node]; n.Fits(need) {
			score, _ := x.Rule.Score(n, need)
			r.nodes.Push(-score, log.tie(n), struct{}{})
		}
	}
	x.entries += cap(r.nodes)
	if len(r.nodes) > r.sweepAt {
		r.nodes.Keep(log.current)
		r.sweepAt = 2*len(r.nodes) + 32
	}
}
