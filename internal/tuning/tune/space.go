package tune

import (
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
)

const maxParameters = 1000

// Space is the parameters of a search, in the order declared.
type Space []Parameter

// Point holds one value for each parameter of a Space. It is never changed once made.
type Point []float64

// NewSpace checks the specs. An error's column is "parameters.NAME".
func NewSpace(specs []ParameterSpec) (Space, error) {
	if len(specs) == 0 || len(specs) > maxParameters {
		return nil, input.Errorf("there are %d parameters", len(specs)).In("parameters").
			Fix("list 1 to %d", maxParameters)
	}
	space := make(Space, 0, len(specs))
	for _, spec := range specs {
		p, err := newParameter(spec)
		if err == nil && space.Index(spec.Name) >= 0 {
			err = input.Errorf("two parameters have this name")
		}
		if err != nil {
			return nil, err.In("parameters." + spec.Name)
		}
		space = append(space, *p)
	}
	return space, nil
}

// Index returns the position of the named parameter, or -1.
func (s Space) Index(name string) int {
	return slices.IndexFunc(s, func(p Parameter) bool { return p.Name == name })
}

// each makes a list with one entry for each parameter.
func each[T any](s Space, entry func(i int) T) []T {
	list := make([]T, len(s))
	for i := range list {
		list[i] = entry(i)
	}
	return list
}

// Names lists the parameters' names.
func (s Space) Names() []string { return each(s, func(i int) string { return s[i].Name }) }

// Format writes each value of a point.
func (s Space) Format(point Point) []string {
	return each(s, func(i int) string { return s[i].Format(point[i]) })
}

// FormatByName is Format, as a map from the parameters' names.
func (s Space) FormatByName(point Point) map[string]string {
	texts := make(map[string]string, len(s))
	for i := range s {
		texts[s[i].Name] = s[i].Format(point[i])
	}
	return texts
}

// Parse is the inverse of Format.
func (s Space) Parse(texts []string) (point Point, ok bool) {
	if len(texts) != len(s) {
		return nil, false
	}
	point = make(Point, len(s))
	for i := range s {
		point[i], ok = s[i].Parse(texts[i])
		if !ok {
			return nil, false
		}
	}
	return point, true
}

func (s Space) sample(rng *rand.Rand) Point {
	return each(s, func(i int) float64 { return s[i].Quantile(rng.Float64()) })
}

// at maps a point of the unit cube into the space.
func (s Space) at(unit []float64) Point {
	return each(s, func(i int) float64 { return s[i].Quantile(unit[i]) })
}

// Unit maps a point into the unit cube.
func (s Space) Unit(point Point) []float64 {
	return each(s, func(i int) float64 { return s[i].Unit(point[i]) })
}
