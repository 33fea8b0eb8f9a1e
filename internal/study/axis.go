package study

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Axis is the values to try for one key.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ParseAxis reads KEY=V1,V2. A value may be a range of numbers: 4..64, or with
// a step, 4..64:4. A range of times needs its step: 1m..9m:2m.
func ParseAxis(text string) (Axis, error) {
	s, err := config.Split(text)
	if err != nil {
		return Axis{}, err
	}
	a, seen := Axis{Key: s.Key}, map[string]bool{}
	for item := range strings.SplitSeq(s.Value, ",") {
		values, err := expand(strings.TrimSpace(item))
		if err != nil {
			return a, input.From(err).In(a.Key)
		}
		for _, v := range values {
			if !seen[v] {
				a.Values = append(a.Values, v)
			}
			seen[v] = true
		}
	}
	return a, nil
}

// expand returns the values of a range, or else the item itself.
func expand(item string) ([]string, error) {
	if item == "" {
		return nil, input.Errorf("a value is empty").Fix("write KEY=V1,V2")
	}
	from, rest, isRange := strings.Cut(item, "..")
	to, by, stepped := strings.Cut(rest, ":")
	number, written := parse.Number, func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	if _, err := number(to); stepped && err != nil { // with no step, 1m..5m is a period
		written = func(x float64) string { return model.Seconds(x).String() }
		number = func(text string) (float64, error) {
			span, err := parse.FiniteSpan(text)
			return span.Seconds(), err
		}
	}
	first, err := number(from)
	if !isRange || err != nil { // a path such as ../a.csv is no range
		return []string{item}, nil
	}
	if !stepped {
		by = "1"
	}
	last, lastErr := number(to)
	step, stepErr := number(by)
	if lastErr != nil || stepErr != nil || step == 0 || last < first {
		return nil, input.Errorf("%s is not a range", parse.Quote(item)).
			Fix("write LOW..HIGH or LOW..HIGH:STEP; times need the step")
	}
	steps := math.Floor((last-first)/step + 1e-9)
	if steps >= maxRuns {
		return nil, input.Errorf("the range has more values than the limit of %d", maxRuns)
	}
	values := make([]string, int(steps)+1)
	for i := range values {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(first+float64(i)*step, 'g', 12, 64), 64) // its own output
		values[i] = written(rounded)
	}
	return values, nil
}

// ParseSeeds reads a list such as 1-10 or 1,5,9.
func ParseSeeds(text string) ([]random.Seed, error) {
	var seeds []random.Seed
	for item := range strings.SplitSeq(strings.ReplaceAll(text, "..", "-"), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := parse.Count(from)
		last, lastErr := parse.Count(to)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, input.Errorf("%s is not a list of seeds", parse.Quote(text)).
				Fix("write a range such as 1-10, or 1,5,9")
		}
		if last-first >= maxRuns-len(seeds) {
			return nil, input.Errorf("there are more seeds than the limit of %d", maxRuns)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, random.Seed(seed))
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}
