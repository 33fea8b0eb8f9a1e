package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
)

// backlog is the nodes that v2 has decided on and its launch rate has yet to
// release, oldest first. It may be long, and is served a few at a time.
type backlog struct {
	picks  []decide.Pick
	byType []int
}

func (b *backlog) add(picks []decide.Pick) {
	b.picks = append(b.picks, picks...)
	for i := range picks {
		b.byType[picks[i].Type]++
	}
}

func (b *backlog) cancel(at int) {
	b.byType[b.picks[at].Type]--
	b.picks = slices.Delete(b.picks, at, at+1)
}

// take removes and returns the oldest picks: at most allowed of each type, which
// it uses up, and most in all. It reads no further than it must.
func (b *backlog) take(allowed []int, most int) (taken []decide.Pick) {
	due := 0
	for typ, n := range b.byType {
		due += min(n, allowed[typ])
	}
	var passed []decide.Pick
	for len(taken) < min(due, most) {
		if p := b.picks[len(taken)+len(passed)]; allowed[p.Type] > 0 {
			allowed[p.Type]--
			b.byType[p.Type]--
			taken = append(taken, p)
		} else {
			passed = append(passed, p)
		}
	}
	b.picks = b.picks[len(taken):]
	copy(b.picks, passed)
	return taken
}
