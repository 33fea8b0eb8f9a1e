package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Kind is one of Katib's four parameter types.
type Kind string

// The kinds of parameter. Discrete values are ordered; Categorical ones are not.
const (
	Double      Kind = "double"
	Int         Kind = "int"
	Discrete    Kind = "discrete"
	Categorical Kind = "categorical"
)

// Distribution says how the values of a Double or an Int are drawn. A normal is
// centred on the range, with a sixth of it as its deviation, and cut at the ends.
type Distribution string

// The distributions, as Katib spells them.
const (
	Uniform    Distribution = "uniform"
	LogUniform Distribution = "logUniform"
	Normal     Distribution = "normal"
	LogNormal  Distribution = "logNormal"
)

// maxExact bounds integers and step counts, so that a float64 holds them exactly.
const maxExact = 1e15

// ParameterSpec is a parameter as Katib writes it, with every value as text.
type ParameterSpec struct {
	Name         string       `json:"name"`
	Kind         Kind         `json:"type"`
	Min          string       `json:"min,omitempty"`
	Max          string       `json:"max,omitempty"`
	Step         string       `json:"step,omitempty"`
	Distribution Distribution `json:"distribution,omitempty"`
	List         []string     `json:"list,omitempty"`
}

// Parameter is one dimension of a search. Its values are numbers; for a list
// they are indices into it.
type Parameter struct {
	Name string
	Kind Kind

	list           []string
	min, max, step float64 // step is 0 if continuous; otherwise max is the last value on the grid
	decimals       int     // digits after the point that a value on the grid needs
	log, normal    bool
}

func newParameter(spec ParameterSpec) (*Parameter, *input.Error) {
	p := &Parameter{Name: spec.Name, Kind: spec.Kind}
	switch {
	case spec.Name == "":
		return nil, input.Errorf("a parameter has no name")
	case spec.Kind == Double || spec.Kind == Int:
		return p, p.setRange(spec)
	case spec.Kind == Discrete || spec.Kind == Categorical:
		return p, p.setList(spec)
	}
	return nil, input.Unknown("parameterType", string(spec.Kind), []string{"double", "int", "discrete", "categorical"})
}

func (p *Parameter) setList(spec ParameterSpec) *input.Error {
	if len(spec.List) == 0 || spec.Min+spec.Max+spec.Step != "" {
		return input.Errorf("a %s parameter takes a list, and no min, max or step", spec.Kind)
	}
	p.list = slices.Clone(spec.List)
	p.max, p.step = float64(len(spec.List)-1), 1
	if spec.Kind == Discrete && !slices.ContainsFunc(p.list, func(s string) bool { return math.IsNaN(ParseScore(s)) }) {
		slices.SortStableFunc(p.list, func(a, b string) int { return cmp.Compare(ParseScore(a), ParseScore(b)) })
	}
	return nil
}

func (p *Parameter) setRange(spec ParameterSpec) *input.Error {
	if spec.Min == "" || spec.Max == "" || len(spec.List) > 0 {
		return input.Errorf("a parameter of type %s takes min and max, and no list", spec.Kind)
	}
	if spec.Kind == Int && spec.Step == "" {
		spec.Step = "1"
	}
	for _, field := range []struct {
		name, text string
		value      *float64
	}{{"min", spec.Min, &p.min}, {"max", spec.Max, &p.max}, {"step", cmp.Or(spec.Step, "0"), &p.step}} {
		v := ParseScore(field.text)
		switch {
		case math.IsNaN(v) || math.Abs(v) > 1e300:
			return input.Errorf("%s %q is not a finite number", field.name, field.text)
		case spec.Kind == Int && (v != math.Trunc(v) || math.Abs(v) > maxExact):
			return input.Errorf("%s %q is not an integer of at most 15 digits", field.name, field.text).
				Fix("use the type double")
		}
		*field.value = v
	}
	p.log = spec.Distribution == LogUniform || spec.Distribution == LogNormal
	p.normal = spec.Distribution == Normal || spec.Distribution == LogNormal
	known := []string{"uniform", "logUniform", "normal", "logNormal"}
	switch {
	case spec.Distribution != "" && !slices.Contains(known, string(spec.Distribution)):
		return input.Unknown("distribution", string(spec.Distribution), known)
	case p.min > p.max:
		return input.Errorf("min %s is above max %s", spec.Min, spec.Max).Fix("swap them")
	case p.log && p.min <= 0:
		return input.Errorf("%s needs a min above 0, not %s", spec.Distribution, spec.Min)
	case spec.Step == "":
		return nil
	case p.step <= 0:
		return input.Errorf("step %s is not above 0", spec.Step)
	case max(math.Abs(p.min), math.Abs(p.max))/p.step > maxExact:
		return input.Errorf("step %s is too fine for this range", spec.Step).Fix("leave it out to search continuously")
	}
	p.decimals = max(decimals(p.min), decimals(p.step))
	last := math.Round((p.max - p.min) / p.step)
	if p.nth(last) > p.max {
		last--
	}
	p.max = p.nth(last)
	return nil
}

