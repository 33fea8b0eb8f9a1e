package cluster

import (
	"math"

	"github.com/rehearse/rehearse/internal/model"
)

// changeLog lists the open nodes in the order in which they last changed. An
// index reads on from where it stopped, so a change costs the same however many
// indexes there are, and a node that changes twice between reads is scored once.
type changeLog struct {
	entries []change
	dropped int64    // how many older entries were discarded
	stamps  []uint32 // by node; grows at each change, which outdates index entries
}

type change struct {
	node NodeID
	// room is the largest GPU request that the node could take, or -1 once it
	// has changed again. Most entries are ruled out by it alone.
	room int32
}

func gpuRoom(whole int32, share model.Amount) int32 {
	if whole > 0 {
		return int32(min(model.Amount(whole)*model.One, math.MaxInt32))
	}
	return int32(share)
}

func (l *changeLog) end() int64 { return l.dropped + int64(len(l.entries)) }

func (l *changeLog) retire(n *Node) {
	l.stamps[n.ID]++
	if n.listed {
		n.Group.unshelve(n)
	}
	n.listed = false
	if n.logged >= l.dropped {
		l.entries[n.logged-l.dropped].room = -1
	}
}

func (l *changeLog) list(n *Node) {
	if keep := l.horizon(); len(l.entries) >= 2*keep {
		old := len(l.entries) - keep
		l.entries = l.entries[:copy(l.entries, l.entries[old:])]
		l.dropped += int64(old)
	}
	n.Group.shelve(n)
	n.listed, n.logged = true, l.end()
	l.entries = append(l.entries, change{n.ID, gpuRoom(n.Whole, n.Sliver)})
}

// horizon is how many entries are always kept. Past that, even a scan of all nodes is cheaper than reading them.
func (l *changeLog) horizon() int { return 2*len(l.stamps) + 16 }
