package scenario

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Named is an entry in a table of names. Names ignore case, hyphens and
// underscores.
type Named struct {
	Name, Alias string
}

func (n Named) named() Named { return n }

type entry interface{ named() Named }

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func sameName(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

// find returns the entry with a name, or an error that suggests the nearest.
func find[T entry](what, name string, table []T) (*T, error) {
	for i, e := range table {
		if n := e.named(); sameName(n.Name, name) || n.Alias != "" && sameName(n.Alias, name) {
			return &table[i], nil
		}
	}
	return nil, input.Unknown(what, name, namesOf(table))
}

func namesOf[T entry](table []T) []string {
	names := make([]string, len(table))
	for i, e := range table {
		names[i] = e.named().Name
	}
	return names
}

func checkNames(s *Settings) error {
	if _, err := findPolicy(s.Policy); err != nil {
		return err
	}
	if _, err := s.Autoscaler.preset(); err != nil {
		return err
	}
	if s.Placement == "" || sameName(s.Placement, slurmPolicy) {
		return nil
	}
	_, err := find("placement", s.Placement, placements)
	return err
}