func decimals(v float64) int {
	_, fraction, _ := strings.Cut(strconv.FormatFloat(v, 'f', -1, 64), ".")
	return len(fraction)
}

// rounded drops the digits that strconv would not print in this format.
func rounded(v float64, format byte, digits int) float64 {
	var buf [32]byte
	v, _ = strconv.ParseFloat(string(strconv.AppendFloat(buf[:0], v, format, digits, 64)), 64)
	return v + 0 // turns -0 into 0
}

// nth returns value number i of the grid, free of binary noise.
func (p *Parameter) nth(i float64) float64 { return rounded(p.min+i*p.step, 'f', p.decimals) }

// size returns the number of values on the grid, or 0 if there is none.
func (p *Parameter) size() int {
	if p.step == 0 {
		return 0
	}
	return int(math.Round((p.max-p.min)/p.step)) + 1
}

// snap returns the legal value nearest to v. A continuous value keeps six
// digits, or more if the range is narrow for its size.
func (p *Parameter) snap(v float64) float64 {
	v = min(max(v, p.min), p.max)
	switch {
	case p.step > 0:
		return p.nth(math.Round((v - p.min) / p.step))
	case p.min == p.max:
		return v
	}
	digits := 6 + int(min(max(math.Log10(math.Abs(v)/(p.max-p.min)), 0), 11))
	return min(max(rounded(v, 'g', digits), p.min), p.max)
}

// span returns the interval, on the parameter's own scale, that the unit
// interval maps to. On a grid the end values get as wide a cell as the others.
func (p *Parameter) span() (low, high float64) {
	low, high = p.min-p.step/2, p.max+p.step/2
	if p.log {
		return math.Log(max(low, p.min/2)), math.Log(high)
	}
	return low, high
}

// withinThreeSigma is the mass of a normal that is left after cutting it at the ends.
const withinThreeSigma = 0.9973002039367398

// Quantile maps u in [0, 1] to a legal value, so that a uniform u gives the
// parameter's distribution.
func (p *Parameter) Quantile(u float64) float64 {
	if p.normal {
		u = 0.5 + math.Sqrt2*math.Erfinv((2*u-1)*withinThreeSigma)/6
	}
	low, high := p.span()
	v := low + u*(high-low)
	if p.log {
		v = math.Exp(v)
	}
	return p.snap(v)
}

// Unit is the inverse of Quantile.
func (p *Parameter) Unit(v float64) float64 {
	low, high := p.span()
	if low == high {
		return 0.5
	}
	if p.log {
		v = math.Log(v)
	}
	u := min(max((v-low)/(high-low), 0), 1)
	if p.normal {
		u = 0.5 + math.Erf((u-0.5)*6/math.Sqrt2)/withinThreeSigma/2
	}
	return u
}

// perturb moves a number a fifth up or down and a discrete value one place,
// stopping at the ends. A category has no neighbours, so it is sometimes redrawn.
func (p *Parameter) perturb(v float64, rng *rand.Rand) float64 {
	const redrawCategory = 0.25
	width := p.max - p.min
	// Without the cap, a range such as 0.9 to 0.99 would only ever see its ends.
	move := min(0.2*math.Abs(v), width/4)
	switch {
	case p.Kind == Categorical && rng.Float64() < redrawCategory:
		return p.Quantile(rng.Float64())
	case p.Kind == Categorical:
		return v
	case p.Kind == Discrete:
		move = 1
	case v == 0 || p.min < 0 && p.max > 0:
		move = max(move, width/100) // scaling alone can neither leave zero nor cross it
	}
	move = max(move, p.step)
	if rng.IntN(2) == 0 {
		move = -move
	}
	return p.snap(v + move)
}

// Format writes a value as a trial receives it.
func (p *Parameter) Format(v float64) string {
	switch size := math.Abs(v); {
	case p.list != nil:
		return p.list[int(v)]
	case size != 0 && (size < 1e-7 || size > maxExact):
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// Parse is the inverse of Format. It does not hold a number to the range.
func (p *Parameter) Parse(text string) (v float64, ok bool) {
	if p.list != nil {
		i := slices.Index(p.list, text)
		if i < 0 { // the same number may be spelt another way
			i = slices.IndexFunc(p.list, func(item string) bool { return ParseScore(item) == ParseScore(text) })
		}
		return float64(i), i >= 0
	}
	v = ParseScore(text)
	return v, !math.IsNaN(v) && (v > 0 || !p.log)
}

// Holds reports whether v is within the range, on the grid or not.
func (p *Parameter) Holds(v float64) bool { return v >= p.min-p.step/2 && v <= p.max+p.step/2 }
