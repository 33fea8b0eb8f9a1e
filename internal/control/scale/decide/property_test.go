package decide

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

// site draws one round after another, each with most of the last one's queue.
type site struct {
	*rand.Rand
	*Situation
	fractions bool
}

func (s site) oneOf(values ...float64) float64 { return values[s.IntN(len(values))] }

func newSite(seed uint64) site {
	s := site{Rand: rand.New(rand.NewPCG(seed, 4))}
	s.Situation, s.fractions = situation(int(s.oneOf(1000, 1000, 40, 10)), nil), s.IntN(3) == 0
	s.Workspace = &Workspace{}
	for i := range 1 + s.IntN(3) {
		r := res{CPU: s.oneOf(8, 16, 64), GPU: s.oneOf(0, 2, 4, 8), Memory: s.oneOf(64e9, 256e9, math.Inf(1))}
		t := offered(fmt.Sprint(i), model.Dollars(s.oneOf(1, 2, 5)), int(s.oneOf(3, 20, 50)), r)
		t.Min, t.Failure = int(s.oneOf(0, 0, 2)), int(s.oneOf(0, 0, 1))
		t.Priority = i / 2
		s.Types = append(s.Types, t)
	}
	return s
}

func (s site) shape(count float64) Shape {
	r := res{CPU: s.oneOf(1, 1, 2, 3, 7), GPU: s.oneOf(0, 1, 1, 1, 2, 4), Memory: float64(s.IntN(30)) * 1e9}
	if s.fractions {
		r[CPU], r[GPU] = s.oneOf(0.1, 0.3, 2.5), s.oneOf(0, 0.3, 0.6, 1)
	}
	if s.IntN(40) == 0 {
		r["unknown"] = 1
	}
	shape := bundles(int(count), r)
	limited, labelled := s.IntN(3) == 0, s.IntN(15) == 0
	for range s.Types {
		shape.Allowed = append(shape.Allowed, !limited || s.IntN(2) == 0)
		if labelled {
			shape.Preference = append(shape.Preference, s.IntN(3))
		}
	}
	return shape
}

func (s site) node() Node {
	n := Node{Type: s.IntN(len(s.Types)), Running: s.IntN(8) > 0}
	if !n.Running {
		return n
	}
	n.Total = s.Types[n.Type].Resources
	n.Available, n.Busy = slices.Clone(n.Total), s.IntN(3) > 0
	if !n.Busy {
		n.Idle = model.Time(s.IntN(4)) * model.Minute
		return n
	}
	for i, amount := range n.Total {
		n.Available[i] = math.Floor(amount * s.oneOf(0.01, 0.1, 0.25, 0.5, 0.5, 0.6, 0.75, 1))
		if n.Available[i] == 0 {
			n.Available[i] = Absent
		}
	}
	n.UsedUp = n.Available.Lacking()
	return n
}

func (s site) nextRound() {
	s.Nodes, s.Groups, s.Requested = nil, nil, nil
	for range s.IntN(40) {
		s.Nodes = append(s.Nodes, slices.Repeat([]Node{s.node()}, int(s.oneOf(1, 1, 1, 3)))...)
	}
	s.Demands = slices.DeleteFunc(s.Demands, func(Shape) bool { return s.IntN(4) == 0 })
	for range s.IntN(int(s.oneOf(4, 20, 90))) {
		s.Demands = slices.Insert(s.Demands, s.IntN(len(s.Demands)+1), s.shape(s.oneOf(1, 1, 1, 2, 30)))
	}
	for range s.IntN(int(s.oneOf(1, 4, 8))) {
		g := space.Group(model.Strategy(s.IntN(4)), []Shape{s.shape(s.oneOf(1, 4)), s.shape(1)}[:1+s.IntN(2)])
		g.Count = 1 + s.IntN(3)
		s.Groups = append(s.Groups, g)
	}
	if s.IntN(4) == 0 {
		s.Requested = []Shape{s.shape(20), s.shape(2)}
	}
	s.showEssentials()
}

