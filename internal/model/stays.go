package model

import (
	"cmp"
	"slices"
)

// FollowStays sets the Count and the Resizes of one of the cluster's types from the Stay of each of its
// members, none of which starts before begin. The members are put in order of arrival, which is how nodes
// get their names. If the type changes size, its first resize is at begin and changes nothing.
func (c *Cluster) FollowStays(t *NodeType, begin Time) {
	slices.SortStableFunc(t.Members, func(a, b Member) int { return cmp.Compare(a.Stay.From, b.Stay.From) })
	var changes []Resize // each with the difference as its Count
	t.Count = 0
	for _, m := range t.Members {
		if m.Stay.From > begin {
			changes = append(changes, Resize{At: m.Stay.From, Count: 1})
		} else {
			t.Count++
		}
		if m.Stay.To < Never {
			changes = append(changes, Resize{At: m.Stay.To, Count: -1})
		}
	}
	c.Resizes = slices.DeleteFunc(c.Resizes, func(r Resize) bool { return r.Type == t.Name })
	if len(changes) == 0 {
		return
	}
	byTime := func(a, b Resize) int { return cmp.Compare(a.At, b.At) }
	slices.SortStableFunc(changes, byTime)
	size := Resize{At: begin, Type: t.Name, Count: t.Count}
	for _, change := range changes {
		if change.At > size.At {
			c.Resizes = append(c.Resizes, size)
		}
		size.At = change.At
		size.Count += change.Count
	}
	c.Resizes = append(c.Resizes, size)
	slices.SortStableFunc(c.Resizes, byTime)
}
