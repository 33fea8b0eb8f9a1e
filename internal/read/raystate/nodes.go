package raystate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// cluster returns the nodes as they came and went, or nil if there are none.
func (e *Exports) cluster() (*model.Cluster, error) {
	all := e.usableNodes()
	if len(all) == 0 {
		return nil, nil
	}
	var begin model.Time
	for _, n := range all {
		begin = earlier(begin, n.start)
	}
	c := &model.Cluster{Types: e.typesOf(all, begin), Dated: begin > 0}
	priced := true
	for i := range c.Types {
		t := &c.Types[i]
		// A head that was replaced is a node like any other, since a type's head never leaves.
		if t.Head = t.Head && len(t.Members) == 1 && t.Members[0].Stay.To == model.Never; t.Head {
			t.Members[0].Stay.From = begin
		}
		c.FollowStays(t, begin)
		priced = priced && t.Price != nil
	}
	if len(c.Resizes) > 0 {
		e.jobs.Note("As --cluster, this history has nodes join and leave when they really did, which leaves out " +
			"their start-up. To try an autoscaler, give Ray's cluster file as --cluster.")
	}
	if !priced {
		e.jobs.Note("Ray's history gives no prices. If it is the --cluster, set nodes.NAME.price, in dollars an hour.")
	}
	return c, collect.CheckSize(c.Types, e.file)
}

// usableNodes returns those whose size and times are known, with the most memory first.
func (e *Exports) usableNodes() []*node {
	all := slices.DeleteFunc(slices.Collect(maps.Values(e.nodes)), func(n *node) bool {
		return n.resources == nil || n.over && n.ending() <= n.start
	})
	e.jobs.NoteCount("Nodes with no resources, or dead ones with no times, are left out: %d. "+
		"`ray list nodes --detail` has both.", len(e.nodes)-len(all))
	slices.SortFunc(all, func(a, b *node) int {
		return cmp.Or(cmp.Compare(b.resources.Memory, a.resources.Memory), cmp.Compare(a.id, b.id))
	})
	return all
}

// typesOf groups nodes, which come with the most memory first. Ray offers the memory that was free as a node
// started, so equal machines differ a little; a type has the most of any, so that what ran can run.
func (e *Exports) typesOf(all []*node, begin model.Time) (types []model.NodeType) {
	const leastShare = 0.95    // of the type's memory
	latest := map[string]int{} // positions in types, by all but the memory
	for _, n := range all {
		t := e.typeOf(n)
		r := t.Resources
		key := fmt.Sprintf("%q %v %v %v %q %v %v", t.Name, r.CPU, r.GPU, r.Named, t.Labels, t.Head, t.Price)
		at, exists := latest[key]
		if !exists || float64(r.Memory) < leastShare*float64(types[at].Resources.Memory) {
			at, latest[key] = len(types), len(types)
			types = append(types, t)
		}
		stay := model.Period{From: max(n.start, begin), To: model.Never}
		if n.ending() > 0 {
			stay.To = max(n.ending(), stay.From)
		}
		types[at].Members = append(types[at].Members, model.Member{Name: string(n.id), Stay: stay})
	}
	nameAndRank(types)
	return types
}

func (e *Exports) typeOf(n *node) model.NodeType {
	t := model.NodeType{Name: "worker", Resources: *n.resources, Labels: n.labels, Head: n.head}
	if n.head {
		t.Name = "head"
	}
	instanceType := cmp.Or(n.instanceType, n.labels["node.kubernetes.io/instance-type"])
	t.Name = cmp.Or(n.labels["ray.io/node-group"], t.Name)
	t.Spot = n.labels["ray.io/market-type"] == "spot"
	// A GPU that is attached to a machine costs extra.
	if machine := e.opts.Prices.Find(instanceType); t.Resources.GPU == 0 || machine.GPUs > 0 {
		t.Price = machine.Price(t.Spot)
	}
	if t.Resources.GPU == 0 {
		return t
	}
	t.GPUModel = n.labels["ray.io/accelerator-type"]
	for _, named := range t.Resources.Named {
		if chip, isType := strings.CutPrefix(named.Name, "accelerator_type:"); isType {
			t.GPUModel = cmp.Or(t.GPUModel, chip)
		}
	}
	return t
}

// nameAndRank puts the head's type first, numbers the types that share a name, and ranks their members.
func nameAndRank(types []model.NodeType) {
	if at := slices.IndexFunc(types, func(t model.NodeType) bool { return t.Head }); at > 0 {
		types[0], types[at] = types[at], types[0]
	}
	uses, rank := map[string]int{}, 0
	for i := range types {
		t := &types[i]
		for stem := t.Name; uses[t.Name] > 0; {
			uses[stem]++
			t.Name = fmt.Sprintf("%s-%d", stem, uses[stem])
		}
		uses[t.Name]++
		for j := range t.Members {
			t.Members[j].Rank = rank
			rank++
		}
	}
}
