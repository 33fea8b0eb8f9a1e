package tune

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit"
)

var (
	plane = []ParameterSpec{{Name: "x", Kind: Double, Min: "-5", Max: "5"},
		{Name: "y", Kind: Double, Min: "-5", Max: "5"}}
	mixed = []ParameterSpec{
		{Name: "lr", Kind: Double, Min: "1e-5", Max: "1", Step: "1e-5", Distribution: LogUniform},
		{Name: "epochs", Kind: Int, Min: "1", Max: "27", Distribution: Normal},
		{Name: "batch", Kind: Discrete, List: []string{"64", "16", "32"}},
		{Name: "optimizer", Kind: Categorical, List: []string{"sgd", "adam"}},
	}
)

func algorithmOf(name string, settings ...string) Algorithm {
	a := Algorithm{Name: name, Settings: map[string]string{}}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		a.Settings[key] = value
	}
	return a
}

func search(t testing.TB, space []ParameterSpec, d Direction, seed int, name string, settings ...string) *Search {
	t.Helper()
	s, err := New(Config{Parameters: space, Direction: d, Algorithm: algorithmOf(name, settings...),
		Seed: random.Seed(seed)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func scored(score float64) Outcome { return Outcome{State: Succeeded, Score: score, Checkpoint: true} }

// Under any order of results, failures and missing scores, every algorithm
// proposes legal points, and a twin that is never asked stays in step.
func TestEveryAlgorithmIsLegalAndRestorable(t *testing.T) {
	for _, name := range Algorithms() {
		for seed, parallel := range []int{1, 4, 30} {
			var settings []string
			trials := 300
			switch name {
			case "hyperband":
				settings = []string{"resource_name=epochs", "r_l=27"}
			case Default: // each of its suggestions takes far longer
				trials = 75
			}
			s := search(t, mixed, Minimize, seed, name, settings...)
			twin := search(t, mixed, Minimize, seed, name, settings...)
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			var running []ID
			pruned := map[ID]bool{}
			for s.Len() < trials {
				for len(running) < parallel {
					p := s.Ask()
					if s.Len()%37 == 0 && !reflect.DeepEqual(p, twin.Ask()) {
						t.Fatalf("%s: the twin proposes %v, not %v", name, twin.Ask(), p)
					}
					back, ok := s.Space.Parse(s.Space.Format(p.Point))
					for i, v := range p.Point {
						ok = ok && back[i] == v && s.Space[i].snap(v) == v
					}
					if !ok || pruned[p.Donor()] {
						t.Fatalf("%s proposed %+v, which is illegal or has a pruned donor", name, p)
					}
					running = append(running, s.Add(p))
					twin.Add(p)
				}
				i := rng.IntN(len(running))
				o := []Outcome{{State: Failed}, {State: Abandoned}, scored(math.NaN()), {State: Stopped, Score: 1},
					scored(rng.Float64())}[min(rng.IntN(12), 4)]
				s.Tell(running[i], o)
				twin.Tell(running[i], o)
				running = slices.Delete(running, i, i+1)
				for id, needed := range s.Needed() {
					pruned[ID(id)] = pruned[ID(id)] || !needed
				}
			}
			if pruned[s.Best()] {
				t.Errorf("%s: the best was pruned", name)
			}
		}
	}
}

func TestModelBasedSearchBeatsRandom(t *testing.T) {
	gap := func(d Direction, name string, settings ...string) float64 {
		sum := 0.0
		for seed := range 10 {
			s := search(t, plane, d, seed, name, settings...)
			for range 150 {
				p := s.Ask()
				s.Tell(s.Add(p), scored(d.Loss(math.Hypot(p.Point[0]-2, p.Point[1]+1))))
			}
			sum += math.Abs(s.Trial(s.Best()).Score)
		}
		return sum / 10
	}
	for _, d := range []Direction{Minimize, Maximize} {
		for _, name := range []string{"tpe", "multivariate-tpe", "cmaes"} {
			if got, chance := gap(d, name), gap(d, "random"); got > chance/3 {
				t.Errorf("%s, %s: ends %.3f from the optimum, and random search %.3f", name, d, got, chance)
			}
		}
	}
}

func TestTPELearnsACategory(t *testing.T) {
	s, good := search(t, mixed, Maximize, 1, "tpe"), 0
	for i := range 60 {
		p := s.Ask()
		s.Tell(s.Add(p), scored(p.Point[3]))
		if i >= 20 {
			good += int(p.Point[3])
		}
	}
	if good < 30 {
		t.Errorf("the better category was picked %d times of 40", good)
	}
}

func TestCMAESRestartsOnAFlatProblem(t *testing.T) {
	for strategy, wantGrowth := range map[string]bool{"none": false, "ipop": true, "bipop": true} {
		s := search(t, plane, Minimize, 1, "cmaes", "restart_strategy="+strategy)
		for range 2000 {
			s.Tell(s.Add(s.Ask()), scored(1))
		}
		if grew := s.algorithm.(*cmaes).doublings > 0; grew != wantGrowth {
			t.Errorf("%s: the population grew: %v", strategy, grew)
		}
	}
}

func TestGridAndSobolCoverTheSpace(t *testing.T) {
	space := []ParameterSpec{{Name: "a", Kind: Int, Min: "1", Max: "4"},
		{Name: "b", Kind: Categorical, List: []string{"w", "x", "y", "z"}}}
	for name, want := range map[string]int{"grid": 16, "sobol": 15} { // Sobol leaves out its first point, the corner
		s, seen := search(t, space, Minimize, 1, name), map[string]bool{}
		for range want {
			seen[fmt.Sprint(s.Space.Format(s.Trial(s.Add(s.Ask())).Point))] = true
		}
		if len(seen) != want || !seen["[3 z]"] {
			t.Errorf("%s visited %v", name, seen)
		}
	}
}

// Bracket s starts ceil(5/(s+1) × 3^s) trials on a budget of 81/3^s.
func TestHyperbandRunsItsBrackets(t *testing.T) {
	s := search(t, mixed, Minimize, 1, "hyperband", "resource_name=epochs", "r_l=81", "eta=3")
	var got []string
	count, budget := 0, 1.0
	for len(got) < 15 {
		p := s.Ask()
		if p.Point[1] != budget || s.Len() > 0 && s.Trial(ID(s.Len()-1)).Group != p.Group {
			got, count, budget = append(got, fmt.Sprintf("%dx%v", count, budget)), 0, p.Point[1]
		}
		count++
		if p.Move == Promote && count == 1 && p.Generation == 4 && p.Point[0] != s.Trial(s.Best()).Score {
			t.Errorf("the last survivor is %v, not the best", p.Point)
		}
		s.Tell(s.Add(p), scored(p.Point[0]))
	}
	want := "81x1 27x3 9x9 3x27 1x81 34x3 11x9 3x27 1x81 15x9 5x27 1x81 8x27 2x81 5x81"
	if strings.Join(got, " ") != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestSparesFeedThePopulation(t *testing.T) {
	s := search(t, plane, Maximize, 1, "pbt", "n_population=5")
	for range 8 {
		s.Add(s.Ask())
	}
	for id := range ID(8) {
		s.Tell(id, scored(float64(id)))
	}
	if p := s.Ask(); p.Move != Exploit || p.Parent != 7 || s.Trial(7).Group != noGroup {
		t.Errorf("got %+v, want the worst member to take after the best spare", p)
	}
}

func TestDistributions(t *testing.T) {
	for _, c := range []struct {
		spec           ParameterSpec
		u, want, error float64
	}{
		{ParameterSpec{Kind: Double, Min: "2", Max: "4"}, 0.25, 2.5, 0},
		{ParameterSpec{Kind: Double, Min: "0.001", Max: "10", Distribution: LogUniform}, 0.25, 0.01, 0},
		{ParameterSpec{Kind: Double, Min: "0", Max: "6", Distribution: Normal}, 0.8413, 4, 0.01}, // one deviation up
		{ParameterSpec{Kind: Double, Min: "1", Max: "1e6", Distribution: LogNormal}, 0.8413, 1e4, 100},
		{ParameterSpec{Kind: Int, Min: "1", Max: "4"}, 0.24, 1, 0}, // the ends are as likely as the middle
		{ParameterSpec{Kind: Int, Min: "1", Max: "4"}, 1, 4, 0},
		{ParameterSpec{Kind: Double, Min: "0.999999", Max: "1"}, 0.5, 0.9999995, 0},
		{ParameterSpec{Kind: Double, Min: "7", Max: "7"}, 0.5, 7, 0},
	} {
		c.spec.Name = "p"
		p, err := newParameter(c.spec)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Quantile(c.u); math.Abs(got-c.want) > c.error || math.Abs(p.Quantile(p.Unit(got))-got) > c.error {
			t.Errorf("%+v at %v gives %v, want %v", c.spec, c.u, got, c.want)
		}
	}
}

func TestAContinuousValueCanLeaveZero(t *testing.T) {
	p, _ := newParameter(ParameterSpec{Name: "p", Kind: Double, Min: "0", Max: "1"})
	v, rng := 0.0, rand.New(rand.NewPCG(1, 1))
	for range 20 {
		v = max(v, p.perturb(0, rng))
	}
	if v != 0.01 {
		t.Errorf("0 moved to %v at most", v)
	}
}

func FuzzParameter(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(true, "1", "9", "3", uint8(1), 0.5)
	f.Add(false, "-1e300", "1e300", "", uint8(2), 1.0)
	f.Add(false, "0.1", "0.7", "0.2", uint8(3), 0.0)
	f.Fuzz(func(t *testing.T, whole bool, low, high, step string, shape uint8, u float64) {
		spec := ParameterSpec{Name: "p", Kind: Double, Min: low, Max: high, Step: step,
			Distribution: []Distribution{Uniform, LogUniform, Normal, LogNormal}[shape%4]}
		if whole {
			spec.Kind = Int
		}
		p, err := newParameter(spec)
		if err != nil || !(u >= 0 && u <= 1) {
			return
		}
		v := p.Quantile(u)
		for _, v := range []float64{v, p.perturb(v, rand.New(rand.NewPCG(uint64(shape), 0)))} {
			back, ok := p.Parse(p.Format(v))
			if !ok || back != v || v < ParseScore(low) || v > ParseScore(high) || math.IsNaN(p.Unit(v)) {
				t.Errorf("%+v gives %v", spec, v)
			}
		}
	})
}

func TestFaultsNameTheirPlace(t *testing.T) {
	one := func(p ParameterSpec) []ParameterSpec { p.Name = "p"; return []ParameterSpec{p} }
	for want, c := range map[string]Config{
		"parameters: there are 0":      {Algorithm: algorithmOf("random")},
		"parameters.x: two parameters": {Parameters: append(plane[:1:1], plane[0]), Algorithm: algorithmOf("random")},
		"parameters.p: min \"1.5\"": {Parameters: one(ParameterSpec{Kind: Int, Min: "1.5", Max: "3"}),
			Algorithm: algorithmOf("random")},
		"parameters.p: logUniform": {Parameters: one(ParameterSpec{Kind: Double, Min: "0", Max: "3",
			Distribution: LogUniform}), Algorithm: algorithmOf("random")},
		"parameters.p: step 0": {Parameters: one(ParameterSpec{Kind: Double, Min: "0", Max: "3", Step: "0"}),
			Algorithm: algorithmOf("random")},
		"parameters.x: grid search": {Parameters: plane, Algorithm: algorithmOf("grid")},
		"parameters: cmaes needs":   {Parameters: plane[:1], Algorithm: algorithmOf("cmaes")},
		"resource_name: unknown": {Parameters: plane,
			Algorithm: algorithmOf("hyperband", "resource_name=z", "r_l=9")},
		"r_l: hyperband needs":          {Parameters: plane, Algorithm: algorithmOf("hyperband", "resource_name=x")},
		"gamma: unknown random setting": {Parameters: plane, Algorithm: algorithmOf("random", "gamma=0.5")},
	} {
		c.Direction = Minimize
		if _, err := New(c); !input.IsBad(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// stopsAt feeds a curve to a rule and returns the report that stops it, or 0.
func stopsAt(w Watch, curve ...float64) int {
	for i, score := range curve {
		if w.Report(score) {
			return i + 1
		}
	}
	w.Succeed()
	return 0
}

func TestStoppingRules(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		rule   Algorithm
		curves [][]float64
		want   []int
	}{
		{ // The first two set the bar at the mean of 3 and 5.
			algorithmOf("medianstop", "min_trials_required=2", "start_step=2"),
			[][]float64{{4, 2, 0}, {6, 4, 0}, {5, 4.1, 0}, {nan, nan, 0}, {4, 9, 9}},
			[]int{0, 0, 2, 2, 0},
		},
		{ // Rungs at 1, 2 and 4, with the bar at the median.
			algorithmOf("asha", "reduction_factor=2"),
			[][]float64{{5, 5, 5, 5}, {6}, {5.5, 6}, {1, 1, 9, 9}, {nan}, {1, 1, 1, 7}},
			[]int{0, 1, 2, 4, 1, 0},
		},
		{algorithmOf("asha", "grace_period=2", "max_t=8"),
			[][]float64{{1, 1, 1, 1, 1, 1, 1, 1}, {9, 1, 9, 9, 9, 9, 9, 9}}, []int{0, 0}},
	} {
		for _, d := range []Direction{Minimize, Maximize} {
			rule, err := NewStopper(c.rule, d)
			if err != nil {
				t.Fatal(err)
			}
			for i, curve := range c.curves {
				curve = slices.Clone(curve)
				if d == Maximize {
					for k := range curve {
						curve[k] = -curve[k]
					}
				}
				if got := stopsAt(rule.Watch(), curve...); got != c.want[i] {
					t.Errorf("%v, %s: curve %v stops at %d, want %d", c.rule, d, curve, got, c.want[i])
				}
			}
		}
	}
}
