package learn

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Lulls is the latest times that nodes of one type fell idle, and how soon each was wanted again.
// A node that has gone counts as wanted when another is launched in its place.
type Lulls struct {
	recent []lull // oldest first
}

type lull struct {
	node   *cluster.Node
	began  model.Time
	length model.Time // Never while it lasts
}

// remembered is how many lulls are kept.
const remembered = 32

// Begin notes that a node has fallen idle.
func (l *Lulls) Begin(n *cluster.Node, now model.Time) {
	if len(l.recent) == remembered {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	l.recent = append(l.recent, lull{n, now, model.Never})
}

// Used notes that an idle node has got work.
func (l *Lulls) Used(n *cluster.Node, now model.Time) {
	l.end(now, func(other *cluster.Node) bool { return other == n })
}

// Launched notes that a node was bought.
func (l *Lulls) Launched(now model.Time) {
	l.end(now, func(n *cluster.Node) bool { return n.State == cluster.Gone })
}

func (l *Lulls) end(now model.Time, matches func(*cluster.Node) bool) {
	for i := len(l.recent) - 1; i >= 0; i-- {
		if u := &l.recent[i]; u.length == model.Never && matches(u.node) {
			u.length = now - u.began
			if u.length == 0 { // one job took over from another, which says nothing of a node that stays idle
				l.recent = slices.Delete(l.recent, i, i+1)
			}
			return
		}
	}
}

// Timeout returns the idle timeout, up to most, that would have cost least over the
// remembered lulls, if starting a node costs as much as keeping one for restart.
func (l *Lulls) Timeout(restart, most model.Time) (best model.Time) {
	lengths := make([]model.Time, 0, remembered)
	for _, u := range l.recent {
		if u.length <= most {
			lengths = append(lengths, u.length)
		}
	}
	slices.Sort(lengths)
	least, kept := float64(len(l.recent))*restart.Seconds(), 0.0
	for i, timeout := range lengths {
		kept += timeout.Seconds()
		outlasting := float64(len(l.recent) - i - 1)
		if cost := kept + float64(outlasting*(timeout+restart).Seconds()); cost < least {
			best, least = timeout, cost
		}
	}
	return best
}
