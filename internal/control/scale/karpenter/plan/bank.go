package plan

// bank is the ready or the starting nodes of one pool, in the order in which a round tries them. Karpenter goes by
// names that end in random letters, so any order will do, and a new node takes any vacant slot.
type bank struct {
	pool   *Pool // nil if it may hold any node
	nodes  []*Node
	vacant []int
	// peaks is a binary tree, with its root at 1 and a leaf for each slot.
	peaks []peak
}

// peak is the most that is free on any one of some nodes. It is kept apart for those that have a
// GPU free, or else the CPUs beside taken GPUs would make most of a pool look promising.
type peak struct{ cpu, memory, gpu, cpuByGPU, memoryByGPU int64 }

var noPeak = peak{-1, -1, -1, -1, -1}

func (p *peak) holds(asked *amounts) bool {
	if asked[gpu] > 0 {
		return p.gpu >= asked[gpu] && p.cpuByGPU >= asked[cpu] && p.memoryByGPU >= asked[memory]
	}
	return p.cpu >= asked[cpu] && p.memory >= asked[memory]
}

func (b *bank) add(n *Node) {
	if len(b.vacant) == 0 {
		b.grow()
	}
	last := len(b.vacant) - 1
	n.bank, n.slot, b.vacant = b, b.vacant[last], b.vacant[:last]
	b.nodes[n.slot] = n
	b.update(n.slot)
}

func (b *bank) grow() {
	old := len(b.nodes)
	b.nodes = append(b.nodes, make([]*Node, max(1, old))...)
	b.peaks = make([]peak, 2*len(b.nodes))
	for slot := len(b.nodes) - 1; slot >= 0; slot-- {
		b.update(slot)
		if slot >= old {
			b.vacant = append(b.vacant, slot)
		}
	}
}

func (b *bank) remove(n *Node) {
	b.nodes[n.slot] = nil
	b.vacant = append(b.vacant, n.slot)
	b.update(n.slot)
}

func (b *bank) update(slot int) {
	leaf := noPeak
	if n := b.nodes[slot]; n != nil {
		leaf.cpu, leaf.memory, leaf.gpu = n.free[cpu], n.free[memory], n.free[gpu]
		if leaf.gpu > 0 {
			leaf.cpuByGPU, leaf.memoryByGPU = leaf.cpu, leaf.memory
		}
	}
	at := len(b.nodes) + slot
	b.peaks[at] = leaf
	for at /= 2; at > 0; at /= 2 {
		l, r := &b.peaks[2*at], &b.peaks[2*at+1]
		b.peaks[at] = peak{
			max(l.cpu, r.cpu), max(l.memory, r.memory), max(l.gpu, r.gpu),
			max(l.cpuByGPU, r.cpuByGPU), max(l.memoryByGPU, r.memoryByGPU),
		}
	}
}

// next returns the first node from a slot on that a term allows and that has room for a pod, or nil.
// It knows nothing of what a round has planned.
func (b *bank) next(slot int, asked *amounts, t *Term) *Node {
	size := len(b.nodes)
	if slot >= size || b.pool != nil && !t.reaches[b.pool.id] {
		return nil
	}
	at := size + slot
	if slot == 0 {
		at = 1
	}
	for {
		if b.peaks[at].holds(asked) {
			if at < size {
				at *= 2
				continue
			}
			if n := b.nodes[at-size]; t.allowed[n.ID] && n.free.holds(asked) {
				return n
			}
		}
		for at%2 == 1 {
			at /= 2
		}
		if at == 0 {
			return nil
		}
		at++
	}
}
