package study

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

func rayScenario(t *testing.T, cluster string, settings ...model.Setting) *scenario.Scenario {
	files := map[string]string{"cluster": cluster, "workload": "jobs: [{count: 8, duration: 10m, resources: {CPU: 4}}]"}
	for key, text := range files {
		path := filepath.Join(t.TempDir(), key+".yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings = append(settings, model.Setting{Key: key, Value: path})
	}
	return scenario.New(nil).With(settings...)
}

func TestPlanChoosesRaysSettings(t *testing.T) {
	s := rayScenario(t, `provider: {type: aws}
max_workers: 8
head_node_type: head
available_node_types:
  head: {node_config: {InstanceType: m5.large}}
  worker: {node_config: {InstanceType: m5.xlarge}}
`, model.Setting{Key: "run.until", Value: "idle"})
	required, _ := ParseRequirement("wait_s.max<=3m")
	a, err := Plan(context.Background(), Sweep{Base: s}, Question{Requirements: []Requirement{required}, Budget: 60})
	if err != nil {
		t.Fatal(err)
	}
	const want = "---\n# Change these fields in the cluster file, and run `ray up` again.\n" +
		"idle_timeout_minutes: 0.25\nupscaling_speed: 1000\n"
	if a.Manifests != want || *a.Saving <= 0 {
		t.Errorf("it saves %v by:\n%s", *a.Saving, a.Manifests)
	}
}

func TestKubeRaySettingsAreWrittenInReplicas(t *testing.T) {
	setup, err := rayScenario(t, `kind: RayJob
spec:
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec: {template: &pod {spec: {containers: [{resources: {limits: {cpu: 4}}}]}}}
    workerGroupSpecs: [{groupName: w, numOfHosts: 2, maxReplicas: 8, template: *pod}]
`, model.Setting{Key: "nodes.w.max", Value: "6"}, model.Setting{Key: "autoscaler.idle_timeout", Value: "2m"}).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	const want = `---
# Change these fields in the manifest. This is no patch: as one, it would replace whole lists.
spec:
  rayClusterSpec:
    autoscalerOptions:
      idleTimeoutSeconds: 120
    workerGroupSpecs:
      - groupName: w
        maxReplicas: 3
`
	if text, err := setup.Edited(); string(text) != want || err != nil {
		t.Errorf("%v:\n%s", err, text)
	}
}
