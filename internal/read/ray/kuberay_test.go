package ray

import (
	"fmt"
	"strings"
	"testing"
)

// rayCluster has one worker group. The first three parts are more keys of a flow mapping, each ending in a comma.
func rayCluster(spec, head, group, limits string) string {
	return fmt.Sprintf(`
kind: RayCluster
spec: {%s enableInTreeAutoscaling: true,
  headGroupSpec: {template: {spec: {containers: [{%s resources: {limits: {cpu: 1}}}]}}},
  workerGroupSpecs: [{%s groupName: w,
    template: {spec: {containers: [{resources: {limits: {cpu: 4, memory: 8Gi, %s}}}]}}}]}
`, spec, head, group, limits)
}

func TestTheVersionChoosesTheAutoscaler(t *testing.T) {
	const turnedOn = "env: [{name: RAY_enable_autoscaler_v2, value: '1'}],"
	for _, c := range []struct{ spec, head, want string }{
		{"", "", "ray-v2"},
		{"rayVersion: nightly,", "", "ray-v2"},
		{"rayVersion: 2.41.0,", "", "ray-v1"},
		{"rayVersion: 2.9,", "", "ray-v1"},
		{"rayVersion: 2.47.1,", "", "ray-v1"},
		{"rayVersion: 2.50,", "", "ray-v2"},
		{"rayVersion: 3.0.0.dev0,", "", "ray-v2"},
		{"rayVersion: 2.41.0,", turnedOn, "ray-v2"},
		{"rayVersion: 2.41.0, autoscalerOptions: {version: v2},", "", "ray-v2"},
		{"", "image: 'rayproject/ray:2.30.0-py310-gpu',", "ray-v1"},
		{"rayVersion: 2.9.0,", "image: 'docker.io/rayproject/ray:2.54.0',", "ray-v2"},
		{"rayVersion: 2.54.0,", "image: 'example.com/ray:1.2.0',", "ray-v2"},
	} {
		if got := setting(mustRead(t, rayCluster(c.spec, c.head, "", "")), "autoscaler"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestPriorityNeedsARecentRay(t *testing.T) {
	for version, want := range map[string]int{"2.54.0": 0, "2.56.0": 10, "nightly": 10} {
		doc := mustRead(t, rayCluster("rayVersion: "+version+",", "", "priority: 10,", ""))
		if got := doc.Cluster.Types[1].LaunchPriority; got != want {
			t.Errorf("Ray %s: got %d, want %d", version, got, want)
		}
	}
}

func TestPodsHaveDevicesThatTheAutoscalerDoesNotCount(t *testing.T) {
	for _, c := range []struct {
		group, limits, resource string
		has, declares           float64
		note                    string
	}{
		{"", "nvidia.com/mig-2g.20gb: 2", gpu, 2, 0, "MIG"},
		{"", "nvidia.com/mig-3g.40gb: 1, nvidia.com/mig-1g.10gb: 3, nvidia.com/gpu: 0", gpu, 3, 0, "MIG"},
		{"rayStartParams: {num-gpus: '1'},", "nvidia.com/mig-2g.20gb: 2", gpu, 1, 1, ""},
		{"", "nvidia.com/gpu.shared: 1", gpu, 0, 0, "does not pass"},
		{"", "aws.amazon.com/neuroncore: 2", neuronCores, 2, 0, "neuron_cores"},
		{"resources: {neuron_cores: 1},", "aws.amazon.com/neuroncore: 2", neuronCores, 1, 1, ""},
	} {
		doc := mustRead(t, rayCluster("", "", c.group, c.limits))
		group := doc.Cluster.Types[1]
		declares := declared(group)[c.resource]
		group.Declared = nil
		if has := declared(group)[c.resource]; has != c.has || declares != c.declares {
			t.Errorf("%+v: has %v and declares %v", c, has, declares)
		}
		if !strings.Contains(strings.Join(doc.Notes, "\n"), c.note) {
			t.Errorf("%+v: the notes are %q", c, doc.Notes)
		}
	}
}
