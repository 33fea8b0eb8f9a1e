package decide

// supply is what some nodes have free between them, by type. It rules out most groups
// that do not fit on them, without a trial.
type supply struct {
	unit  unit
	width int    // resources to a vector
	free  Vector // a vector for each type
}

// reset makes it the supply of no nodes.
func (s *supply) reset(in *Situation, u unit) {
	s.unit, s.width = u, len(in.Space)
	s.free = zeroed(s.free, len(in.Types)*s.width)
}

// add counts some nodes of a type that each have left free.
func (s *supply) add(typ int, left Vector, nodes int) {
	free := s.free[typ*s.width:][:s.width]
	for i, amount := range left {
		if amount > 0 {
			free[i] += amount * float64(nodes)
		}
	}
}

// lacks reports whether the bundles of some shape ask for more than is free where they may run.
func (s *supply) lacks(list []Shape) bool {
	const rounding = 1e-6 // more than sums and one-by-one subtraction can differ by
	for _, shape := range list {
		for i, amount := range shape.asks[s.unit] {
			if amount > 0 && amount*float64(shape.Count) > s.freeFor(shape.Bundle, i)*(1+rounding) {
				return true
			}
		}
	}
	return false
}

func (s *supply) freeFor(b *Bundle, resource int) (free float64) {
	for typ := range len(s.free) / s.width {
		if !b.barredFrom(typ) {
			free += s.free[typ*s.width+resource]
		}
	}
	return free
}
