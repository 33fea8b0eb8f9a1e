package result

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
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
		if key != "schema" && key != "skipped" && key != "dropped" {
			f.add(key, value)
		}
	}
	for key, jobs := range map[string]int{"wait_s": r.Jobs.Completed + r.Jobs.Running, "jct_s": r.Jobs.Completed} {
		if jobs == 0 { // its 0 would read as the best of times
			for name := range tree[key].(map[string]any) {
				f[key+"."+name] = math.NaN()
			}
		}
	}
	return f, nil
}

// ZeroIfAbsent reports whether a result leaves a figure out when it is 0, as it
// does for a type of node that it never had.
func ZeroIfAbsent(key string) bool {
	return strings.HasPrefix(key, "nodes_launched.") || strings.HasPrefix(key, "cost_by_type.") && !strings.HasSuffix(key, ".price_usd")
}

// InSeconds reports whether the figure with this key is a time in seconds.
func InSeconds(key string) bool { return strings.Contains(key+".", "_s.") }

// InDollars reports whether the figure with this key is money.
func InDollars(key string) bool { return strings.Contains(key+".", "_usd.") }

// IsShare reports whether the figure with this key is a share from 0 to 1.
func IsShare(key string) bool {
	last := key[strings.LastIndexByte(key, '.')+1:]
	return strings.HasPrefix(key, "fragmentation") ||
		slices.Contains([]string{"gpu_allocation", "idle_on_busy_nodes", "fairness", "goal_reached"}, last)
}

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
