package cluster

import (
	"cmp"
	"slices"
)

// Pool is the groups of node that one queue may use. Each queue that the cluster
// declares has its own; the jobs of all other queues share Pools[0].
type Pool struct {
	ID     int
	Name   string // empty for Pools[0]
	Groups []*Group
	Has    []bool // by Group.ID
}

func (c *Cluster) makePools() {
	c.Pools = []*Pool{{}}
	c.poolByQueue = map[string]*Pool{}
	for _, g := range c.Groups {
		for _, queue := range g.Queues {
			if c.poolByQueue[queue] == nil {
				p := &Pool{ID: len(c.Pools), Name: queue}
				c.Pools = append(c.Pools, p)
				c.poolByQueue[queue] = p
			}
		}
	}
	for _, p := range c.Pools {
		p.Has = make([]bool, len(c.Groups))
		for _, g := range c.Groups {
			if len(g.Queues) == 0 || p.ID > 0 && slices.Contains(g.Queues, p.Name) {
				p.Has[g.ID] = true
				p.Groups = append(p.Groups, g)
			}
		}
	}
}

// Pool returns the pool that serves a queue.
func (c *Cluster) Pool(queue string) *Pool { return cmp.Or(c.poolByQueue[queue], c.Pools[0]) }

// Totals sums the pool's nodes. Its cost grows with the number of groups.
func (p *Pool) Totals() Totals {
	var t Totals
	for _, g := range p.Groups {
		t.add(&g.Totals)
	}
	return t
}

func (t *Totals) add(o *Totals) {
	t.Present += o.Present
	t.GPU += o.GPU
	t.Allocated += o.Allocated
	t.Whole += o.Whole
	t.Slivers += o.Slivers
	t.FreeCPU += o.FreeCPU
	t.FreeMemory += o.FreeMemory
}
