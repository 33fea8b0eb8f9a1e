package price

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// List is a user's own machines, which go before the built-in ones. The nil List has only those.
type List map[string]Machine // by name in lower case

// Lookup finds a machine of a cloud, ignoring case. It has no size and no price if it is unknown.
func (l List) Lookup(cloud, name string) Machine {
	m, own := l[strings.ToLower(name)]
	if !own {
		m, _ = Lookup(cloud, name)
	}
	m.Cloud = cloud
	return m
}

// Find is Lookup for a name from any cloud.
func (l List) Find(name string) Machine { return cmp.Or(l[strings.ToLower(name)], Find(name)) }

// Has reports whether a name is one of the user's own.
func (l List) Has(name string) bool { return l[strings.ToLower(name)].Name != "" }

// Add adds a machine, or replaces its namesake.
func (l List) Add(m Machine) { l[strings.ToLower(m.Name)] = m }

// SetPrice gives the machine a user's price in one market.
func (m *Machine) SetPrice(spot bool, perHour model.Dollars) {
	if spot {
		m.spot = &model.Price{PerHour: perHour}
	} else {
		m.onDemand = &model.Price{PerHour: perHour}
	}
}
