package situation

import (
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

type recording struct {
	ID, Scheduler string
	Flags         []string
	Input         json.RawMessage
	Output        map[string]any
}

// recordings returns decisions of Ray 2.54.0's own schedulers.
func recordings(t testing.TB, version string) (all []recording) {
	text := testkit.Gunzipped(t, "testdata/ray_2.54_"+version+".jsonl.gz")
	for decoder := json.NewDecoder(text); ; {
		var r recording
		if err := decoder.Decode(&r); err == io.EOF {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
}

func TestEqualsRay(t *testing.T) {
	for version, want := range map[string]int{"v1": 600, "v2": 596} {
		compared := 0
		for _, r := range recordings(t, version) {
			if slices.Contains(r.Flags, "unstable") || slices.Contains(r.Flags, "shared_min_workers") {
				continue
			}
			answer, err := map[string]Rules{"v1": RayV1, "v2": RayV2}[version].Answer(r.Input, false)
			if err != nil {
				t.Fatalf("%s: %v", r.ID, err)
			}
			text, _ := json.Marshal(answer)
			var got map[string]any
			if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, r.Output) {
				t.Errorf("%s:\n got %v\nwant %v", r.ID, got, r.Output)
			}
			compared++
		}
		if compared != want {
			t.Errorf("compared %d %s decisions, want %d", compared, version, want)
		}
	}
}

func TestRefusesBadSituations(t *testing.T) {
	with := func(keys string) string { return `{"node_types":[{"name":"cpu","resources":{"CPU":2}}],` + keys + `}` }
	const overfull = `{"id":"a","type":"cpu","state":"running","available":{"CPU":3}}`
	for _, c := range [][2]string{
		{`[1]`, "unexpected array; write an object"},
		{`{`, "not a JSON object"},
		{`{}`, "node_types: there are none"},
		{`{"node_type":[]}`, `did you mean "node_types"`},
		{`{"max_workers":"many"}`, "max_workers: unexpected string; write an integer"},
		{with(`"head_type":"cpus"`), `head_type: unknown node type "cpus"`},
		{with(`"demands":[{"resources":{"CPU":-1}}]`), "demands[0].resources.CPU: -1 is out of range"},
		{with(`"demands":[{"resources":{"CPU":1e-9}}]`), "too small"},
		{with(`"launching":[{"type":"cpu","count":1000000000000}]`), "launching[0].count"},
		{with(`"nodes":[{"id":"a","type":"cpu","state":"up"}]`), `unknown state "up"`},
		{with(`"placement_groups":[{"strategy":"PACK"}]`), "no bundles"},
		{with(`"nodes":[` + overfull + `]`), "nodes[0].available.CPU"},
	} {
		line, want := c[0], c[1]
		if _, err := Parse([]byte(line)); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, r := range recordings(f, "v2")[:20] {
		f.Add([]byte(r.Input))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		c, err := Parse(line)
		if err != nil || c.MaxWorkers > 1000 {
			return
		}
		for _, rules := range []Rules{RayV1, RayV2, Cheapest} {
			if _, err := rules.Answer(line, true); err != nil && !input.IsBad(err) {
				t.Fatal(err)
			}
		}
	})
}
