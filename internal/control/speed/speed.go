// Package speed makes a job's run time depend on where it runs.
package speed

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Part sets the pace of jobs.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Amend: amend, Build: build}

func amend(in *assemble.Inputs) error {
	s := config.Get[Settings](in.Values)
	if s.Spread.High > 0 && s.Spread.Low < 1 {
		return input.Errorf("spreading cannot speed a job up").In("speed.spread").Fix("give at least 1")
	}
	return s.Models.apply(in.Nodes.Types)
}

func build(w *control.Wiring) error {
	m := New(config.Get[Settings](w.Values).Spread, &w.Cluster.Inventory, w.Seed)
	if !m.On() {
		return nil
	}
	w.Engine.Stages.Speed = func(j *engine.Job) float64 { return m.Of(j, j.Shape(), j.Slots()) }
	w.Notef("Run times depend on where jobs run; a job's duration is taken to be its time at speed 1.")
	unlisted := w.TypesWhere(func(t *model.NodeType) bool { return t.Speed == 0 && t.Resources.GPU > 0 })
	if !m.uniform && unlisted != nil {
		w.Notef("No speed is given for %s, so jobs run there at speed 1.", strings.Join(unlisted, ", "))
	}
	return nil
}

// Settings is the speed.* keys. The zero value leaves every job at speed 1.
type Settings struct {
	Models Factors
	Spread random.Range
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("speed.")
	k.Add("models", &s.Models, "how fast jobs run on each GPU model, as in a100=1,t4=0.3; short for nodes.NAME.speed")
	k.Add("spread", &s.Spread,
		"how many times slower a gang runs on more nodes than it needs: a number, or LOW-HIGH to draw one for each job")
}

// Factor is the speed of one GPU model.
type Factor struct {
	Name  string
	Speed float64
}

// Factors is a list of NAME=SPEED.
type Factors []Factor

// UnmarshalText reads pairs separated by commas or semicolons.
func (f *Factors) UnmarshalText(text []byte) error {
	for pair := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		speed, err := parse.Number(strings.TrimSpace(value))
		if err != nil || speed < input.MinSpeed || speed > input.MaxSpeed {
			return input.Errorf("%s is not a speed", parse.Quote(pair)).
				Fix("write MODEL=FACTOR, with a factor from %g to %d", input.MinSpeed, input.MaxSpeed)
		}
		*f = append(*f, Factor{strings.TrimSpace(name), speed})
	}
	return nil
}

// apply sets the Speed of each node type that has a listed model and no speed
// of its own.
func (f Factors) apply(types []model.NodeType) error {
	for _, factor := range f {
		var models []string
		for i := range types {
			t := &types[i]
			models = append(models, t.GPUModel)
			if strings.EqualFold(t.GPUModel, factor.Name) {
				t.Speed = cmp.Or(t.Speed, factor.Speed)
			}
		}
		if !slices.ContainsFunc(models, func(m string) bool { return strings.EqualFold(m, factor.Name) }) {
			slices.Sort(models)
			return input.Unknown("GPU model", factor.Name, slices.Compact(models)).In("speed.models")
		}
	}
	return nil
}

// Model is the speeds on one cluster: a gang goes at the pace of its slowest
// node, and slower still if it is spread.
type Model struct {
	nodes   *cluster.Inventory
	uniform bool
	spread  random.Range
	salt    uint64
	fewest  map[*cluster.Shape]int
}

// New returns the model of a cluster.
func New(spread random.Range, c *cluster.Inventory, seed random.Seed) *Model {
	return &Model{
		nodes: c, uniform: !slices.ContainsFunc(c.Groups, func(g *cluster.Group) bool { return g.Speed != 0 }),
		spread: cmp.Or(spread, random.Range{Low: 1, High: 1}),
		salt:   seed.Stream("sensitivity").Uint64(), fewest: map[*cluster.Shape]int{},
	}
}

// On reports whether any job could run at a speed other than 1.
func (m *Model) On() bool { return !m.uniform || m.spread.High > 1 }

// OfGroup returns the speed of a group's nodes.
func (*Model) OfGroup(g *cluster.Group) float64 { return cmp.Or(g.Speed, 1) }

// Sensitivity returns how many times slower a job is when spread. It depends
// only on the seed and the job, so every policy meets the same jobs.
func (m *Model) Sensitivity(j *engine.Job) float64 {
	if m.spread.Low == m.spread.High {
		return m.spread.Low
	}
	var source rand.PCG
	source.Seed(m.salt, uint64(j.Index()))
	return m.spread.At(float64(source.Uint64()>>11) / (1 << 53))
}

// Of returns how fast a job would run on the slots. Bundles without GPUs do not
// set the pace of a job that has some.
func (m *Model) Of(j *engine.Job, shape *cluster.Shape, slots []cluster.Slot) float64 {
	speed := 0.0
	for _, s := range slots {
		if s.Need.GPU > 0 || shape.Sum.GPU == 0 {
			factor := m.OfGroup(m.nodes.Nodes[s.Node].Group)
			speed = min(cmp.Or(speed, factor), factor)
		}
	}
	if m.spread.High > 1 && len(slots) > 1 && cluster.CountNodes(slots) > m.FewestNodes(shape) {
		speed /= m.Sensitivity(j)
	}
	return speed
}

// FewestNodes returns how many nodes a gang needs at least. One that asks to be
// spread needs a node for each bundle.
func (m *Model) FewestNodes(s *cluster.Shape) int {
	fewest, known := m.fewest[s]
	if known {
		return fewest
	}
	fewest = s.Size
	if s.Request.Strategy != model.Spread && s.Request.Strategy != model.StrictSpread {
		nodes := 0.0
		for _, part := range s.Parts {
			most := 1
			for _, g := range s.Pool.Groups {
				if g.Blank().Fits(part.Need) {
					most = max(most, g.Blank().Copies(part.Need))
				}
			}
			nodes += float64(part.Count) / float64(most)
		}
		fewest = max(1, int(math.Ceil(nodes-1e-9)))
	}
	m.fewest[s] = fewest
	return fewest
}
