package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

// axCase is what the BackendSimulator of Ax 0.3.7 did on generated calls. It is
// free of Ax's bugs for CleanSteps steps.
type axCase struct {
	ID         string
	Options    json.RawMessage
	CleanSteps int `json:"clean_steps"`
	Steps      []map[string]any
}

// unordered sorts the completed trials, which Ax lists as it noticed them.
func unordered(value any) any {
	if object, ok := value.(map[string]any); ok {
		index := func(item any) float64 {
			if trial, ok := item.([]any); ok {
				item = trial[0]
			}
			return item.(float64)
		}
		slices.SortFunc(object["completed"].([]any), func(a, b any) int { return cmp.Compare(index(a), index(b)) })
	}
	return value
}

func TestBackendMatchesAxUntilItsFirstBug(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := testkit.Gunzipped(t, "testdata/ax_cases.jsonl.gz")
	cases, steps := 0, 0
	for recordings := json.NewDecoder(file); recordings.More(); cases++ {
		var c axCase
		must(recordings.Decode(&c))
		var in, out bytes.Buffer
		requests := json.NewEncoder(&in)
		must(requests.Encode(map[string]any{"op": "new", "options": c.Options}))
		for _, step := range c.Steps {
			call := maps.Clone(step)
			delete(call, "result")
			delete(call, "state")
			must(requests.Encode(call))
			in.WriteString(`{"op":"state"}` + "\n")
		}
		if code := Execute(t.Context(), []string{"backend"}, &in, &out, io.Discard); code != 0 {
			t.Fatalf("exit code %d", code)
		}
		replies := json.NewDecoder(&out)
		next := func() any {
			var reply map[string]any
			must(replies.Decode(&reply))
			if reply["error"] != nil {
				t.Fatalf("case %s: %v", c.ID, reply)
			}
			return unordered(reply["result"])
		}
		next()
		for i, step := range c.Steps[:min(c.CleanSteps+1, len(c.Steps))] {
			got, want := []any{next(), next()}, []any{unordered(step["result"]), unordered(step["state"])}
			if clean := i < c.CleanSteps; reflect.DeepEqual(got, want) != clean {
				t.Fatalf("case %s, step %d of %d clean ones, %v:\ngot %v\nAx  %v",
					c.ID, i, c.CleanSteps, step["op"], got, want)
			}
		}
		steps += c.CleanSteps
	}
	t.Logf("%d steps match", steps)
	if cases != 200 {
		t.Errorf("read %d cases", cases)
	}
}
