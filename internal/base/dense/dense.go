// Package dense uses slices as maps whose keys are small, dense ids.
package dense

// At returns the element at an id, first extending the slice to it with zero values.
func At[T any, ID ~int | ~int32](s *[]T, id ID) *T {
	if int(id) >= len(*s) {
		*s = append(*s, make([]T, int(id)+1-len(*s))...)
	}
	return &(*s)[id]
}
