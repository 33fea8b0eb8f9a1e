package drr

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// ages follows how long the running jobs have run. Where run times have a long tail, that is the best
// sign of how long they will stay. Until its first event, and in a run with none, every age is 0.
type ages struct {
	view  *engine.View
	all   residents
	nodes []residents
	stays [][]stay // by node, oldest first
}

// stay is one slot of a running job.
type stay struct {
	started float64        // in seconds since the run began
	device  cluster.Device // Fresh if it takes no share
}

// residents sums the start times of some slots, in seconds since the run began.
type residents struct {
	count   int
	started float64
}

func (r *residents) add(sign int, started float64) {
	r.count += sign
	r.started += float64(sign) * started
}

func watchAges(b *control.Builder) *ages {
	a := &ages{}
	b.Watch(a)
	return a
}

// Observe implements engine.Observer.
func (a *ages) Observe(v engine.View, ev engine.Event) {
	if a.view == nil {
		a.view = new(v)
	}
	if ev.Kind != engine.Started && !ev.Kind.Stopped() {
		return
	}
	sign := 1
	if ev.Kind.Stopped() {
		sign = -1
	}
	started := (ev.Job.Since() - v.Began()).Seconds()
	for _, s := range ev.Job.Slots() {
		a.all.add(sign, started)
		dense.At(&a.nodes, s.Node).add(sign, started)
		here := stay{started, cluster.Fresh}
		if s.Need.Share > 0 {
			here.device = s.Device
		}
		stays := dense.At(&a.stays, s.Node)
		if sign > 0 {
			*stays = append(*stays, here)
		} else if i := slices.Index(*stays, here); i >= 0 {
			*stays = slices.Delete(*stays, i, i+1)
		}
	}
}

// mean returns the mean age in seconds, or 0 if there are no residents.
func (a *ages) mean(r residents) float64 {
	if r.count <= 0 {
		return 0
	}
	return a.since(r.started / float64(r.count))
}

func (a *ages) since(started float64) float64 {
	return max(0, (a.view.Now()-a.view.Began()).Seconds()-started)
}

func (a *ages) meanOn(n *cluster.Node) float64 {
	if int(n.ID) >= len(a.nodes) {
		return 0
	}
	return a.mean(a.nodes[n.ID])
}

// oldestOn returns the greatest age on a shared GPU or, for Fresh, on the whole node.
func (a *ages) oldestOn(n *cluster.Node, d cluster.Device) float64 {
	if int(n.ID) >= len(a.stays) {
		return 0
	}
	for _, s := range a.stays[n.ID] {
		if d == cluster.Fresh || s.device == d {
			return a.since(s.started)
		}
	}
	return 0
}
