package study

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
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
	a := planned(t, s, "wait_s.max<=3m")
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

func planned(t *testing.T, s *scenario.Scenario, requirement string) *Answer {
	t.Helper()
	required, _ := ParseRequirement(requirement)
	a, err := Plan(context.Background(), Sweep{Base: s}, Question{Requirements: []Requirement{required}, Budget: 60})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestPlanChangesNothingThatSavesNothing(t *testing.T) {
	a := planned(t, rayScenario(t, "nodes: [{name: w, cpu: 32, price: 1, max: 1}]"), "wait_s.max<=3m")
	if a.Manifests != "" || !maps.Equal(a.Best.Settings, a.Today) {
		t.Errorf("it goes from %v to %v by:\n%s", a.Today, a.Best.Settings, a.Manifests)
	}
}

func TestPlanWithoutPricesCountsTheNodesOfWorkWithoutGPUs(t *testing.T) {
	s := rayScenario(t, "nodes: [{name: w, cpu: 32, max: 1}, {name: g, cpu: 4, gpu: 1, max: 8}]")
	if a := planned(t, s, "wait_s.max<=1h"); a.Minimised != "node_hours" {
		t.Errorf("it minimises %s", a.Minimised)
	}
}

func TestPlanChoosesKarpentersSettings(t *testing.T) {
	const pool = `---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: %s}
  template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%s]}]}}
`
	pools := fmt.Sprintf(pool, "team.a", "20m", "m5.2xlarge") + fmt.Sprintf(pool, "unused", "Never", "m5.large")
	a := planned(t, rayScenario(t, pools, model.Setting{Key: "run.until", Value: "idle"}), "wait_s.max<=3m")
	const key = "karpenter.nodepool.team.a.consolidate_after"
	if a.Today[key] != "20m" || len(a.Axes) != 2 || *a.Saving <= 0 ||
		!strings.Contains(a.Manifests, "consolidateAfter: 0s") || strings.Contains(a.Manifests, "unused") {
		t.Errorf("of %v, it saves %v on %v by:\n%s", a.Axes, *a.Saving, a.Today, a.Manifests)
	}
}
