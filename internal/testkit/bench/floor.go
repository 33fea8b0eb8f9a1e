package main

import (
	"container/heap"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// floorLayout says which columns of a workload hold numbers. The first two are an instant, and a duration or an end.
type floorLayout struct {
	comma   rune
	columns []string
	parse   func(string) (float64, error)
	hasEnd  bool
}

var (
	tableLayout = floorLayout{
		comma: ',', columns: []string{"submit", "duration", "gpus", "cpus", "memory", "instances", "time_limit"},
		parse: func(cell string) (float64, error) { return strconv.ParseFloat(strings.TrimRight(cell, "MGi"), 64) },
	}
	sacctLayout = floorLayout{
		comma: '|', columns: []string{"Submit", "End", "Start", "TimelimitRaw", "NNodes"},
		parse: parseNumberOrDate, hasEnd: true,
	}
)

func parseNumberOrDate(cell string) (float64, error) {
	if !strings.Contains(cell, "T") {
		return strconv.ParseFloat(cell, 64)
	}
	date, err := time.Parse("2006-01-02T15:04:05", cell)
	return float64(date.Unix()), err
}

// floor does the least that any simulator must: one encoding/csv pass over a workload that
// parses its numbers, and one push and pop of an end event for each job, as if none had to wait.
func floor(path string) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if strings.HasSuffix(path, ".csv") {
		return tableLayout.pass(f)
	}
	return sacctLayout.pass(f)
}

func (l floorLayout) pass(workload io.Reader) error {
	r := csv.NewReader(workload)
	r.Comma, r.ReuseRecord = l.comma, true
	header, err := r.Read()
	if err != nil {
		return err
	}
	positions, numbers := make([]int, len(l.columns)), make([]float64, len(l.columns))
	for i, name := range l.columns {
		positions[i] = slices.Index(header, name)
	}
	var ends endHeap
	sum := 0.0
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i, position := range positions {
			numbers[i], err = l.parse(row[position])
			if err != nil {
				return err
			}
		}
		for len(ends) > 0 && ends[0] <= numbers[0] {
			sum += ends.take()
		}
		if !l.hasEnd {
			numbers[1] += numbers[0]
		}
		ends.add(numbers[1])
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
