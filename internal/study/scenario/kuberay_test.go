package scenario

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestGroupPriorityBreaksTies(t *testing.T) {
	const cluster = `kind: RayCluster
spec:
  rayVersion: %s
  enableInTreeAutoscaling: true
  headGroupSpec: {rayStartParams: {num-cpus: "0"}, template: {spec: {containers: [{}]}}}
  workerGroupSpecs:
  - {groupName: low, template: {spec: {containers: [{resources: {limits: {cpu: 4}}}]}}}
  - {groupName: high, priority: 10, maxReplicas: 3, template: {spec: {containers: [{resources: {limits: {cpu: 4}}}]}}}`
	const jobs = "jobs: [{count: 4, duration: 1h, resources: {CPU: 4}}]"
	for version, want := range map[string]map[string]int{
		"2.54.0": {"low": 2, "high": 2},
		"2.56.0": {"low": 1, "high": 3},
	} {
		res := played(t, fromTexts(t, fmt.Sprintf(cluster, version), jobs))
		if !maps.Equal(res.NodesLaunched, want) {
			t.Errorf("Ray %s launched %v, want %v", version, res.NodesLaunched, want)
		}
	}
}

func TestSharesThatCanHangRayAreNoted(t *testing.T) {
	for _, c := range []struct {
		gpus   int
		shares []string
		want   string
	}{
		{8, []string{"0.18"}, "Ray can hang on a share of 0.18 GPU"},
		{2, []string{"0.6"}, "A share of 1 fits as many"},
		{4, []string{"0.5", "1"}, "Ray can hang on this mix"},
		{8, []string{"0.2"}, ""}, {8, []string{"0.33"}, ""}, {1, []string{"0.18"}, ""}, {8, []string{"1", "2"}, ""},
	} {
		jobs := "jobs:"
		for _, share := range c.shares {
			jobs += "\n- {count: 80, duration: 1m, resources: {GPU: " + share + "}}"
		}
		cluster := fmt.Sprintf("nodes: [{name: g, count: 2, gpu: %d}]", c.gpus)
		notes := strings.Join(played(t, fromTexts(t, cluster, jobs, "policy", "ray")).Notes, "\n")
		if !strings.Contains(notes, c.want) || c.want == "" && strings.Contains(notes, "can hang") {
			t.Errorf("%+v: the notes are %q", c, notes)
		}
	}
}

func TestARayHistoryIsReplayed(t *testing.T) {
	const history = "../../read/testdata/ray/http_events.json"
	res := played(t, with(New(nil), "cluster", history, "workload", history, "policy", "recorded"))
	for i, rec := range res.Detail.Records {
		if job := res.Detail.Spec(i); rec.Start != job.Recorded().Run(0).Start {
			t.Errorf("%s started at %v, not %v", job.ID, rec.Start, job.Recorded().Run(0).Start)
		}
	}
	// From the first job, at 1 s, to the end, at 100 s: the head, one worker, and another from 20 s.
	if want := (0.096*99 + 0.526*(99+80)) / 3600; len(res.Detail.Records) != 5 || !near(*res.CostUSD*1e3, want*1e3) {
		t.Errorf("%d jobs cost %v, want %v", len(res.Detail.Records), *res.CostUSD, want)
	}
}
