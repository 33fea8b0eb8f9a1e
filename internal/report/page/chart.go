package page

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Chart is series, or a map, on two axes.
type Chart struct {
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Series []Series `json:"series,omitempty"`
	Map    *Map     `json:"map,omitempty"`
	// Linked charts of one section share their X range, cursor and zoom.
	Linked bool `json:"linked"`
	// Start, if set, is the date at which X is 0. X must be in Seconds, and is
	// then written as dates in Start's time zone, unless it is logarithmic.
	Start time.Time `json:"-"`
}

// Axis says what a direction measures.
type Axis struct {
	Label string `json:"label"`
	Unit  Unit   `json:"unit"`
	// Log needs every value to be above zero.
	Log bool `json:"log,omitempty"`
	// Fit lets the axis start away from zero.
	Fit bool `json:"fit,omitempty"`
	// Down puts the least at the top.
	Down bool `json:"down,omitempty"`
	// Names, if set, makes X an axis of categories. A value is then an index into it.
	Names []string `json:"names,omitempty"`
}

// Unit selects how ticks are placed and values written.
type Unit string

// The units.
const (
	Number  Unit = "number"
	Count   Unit = "count" // ticks are whole
	Seconds Unit = "seconds"
	Share   Unit = "share" // from 0 to 1, written in percent
	Dollars Unit = "dollars"
)

// Series is points and how to draw them. Those of a line rise in X.
type Series struct {
	Name   string `json:"name"`
	Style  Style  `json:"style"`
	Colour Colour `json:"colour"`
	X      Values `json:"x"`
	Y      Values `json:"y"`
	// Labels, if set, names each mark.
	Labels []string `json:"labels,omitempty"`
}

// Style is a way to draw a series.
type Style string

// The lines, and then the marks, whose points may come in any order.
const (
	Line   Style = "line"
	Dashed Style = "dashed"
	Steps  Style = "steps" // each value holds until the next
	Area   Style = "area"  // steps, filled
	Shade  Style = "shade" // steps, faintly filled and with no outline

	Dots  Style = "dots"
	Rings Style = "rings"
	Links Style = "links" // a stroke between each pair of points
	Trail Style = "trail" // bold dots, joined in order
)

// Add appends a point.
func (s *Series) Add(x, y float64) { s.X, s.Y = append(s.X, x), append(s.Y, y) }

// Mark appends a point that has a name.
func (s *Series) Mark(x, y float64, label string) {
	s.Add(x, y)
	s.Labels = append(s.Labels, label)
}

// Values is numbers, written to seven digits. One that is not finite is a gap.
type Values []float64

// MarshalJSON implements json.Marshaler.
func (v Values) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, 8*len(v)+2), '[')
	for i, x := range v {
		if i > 0 {
			b = append(b, ',')
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			b = append(b, "null"...)
		} else {
			b = strconv.AppendFloat(b, x, 'g', 7, 64)
		}
	}
	return append(b, ']'), nil
}

// Map is a percentage for each named row in each equal step of X, from 0 to End.
// The last step may be cut short.
type Map struct {
	Rows  []string `json:"rows"`
	Step  float64  `json:"step"`
	End   float64  `json:"end"`
	Cells []byte   `json:"cells"` // row by row
}

// Absent is the cell of a row that was not there.
const Absent = 255

// drawing is a chart as the browser gets it.
type drawing struct {
	Chart
	Calendar *calendar `json:"calendar,omitempty"`
}

// cleaned leaves out the series that have no points.
func (c Chart) cleaned(clean func(string) string) drawing {
	all := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = clean(texts[i])
		}
		return texts
	}
	c.X.Label, c.Y.Label = clean(c.X.Label), clean(c.Y.Label)
	c.X.Names = all(c.X.Names)
	c.Series = slices.DeleteFunc(slices.Clone(c.Series), func(s Series) bool { return len(s.X) == 0 })
	for i := range c.Series {
		s := &c.Series[i]
		s.Name, s.Labels = clean(s.Name), all(s.Labels)
	}
	if c.Map != nil {
		c.Map = &Map{all(c.Map.Rows), c.Map.Step, c.Map.End, c.Map.Cells}
	}
	return drawing{c, c.calendar()}
}
