package cluster

// Steer has placements keep to the nodes that a rule scores highest, among those with room. It is for an autoscaler
// that wants other nodes to empty. It never keeps a bundle from being placed, and leaves alone FirstFit, the placers
// that are Unsteered, and the pods that have rules or preferences of their own. It lasts while nodes are
// Guarded. The rule must be fit for an Index.
func (c *Cluster) Steer(rule Rule) { c.steering = NewIndex(c, rule) }

// steered asks the Chooser, and keeps its choice unless the steering prefers another node.
func (p *Placer) steered(need *Need) (*Node, Device) {
	n, device := p.Choose(need)
	steering := p.c.steering
	exempt := p == p.c.firstFit || p.Unsteered || need.Pod.Ruled() || need.Likings != nil
	if steering == nil || !p.c.guarded || n == nil || exempt {
		return n, device
	}
	best, bestDevice := steering.Choose(need)
	if best == nil || best == n {
		return n, device
	}
	chosenScore, _ := steering.Rule.Score(n, need)
	bestScore, _ := steering.Rule.Score(best, need)
	if chosenScore >= bestScore {
		return n, device
	}
	return best, bestDevice
}
