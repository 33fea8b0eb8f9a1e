package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/testkit"
)

func TestInspectKueueSamples(t *testing.T) {
	for name, want := range map[string]struct {
		gpus float64
		says string
	}{
		"two-flavors":             {10, ""},
		"nested-cohorts":          {860, "Kueue would refuse its limits"},
		"admission-check":         {1_000_000_009, "admission checks of ClusterQueue cluster-queue are not modelled"},
		"topology":                {10_000_000, ""},
		"priorities":              {0, "high-priority is 80"},
		"configuration":           {0, "fair sharing is on, and waitForPodsReady is off"},
		"configuration-configmap": {0, "fair sharing is off"},
	} {
		text := execute(t, "", "inspect", "--json", testkit.Data(t, "samples/kueue/"+name+".yaml"))
		var got result.Inspection
		if err := json.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		if got.GPUs != want.gpus || !strings.Contains(text, want.says) {
			t.Errorf("%s: want %+v, got\n%s", name, want, text)
		}
	}
}
