package decide

import "slices"

// Workspace is memory that one round after another can use. Nothing in it sways a
// decision, as long as no Bundle changes once a rule has seen it.
type Workspace struct {
	v1   v1Memory
	v2   v2Memory
	plan planMemory
}

func (s *Situation) workspace() *Workspace {
	if s.Workspace == nil {
		return &Workspace{}
	}
	return s.Workspace
}

// zeroed returns n zero values, in the memory of s if that is enough.
func zeroed[S ~[]T, T any](s S, n int) S {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// spares hands out values that an earlier round has finished with, buffers and all.
type spares[T any] struct {
	all  []*T
	used int
}

func (s *spares[T]) get() *T {
	if s.used == len(s.all) {
		s.all = append(s.all, new(T))
	}
	s.used++
	return s.all[s.used-1]
}
