package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The recorded clusters are stirred, so that proofs are made, kept and broken.
func TestAProofNeverHidesACommand(t *testing.T) {
	luck, proved := rand.New(rand.NewPCG(1, 2)), 0
	for _, r := range readRecordings(t, "consolidate") {
		s := stage(&r)
		var nodes []*Node
		for _, p := range s.Pools {
			nodes = slices.Concat(nodes, p.busy, p.empty)
		}
		for range 100 {
			s.stir(nodes[luck.IntN(len(nodes))], nodes[luck.IntN(len(nodes))], luck)
			n := nodes[luck.IntN(len(nodes))]
			if n.Protected(0) || !s.isHopeless(n) {
				continue
			}
			proved++
			if s.consolidate(0, []*Node{n}) != nil {
				t.Fatalf("%s: %s can go", r.ID, s.nodes[n.Tag])
			}
		}
	}
	if proved < 500 {
		t.Errorf("only %d proofs were tried", proved)
	}
}

// stir moves a pod from one node to another, or else changes whether the first is quiet.
func (s *staged) stir(from, to *Node, luck *rand.Rand) {
	if len(from.pods) == 0 || luck.IntN(4) == 0 {
		s.SetQuiet(from, !from.quiet)
		return
	}
	if pod := from.pods[luck.IntN(len(from.pods))]; to.free.holds(&pod.asks) {
		s.Unbind(from, pod.Tag)
		s.Bind(to, pod)
	}
}

func TestABankFindsWhatAScanDoes(t *testing.T) {
	luck, b := rand.New(rand.NewPCG(3, 4)), &bank{}
	term := &Term{allowed: []bool{true, false}}
	draw := func() amounts { return amounts{luck.Int64N(9), luck.Int64N(9), luck.Int64N(3), luck.Int64N(2)} }
	for range 5000 {
		slot := luck.IntN(len(b.nodes) + 1)
		if slot < len(b.nodes) && b.nodes[slot] != nil && luck.IntN(3) > 0 {
			b.remove(b.nodes[slot])
		} else if len(b.nodes) < 100 || len(b.vacant) > 0 {
			b.add(&Node{Offer: &Offer{ID: luck.IntN(2)}, free: draw()})
		}
		asked := draw()
		var want *Node
		for _, n := range slices.Backward(b.nodes[slot:]) {
			if n != nil && term.allowed[n.ID] && n.free.holds(&asked) {
				want = n
			}
		}
		if got := b.next(slot, &asked, term); got != want {
			t.Fatalf("from slot %d, for %v: got %v, want %v", slot, asked, got, want)
		}
	}
}
