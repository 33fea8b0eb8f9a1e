package decide

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestSubtractEqualsOneAtATime(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		left, amount, most := float64(rng.IntN(400))/4, float64(1+rng.IntN(40))/10, rng.IntN(200)
		times, rest := 0, left
		for ; times < most && amount <= rest; times++ {
			rest -= amount
		}
		if gotTimes, gotRest := subtract(left, amount, most); gotTimes != times || gotRest != rest {
			t.Fatalf("%d x %v from %v: got %d and %v, want %d and %v",
				most, amount, left, gotTimes, gotRest, times, rest)
		}
	}
}

func TestV1SeesAThousandBundlesOfEachSort(t *testing.T) {
	cpu := offered("cpu", 1, 10, res{CPU: 4})
	s := situation(10, []Type{cpu}, bundles(900, res{GPU: 1}), bundles(5000, res{CPU: 1}), bundles(1, res{CPU: 2}))
	s.Nodes = []Node{{Running: true, Total: cpu.Resources}}
	seen, capped := RayV1Demand(s)
	if got, want := Describe(seen), "1000 x (1 CPU) + 900 x (1 GPU)"; got != want || !capped {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestV1Removals(t *testing.T) {
	cpu := offered("cpu", 1, 4, res{CPU: 4})
	cpu.Min = 1
	s := situation(10, []Type{cpu}, bundles(100, res{CPU: 1})) // waiting tasks protect nothing
	s.Requested = []Shape{bundles(8, res{CPU: 1})}
	for _, idle := range []model.Time{4, 1, 3, 2} {
		n := Node{Running: true, Total: cpu.Resources, Available: cpu.Resources, Idle: idle * model.Minute}
		s.Nodes = append(s.Nodes, n)
	}
	remove, kept := RayV1Removals(s)
	if !reflect.DeepEqual(remove, []Removal{{2, Idle}, {0, Idle}}) ||
		!reflect.DeepEqual(kept, []Hold{{1, ForMinimum}, {3, ForRequest}}) {
		t.Errorf("removed %v and kept %v", remove, kept)
	}
}

// BenchmarkRound shows that a round's cost does not follow the queue's length.
func BenchmarkRound(b *testing.B) {
	types := []Type{
		offered("small", 1, 50, res{CPU: 4}), offered("large", 5, 50, res{CPU: 16}),
		offered("gpu", 3, 50, res{CPU: 8, GPU: 2}),
	}
	for i, rule := range []func(*Situation) Decision{RayV1, RayV2, Cheapest} {
		for _, queue := range []int{1e4, 1e7} {
			s := situation(100, types, bundles(queue, res{CPU: 1}), bundles(queue, res{CPU: 2, GPU: 0.5}))
			b.Run(fmt.Sprintf("%s/queue=%d", []string{"ray-v1", "ray-v2", "cheapest"}[i], queue), func(b *testing.B) {
				for b.Loop() {
					rule(s)
				}
			})
		}
	}
}
