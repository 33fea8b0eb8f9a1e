// Package heap is the min-heap under the event loop, the queues and the
// placement index. container/heap would cost an interface call per comparison
// and an allocation per push, which is most of a run's time budget.
package heap

import "math"

// Item is a value with its place in the order: lowest Key, then lowest Tie.
type Item[T any] struct {
	Value T
	Key   int64
	Tie   uint64
}

// Before reports whether a comes out of a heap before b.
func (a *Item[T]) Before(b *Item[T]) bool {
	return a.Key < b.Key || a.Key == b.Key && a.Tie < b.Tie
}

// FloatKey maps numbers to keys in the same order. Both zeros and NaN give 0.
func FloatKey(f float64) int64 {
	switch {
	case f > 0:
		return int64(math.Float64bits(f))
	case f < 0:
		return -int64(math.Float64bits(-f))
	}
	return 0
}

// Heap is a four-way min-heap: half the levels of a binary one, so half the
// cache misses. The zero value is empty. Element 0 is the least.
type Heap[T any] []Item[T]

const fan = 4

// Push adds a value.
func (h *Heap[T]) Push(key int64, tie uint64, value T) {
	item := Item[T]{value, key, tie}
	s := append(*h, item)
	i := len(s) - 1
	for i > 0 {
		parent := (i - 1) / fan
		if !item.Before(&s[parent]) {
			break
		}
		s[i] = s[parent]
		i = parent
	}
	s[i] = item
	*h = s
}

// Pop removes and returns the least item. The heap must not be empty.
func (h *Heap[T]) Pop() Item[T] {
	s := *h
	least, last := s[0], s[len(s)-1]
	s = s[:len(s)-1]
	if len(s) > 0 {
		s.sink(0, last)
	}
	*h = s
	return least
}

// Order restores the heap after items were appended or removed directly.
func (h Heap[T]) Order() {
	if len(h) < 2 {
		return
	}
	for i := (len(h) - 2) / fan; i >= 0; i-- {
		h.sink(i, h[i])
	}
}

// Keep drops the items for which keep returns false.
func (h *Heap[T]) Keep(keep func(*Item[T]) bool) {
	kept := (*h)[:0]
	for i := range *h {
		if keep(&(*h)[i]) {
			kept = append(kept, (*h)[i])
		}
	}
	kept.Order()
	*h = kept
}

func (h Heap[T]) sink(i int, item Item[T]) {
	for {
		first := i*fan + 1
		if first >= len(h) {
			break
		}
		children := h[first:min(first+fan, len(h))]
		least := 0
		for c := 1; c < len(children); c++ {
			if children[c].Before(&children[least]) {
				least = c
			}
		}
		if !children[least].Before(&item) {
			break
		}
		h[i] = children[least]
		i = first + least
	}
	h[i] = item
}
