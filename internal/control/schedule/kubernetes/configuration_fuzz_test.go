package kubernetes

import (
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// FuzzConfiguration wants an error that the user can mend, or at least one profile.
func FuzzConfiguration(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(`{"percentageOfNodesToScore": "50", "profiles": [{"plugins": {"score": {"disabled": [{"name": "*"}]}},
		"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {
		"type": "RequestedToCapacityRatio", "resources": [{"name": "cpu", "weight": 2}],
		"requestedToCapacityRatio": {"shape": [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]}
		}}}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		m := model.Manifest{Kind: "KubeSchedulerConfiguration", JSON: []byte(text)}
		all, err := readProfiles(model.Manifests{m}, func(string, ...any) {})
		if err != nil && !input.IsBad(err) || err == nil && len(all) == 0 {
			t.Fatalf("%d profiles, and %v", len(all), err)
		}
	})
}