func (s site) showEssentials() {
	waiting := slices.Clone(s.Demands)
	for i := range s.Groups {
		waiting = append(waiting, s.Groups[i].Units()...)
	}
	for typ := range s.Types {
		t := &s.Types[typ]
		t.Essential = AllResources
		for _, shape := range waiting {
			if shape.Fits(typ, t.Resources) {
				t.Essential &= shape.Asks()
			}
		}
	}
}

// eachRound calls check with a round that has a used Workspace, and with its twin that has
// none and knows of no spent node.
func eachRound(t *testing.T, check func(used, fresh *Situation) (got, want any)) {
	for seed := range uint64(100) {
		s := newSite(seed)
		for round := range 3 {
			s.nextRound()
			fresh := *s.Situation
			fresh.Workspace, fresh.Nodes = nil, slices.Clone(s.Nodes)
			for i := range fresh.Nodes {
				fresh.Nodes[i].UsedUp = 0
			}
			got, want := check(s.Situation, &fresh)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, round %d:\ngot  %v\nwant %v", seed, round, got, want)
			}
		}
	}
}

// gist is a decision less the reasons for its launches.
func gist(d Decision) []any {
	var launches []Pick
	for _, p := range d.Launch {
		launches = append(launches, Pick{Type: p.Type, Purpose: p.Purpose})
	}
	kept, unfulfilled := append([]Hold{}, d.Kept...), append([]Shape{}, d.Unfulfilled...)
	return []any{launches, d.Remove, kept, unfulfilled, d.Stuck, d.RequestUnmet, d.Planned}
}

func TestV2EqualsScoringEveryNodeAfterEachChoice(t *testing.T) {
	eachRound(t, func(used, fresh *Situation) (got, want any) {
		return gist(RayV2(used)), gist(naiveRayV2(fresh))
	})
}

// The nodes here form crowds, from which those short of memory stray. All are past their
// timeout, so that Kept gives away the order in which they were filled.
func TestACrowdFillsItsNodesInRaysOrder(t *testing.T) {
	for seed := range uint64(100) {
		s := newSite(seed)
		s.MaxWorkers, s.Types = 100, []Type{offered("gpu", 1, 100, res{CPU: 32, GPU: 4, Memory: 32})}
		for range 40 {
			room := res{CPU: float64(6 + s.IntN(26)), GPU: s.oneOf(0, 1, 2), Memory: float64(2 + s.IntN(30))}
			n := Node{Running: true, Total: s.Types[0].Resources, Available: space.Vector(room), Idle: model.Hour}
			s.Nodes = append(s.Nodes, n)
			ask := res{CPU: s.oneOf(1, 2, 4), GPU: s.oneOf(0, 1, 1, 2), Memory: s.oneOf(1, 2, 4, 9)}
			s.Demands = append(s.Demands, bundles(1+s.IntN(2), ask))
		}
		s.Workspace = nil
		got, want := gist(RayV2(s.Situation)), gist(naiveRayV2(s.Situation))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\ngot  %v\nwant %v", seed, got, want)
		}
	}
}

func TestCheapestEqualsTryingEveryNode(t *testing.T) {
	eachRound(t, func(used, fresh *Situation) (got, want any) {
		used.Requested, fresh.Requested = nil, nil
		for typ := range used.Types {
			used.Types[typ].SoldOut = true
		}
		return gist(Cheapest(used)), gist(naiveCheapest(fresh))
	})
}

func TestFirstFitEqualsOneShapeAtATime(t *testing.T) {
	eachRound(t, func(used, fresh *Situation) (got, want any) {
		slots, naiveSlots := newV1(used).slots, newV1(fresh).slots
		rest := used.Workspace.v1.forAll.firstFit(used, slots, used.Demands)
		naiveRest := naiveFirstFit(naiveSlots, fresh.Demands)
		for i := range slots {
			slots[i].spent = false
		}
		return fmt.Sprint(slots, rest), fmt.Sprint(naiveSlots, naiveRest)
	})
}

func TestAWorkspaceAndSpentNodesSwayNoDecision(t *testing.T) {
	for _, rule := range []func(*Situation) Decision{RayV1, RayV2, Cheapest} {
		eachRound(t, func(used, fresh *Situation) (got, want any) {
			a, b := rule(used), rule(fresh)
			return append(gist(a), a.Launch), append(gist(b), b.Launch)
		})
	}
}
