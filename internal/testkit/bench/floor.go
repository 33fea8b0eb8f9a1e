package main

import (
	"container/heap"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// floor does the least that any simulator must: one encoding/csv pass over a
// generated workload that parses its numbers, and one push and pop of an end
// event for each job, as if none had to wait.
func floor(path string) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	r := csv.NewReader(f)
	r.ReuseRecord = true
	if _, err := r.Read(); err != nil {
		return err
	}
	var ends endHeap
	var numbers [7]float64 // from submit to time_limit
	sum := 0.0
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i := range numbers {
			numbers[i], err = strconv.ParseFloat(strings.TrimSuffix(row[i+1], "Gi"), 64)
			if err != nil {
				return err
			}
		}
		for len(ends) > 0 && ends[0] <= numbers[0] {
			sum += ends.take()
		}
		ends.add(numbers[0] + numbers[1])
	}
	for len(ends) > 0 {
		sum += ends.take()
	}
	fmt.Println(sum)
	return nil
}

// endHeap goes through heap.Fix, since heap.Push and heap.Pop would allocate for
// each value and so raise the floor.
type endHeap []float64

func (h *endHeap) add(end float64) {
	*h = append(*h, end)
	heap.Fix(h, len(*h)-1)
}

func (h *endHeap) take() float64 {
	first, last := (*h)[0], len(*h)-1
	(*h)[0], *h = (*h)[last], (*h)[:last]
	if last > 0 {
		heap.Fix(h, 0)
	}
	return first
}

func (h endHeap) Len() int           { return len(h) }
func (h endHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h endHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *endHeap) Push(x any)        { *h = append(*h, x.(float64)) }

func (h *endHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
