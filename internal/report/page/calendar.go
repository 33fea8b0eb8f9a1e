package page

import (
	"slices"
	"time"
)

// calendar lets the browser write X as a date, whatever its own zone and its knowledge of others.
type calendar struct {
	// Start is the Unix time of X = 0, in seconds.
	Start  float64      `json:"start"`
	Zone   string       `json:"zone"`
	Shifts []clockShift `json:"shifts"`
}

// clockShift says by how many seconds the zone's clocks are ahead of UTC, from an X on.
type clockShift struct {
	From  float64 `json:"from"`
	Ahead int     `json:"ahead"`
}

// calendar returns nil for a chart without dates.
func (c *Chart) calendar() *calendar {
	if c.Start.IsZero() || c.X.Log {
		return nil
	}
	end := 0.0
	if c.Map != nil {
		end = c.Map.End
	}
	for _, s := range c.Series {
		end = max(end, slices.Max(s.X))
	}
	seconds := func(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
	cal := &calendar{Start: seconds(c.Start), Zone: c.Start.Location().String()}
	const maxShifts = 200
	for at := c.Start; !at.IsZero() && seconds(at) <= cal.Start+end && len(cal.Shifts) < maxShifts; {
		_, ahead := at.Zone()
		cal.Shifts = append(cal.Shifts, clockShift{seconds(at) - cal.Start, ahead})
		_, at = at.ZoneBounds()
	}
	return cal
}
