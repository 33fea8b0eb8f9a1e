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
	return s.Models.apply(in)
}

func build(w *control.Wiring) error {
	s := config.Get[Settings](w.Values)
	m := New(s.Spread, &w.Cluster.Inventory, w.Seed)
	if !m.On() && len(s.Models) == 0 {
		return nil
	}
	recorded, oracle := newHardware(&w.Inputs, s.Models), w.Engine.World().Oracle()
	w.SpeedBasis = func(j *engine.Job) float64 { return m.recordedPace(recorded, j, oracle.Spec(j.Submission())) }
	w.Engine.Stages.Speed = func(j *engine.Job) float64 { return m.Of(j, j.Shape(), j.Slots()) / w.SpeedBasis(j) }
	if s.Spread.Low != s.Spread.High {
		w.Draws("how much spreading slows each job")
	}
	noteBasis(w, recorded)
	unlisted := w.TypesWhere(func(t *model.NodeType) bool { return t.Speed == 0 && t.Resources.GPU > 0 })
	if !m.uniform && unlisted != nil {
		w.Notef("No speed is given for %s, so jobs run there at speed 1.", strings.Join(unlisted, ", "))
	}
	return nil
}

// noteBasis says what durations are taken to be, and what becomes of time limits.
func noteBasis(w *control.Wiring, recorded *hardware) {
	relative, limited := 0, false
	for i := range w.Jobs {
		if _, known := recorded.speedOf(&w.Jobs[i]); known {
			relative++
		}
		limited = limited || w.Jobs[i].TimeLimit > 0
	}
	const depend = "Run times depend on where jobs run; "
	if relative == 0 {
		w.Notef(depend + "a job's duration is taken to be its time at speed 1.")
	} else {
		w.Notef(depend + "a recorded run time already includes the speed of the nodes that it was recorded on, " +
			"so only other node types or GPU models change it.")
	}
	if others := len(w.Jobs) - relative; relative > 0 && others > 0 {
		w.Notef("Jobs whose hardware the record does not show (%d) are taken to have run at speed 1.", others)
	}
	if limited {
		w.Notef("Time limits are scaled with speed: on slower nodes a job's limit grows with its run time, " +
			"so none is killed for that.")
	}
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

// of returns the speed of a model, or 0 if it is not listed.
func (f Factors) of(gpuModel string) float64 {
	for _, factor := range f {
		if strings.EqualFold(factor.Name, gpuModel) {
			return factor.Speed
		}
	}
	return 0
}

// apply sets the Speed of each node type that has a listed model and no speed of its own.
// A model may also be one that only the cluster's file or the record has.
func (f Factors) apply(in *assemble.Inputs) error {
	if len(f) == 0 {
		return nil
	}
	for i := range in.Nodes.Types {
		t := &in.Nodes.Types[i]
		t.Speed = cmp.Or(t.Speed, f.of(t.GPUModel))
	}
	var models []string
	for _, t := range slices.Concat(in.Nodes.Types, in.FiledTypes) {
		models = append(models, t.GPUModel)
	}
	for i := range in.Jobs {
		recorded := in.Jobs[i].RecordedModel()
		if recorded != "" && !slices.Contains(models, recorded) {
			models = append(models, recorded)
		}
	}
	for _, factor := range f {
		if !slices.ContainsFunc(models, func(m string) bool { return strings.EqualFold(m, factor.Name) }) {
			slices.Sort(models)
			return input.Unknown("GPU model", factor.Name, slices.Compact(models)).In("speed.models")
		}
	}
	return nil
}

// paceOn returns how fast a job goes on a type of node. The speed of a type with GPUs is that of its GPUs.
func paceOn(t *model.NodeType, withGPUs bool) float64 {
	if t.Resources.GPU > 0 && !withGPUs {
		return 1
	}
	return cmp.Or(t.Speed, 1)
}

// slower returns the lower of two speeds, of which the first is 0 if there is none yet.
func slower(soFar, speed float64) float64 { return min(cmp.Or(soFar, speed), speed) }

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

// OfGroup returns the speed of a group's nodes for a shape.
func (*Model) OfGroup(g *cluster.Group, s *cluster.Shape) float64 {
	return paceOn(g.NodeType, s.Sum.GPU > 0)
}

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
			speed = slower(speed, m.OfGroup(m.nodes.Nodes[s.Node].Group, shape))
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
