package result

import (
	"encoding/json"
	"math"
	"strconv"
)

// Figures is a result's numbers by their JSON keys joined with dots, such as
// "wait_s.p95". An entry of a list goes by its "name", "type" or "by", or else
// its position. A null, such as the cost of an unpriced cluster, is NaN, and
// so is a wait or a completion time over no jobs.
type Figures map[string]float64

// Figures returns every number of the result, so that tables and requirements
// can name any of them.
func (r *Result) Figures() (Figures, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := json.Unmarshal(data, &tree); err != nil {
		return nil, err
	}
	f := Figures{}
	for key, value := range tree {
		if isFigure(key) {
			f.add(key, value)
		}
	}
	for key, hasJobs := range map[string]bool{"wait_s": r.HasWaits(), "jct_s": r.HasCompletionTimes()} {
		if !hasJobs { // its 0 would read as the best of times
			for name := range tree[key].(map[string]any) {
				f[key+"."+name] = math.NaN()
			}
		}
	}
	return f, nil
}

// isFigure reports whether the numbers under one of a result's own keys are figures.
func isFigure(key string) bool { return key != "schema" && key != "skipped" && key != "dropped" }

func (f Figures) add(key string, value any) {
	switch v := value.(type) {
	case nil:
		f[key] = math.NaN()
	case float64:
		f[key] = v
	case map[string]any:
		for name, inner := range v {
			f.add(key+"."+name, inner)
		}
	case []any:
		for i, inner := range v {
			name := strconv.Itoa(i)
			if entry, ok := inner.(map[string]any); ok {
				for _, label := range []string{"by", "type", "name"} {
					if given, ok := entry[label].(string); ok {
						name = given
					}
				}
			}
			f.add(key+"."+name, inner)
		}
	}
}
