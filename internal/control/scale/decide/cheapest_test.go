package decide

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

type res = map[string]float64

var space = NewSpace(res{CPU: 0, GPU: 0, Memory: 0})

func offered(name string, price model.Dollars, most int, r res) Type {
	return Type{Name: name, Resources: space.Vector(r), Max: most, Price: &price, IdleTimeout: model.Minute}
}

func situation(maxWorkers int, types []Type, demands ...Shape) *Situation {
	return &Situation{
		Space: space, Types: types, HeadType: NoHead, MaxWorkers: maxWorkers, UpscalingSpeed: 1, Demands: demands,
	}
}

func bundles(count int, r res) Shape { return Shape{space.Bundle(r), count} }

func launches(s *Situation, d Decision) string {
	count := map[string]int{}
	for _, p := range d.Launch {
		count[s.Types[p.Type].Name]++
	}
	return fmt.Sprint(count)
}

func TestCheapest(t *testing.T) {
	small, large := offered("small", 1, 100, res{CPU: 4}), offered("large", 5, 100, res{CPU: 16})
	twoGPUs := offered("gpu", 3, 100, res{CPU: 8, GPU: 2})
	soldOut, unpriced, fast := small, small, large
	soldOut.SoldOut, unpriced.Price, fast.Speed = true, nil, 2
	tasks, shares, tenths := bundles(32, res{CPU: 1}), bundles(3, res{GPU: 0.6}), bundles(40, res{CPU: 0.1})
	mixed := []Shape{bundles(6, res{CPU: 1}), bundles(2, res{CPU: 1, GPU: 1})}
	for name, c := range map[string]struct {
		s    *Situation
		want string
	}{
		"takes the lowest price a CPU":           {situation(100, []Type{large, small}, tasks), "map[small:8]"},
		"takes larger nodes under a tight limit": {situation(2, []Type{large, small}, tasks), "map[large:2]"},
		"falls back when a type is sold out":     {situation(100, []Type{large, soldOut}, tasks), "map[large:2]"},
		"never takes an unknown price as zero":   {situation(100, []Type{large, unpriced}, tasks), "map[large:2]"},
		"counts speed":                           {situation(100, []Type{fast, small}, tasks), "map[large:2]"},
		"counts GPUs by device":                  {situation(100, []Type{twoGPUs}, shares), "map[gpu:2]"},
		"does not round tenths":                  {situation(100, []Type{small}, tenths), "map[small:1]"},
		"uses the CPUs beside a GPU":             {situation(100, []Type{small, twoGPUs}, mixed...), "map[gpu:1]"},
	} {
		if d := Cheapest(c.s); launches(c.s, d) != c.want || len(d.Unfulfilled) > 0 {
			t.Errorf("%s: got %s, leaving %v; want %s", name, launches(c.s, d), d.Unfulfilled, c.want)
		}
	}
}

func randomSituation(rng *rand.Rand, maxBundles int) *Situation {
	oneOf := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	s := situation(1000, nil)
	for i := range 2 + rng.IntN(4) {
		r := res{CPU: oneOf(4, 8, 16, 32), GPU: oneOf(0, 0, 1, 2, 4)}
		price := model.Dollars((r[CPU]*0.05 + r[GPU]) * (0.7 + 0.6*rng.Float64()))
		s.Types = append(s.Types, offered(fmt.Sprint(i), price, 1000, r))
	}
	for range 1 + rng.IntN(3) {
		shape := bundles(1+rng.IntN(maxBundles), res{CPU: oneOf(0.5, 1, 2, 3, 4), GPU: oneOf(0, 0, 0.3, 0.6, 1)})
		s.Demands = append(s.Demands, shape)
	}
	return s
}

func maxGPUFirst(a, b Shape) int { return cmp.Compare(b.Resources()[GPU], a.Resources()[GPU]) }

func TestCheapestKeepsEveryLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 2000 {
		s := randomSituation(rng, 40)
		s.MaxWorkers = rng.IntN(20)
		for typ := range s.Types {
			s.Types[typ].Max, s.Types[typ].SoldOut = rng.IntN(8), rng.IntN(6) == 0
		}
		for range rng.IntN(3) {
			g := space.Group(model.Strategy(rng.IntN(4)),
				[]Shape{bundles(1+rng.IntN(3), res{CPU: 2, GPU: float64(rng.IntN(2))})})
			g.Count = 1 + rng.IntN(4)
			s.Groups = append(s.Groups, g)
		}
		d := Cheapest(s)

		placed, count := map[*Bundle]int{}, make([]int, len(s.Types))
		for _, p := range d.Launch {
			node, spread := newBin(space, p.Type, s.Types[p.Type].Resources), 0
			count[p.Type]++
			if count[p.Type] > s.Types[p.Type].Max || s.Types[p.Type].SoldOut || len(d.Launch) > s.MaxWorkers {
				t.Fatalf("trial %d: %s breaks a limit", trial, launches(s, d))
			}
			held := slices.Clone(p.Demand)
			slices.SortFunc(held, maxGPUFirst)
			if len(held) == 0 || !node.takeAll(held) {
				t.Fatalf("trial %d: type %d does not hold %s", trial, p.Type, Describe(p.Demand))
			}
			for _, h := range p.Demand {
				placed[h.Bundle] += h.Count
				for _, g := range s.Groups {
					if g.Strategy == model.StrictSpread && g.Bundles[0].Bundle == h.Bundle {
						spread = max(spread, h.Count-g.Count)
					}
				}
			}
			if spread > 0 {
				t.Fatalf("trial %d: a STRICT_SPREAD group shares a node", trial)
			}
		}
		for _, u := range d.Unfulfilled {
			placed[u.Bundle] += u.Count
		}
		want := slices.Clone(s.Demands)
		for i, g := range s.Groups {
			want = append(want, Shape{g.Units()[0].Bundle, g.Units()[0].Count * (g.Count - d.Stuck[i])})
		}
		for _, w := range want {
			if placed[w.Bundle] != w.Count {
				t.Fatalf("trial %d: %d of %d x (%v) are accounted for", trial, placed[w.Bundle], w.Count, w.Bundle)
			}
		}
	}
}

// leastCost tries every way to put counts of the three shapes on nodes.
func leastCost(s *Situation, counts [3]int, known map[[3]int]float64) float64 {
	least, ok := known[counts]
	if ok || counts == [3]int{} {
		return least
	}
	least = math.Inf(1)
	for code := 1; code < (counts[0]+1)*(counts[1]+1)*(counts[2]+1); code++ {
		high := code / (counts[0] + 1)
		here := [3]int{code % (counts[0] + 1), high % (counts[1] + 1), high / (counts[1] + 1)}
		var list []Shape
		for i, d := range s.Demands {
			list = append(list, Shape{d.Bundle, here[i]})
		}
		slices.SortFunc(list, maxGPUFirst)
		for typ, t := range s.Types {
			if node := newBin(space, typ, t.Resources); node.takeAll(list) {
				rest := [3]int{counts[0] - here[0], counts[1] - here[1], counts[2] - here[2]}
				least = min(least, float64(*t.Price)+leastCost(s, rest, known))
			}
		}
	}
	known[counts] = least
	return least
}

func TestCheapestIsNearTheOptimum(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var ratios []float64
	for len(ratios) < 500 {
		s := randomSituation(rng, 6)
		var counts [3]int
		for i, d := range s.Demands {
			counts[i] = d.Count
		}
		least := leastCost(s, counts, map[[3]int]float64{})
		if math.IsInf(least, 1) {
			continue
		}
		cost := 0.0
		for _, p := range Cheapest(s).Launch {
			cost += float64(*s.Types[p.Type].Price)
		}
		ratios = append(ratios, cost/least)
	}
	mean, optimal := 0.0, 0
	for _, r := range ratios {
		mean += r / float64(len(ratios))
		if r < 1+1e-9 {
			optimal++
		}
	}
	t.Logf("optimal in %d of %d; %.2f%% above on average, %.0f%% at worst",
		optimal, len(ratios), 100*(mean-1), 100*(slices.Max(ratios)-1))
	if mean > 1.03 || slices.Min(ratios) < 1-1e-9 {
		t.Errorf("the cost is %.3f of the least on average, and %.3f at best", mean, slices.Min(ratios))
	}
}
