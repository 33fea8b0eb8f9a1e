package history

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rehearse/rehearse/internal/base/input"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// In these, every field that must be dropped has SECRET in its value, and the rest must be kept.
const (
	secretMetadata = `{"uid":"1","name":"a","labels":{"app":"train"},"resourceVersion":"SECRET",
		"managedFields":"SECRET","annotations":{"gpu-fraction":"0.5","example.com/token":"SECRET",
		"kubectl.kubernetes.io/last-applied-configuration":"SECRET"}}`
	secretSpec = `{"priority":9007199254740993,"nodeSelector":{"pool":"a100"},"volumes":[{"name":"SECRET"}],
		"imagePullSecrets":[{"name":"SECRET"}],"serviceAccountName":"SECRET","aFieldToCome":"SECRET",
		"nodeName":{"aMapWhereTextBelongs":{"a":"SECRET"}},
		"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":{}}]}},
		"initContainers":[{"restartPolicy":"Always","args":["SECRET"]}],
		"containers":[{"name":"main","image":"SECRET","command":["SECRET"],"env":[{"name":"A","value":"SECRET"}],
			"livenessProbe":{"exec":{"command":["SECRET"]}},"ports":[{"hostPort":80}],
			"resources":{"limits":{"nvidia.com/gpu":"1"}}}]}`
	secretTemplate = `{"metadata":{"annotations":{"a":"SECRET"}},"spec":` + secretSpec + `}`
	secretStatus   = `{"conditions":[{"type":"Failed","status":"True","message":"SECRET"}]}`
)

func TestOnlyWhatIsAllowedIsKept(t *testing.T) {
	for kind, fields := range map[string]string{
		"Pod": `"spec":` + secretSpec + `,"status":{"phase":"Failed","message":"SECRET",
			"containerStatuses":[{"image":"SECRET","state":{"terminated":{"finishedAt":"t","message":"SECRET"}}}]}`,
		"Job":        `"spec":{"suspend":false,"template":` + secretTemplate + `},"status":` + secretStatus,
		"Workload":   `"spec":{"podSets":[{"count":2,"template":` + secretTemplate + `}]},"status":` + secretStatus,
		"JobSet":     `"spec":{"replicatedJobs":[{"template":{"spec":{"template":` + secretTemplate + `}}}]}`,
		"PyTorchJob": `"spec":{"pytorchReplicaSpecs":{"Worker":{"replicas":3,"template":` + secretTemplate + `}}}`,
		"TrainJob":   `"spec":{"trainer":{"numNodes":2,"env":[{"value":"SECRET"}]},"initializer":"SECRET"}`,
		"RayJob": `"spec":{"entrypoint":"SECRET","runtimeEnvYAML":"SECRET","rayClusterSpec":{"headGroupSpec":
			{"rayStartParams":{"redis-password":"SECRET"},"template":` + secretTemplate + `}}}`,
		"ResourceClaim": `"spec":{"devices":{"config":[{"opaque":"SECRET"}],
			"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu.nvidia.com","count":2}}]}}`,
		"ClusterQueue": `"spec":{"namespaceSelector":{},"fairSharing":{"weight":"2"},
			"resourceGroups":[{"flavors":[{"name":"a100"}]}]},"status":"SECRET"`,
		"DaemonSet": `"spec":{"template":` + secretTemplate + `},"status":"SECRET"`,
		"NodePool": `"spec":{"weight":5,"replicas":2,"limits":{"cpu":"8"},"disruption":{"consolidateAfter":"1m",
			"consolidationPolicy":"WhenEmpty","budgets":[{"nodes":"0","schedule":"@daily","duration":"1h",
			"reasons":["Empty"]}]},"template":{"metadata":{"labels":{"a":"b"},"annotations":{"a":"SECRET"}},
			"spec":{"requirements":[{"key":"a","operator":"In","values":["b"],"minValues":1}],"expireAfter":"1h",
			"taints":[{"key":"a"}],"startupTaints":[{"key":"b"}],"terminationGracePeriod":"1h",
			"nodeClassRef":{"group":"g","kind":"EC2NodeClass","name":"a"}}}}`,
		"EC2NodeClass": `"spec":{"userData":"SECRET","role":"SECRET","tags":{"a":"SECRET"},"amiFamily":"AL2",
			"amiSelectorTerms":[{"alias":"al2@latest","owner":"SECRET"}],"instanceStorePolicy":"RAID0",
			"subnetSelectorTerms":[{"id":"SECRET"}],"blockDeviceMappings":[{"deviceName":"/dev/xvda",
			"rootVolume":true,"ebs":{"volumeSize":"99Gi","kmsKeyID":"SECRET"}}],"kubelet":{"maxPods":9,"podsPerCore":2,
			"clusterDNS":["SECRET"],"kubeReserved":{"cpu":"1"},"systemReserved":{"cpu":"1"},
			"evictionHard":{"memory.available":"5%"}}},"status":"SECRET"`,
		"NodeClass": `"spec":{"certificateBundles":"SECRET","ephemeralStorage":{"size":"9Gi","kmsKeyID":"SECRET"}}`,
		"PodGroup":  `"spec":{"minMember":2,"schedulingPolicy":{"gang":{"minCount":2}}}`,
		"Secret":    `"data":{"a":"SECRET"}`,
	} {
		whole := `{"apiVersion":"v1","kind":"` + kind + `","metadata":` + secretMetadata + "," + fields + "}"
		o, err := Keep("v1", kind, []byte(whole))
		check(t, err)
		if strings.Contains(string(o.text), "SECRET") {
			t.Errorf("a secret is left in %s", o.text)
		}
		want, got := leaves(t, whole), leaves(t, string(o.text))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", kind, diff)
		}
	}
}

// leaves gives each scalar that is no secret, and each empty selector, by its path.
func leaves(t *testing.T, text string) map[string]any {
	found := map[string]any{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			visit(path, value[0])
		case map[string]any:
			if strings.HasSuffix(path, "Selector") {
				found[path] = len(value)
			}
			for name, field := range value {
				visit(path+"."+name, field)
			}
		default:
			if value != "SECRET" && !strings.HasSuffix(path, ".env.name") {
				found[path] = value
			}
		}
	}
	var whole any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&whole))
	visit("", whole)
	return found
}

const sample = header +
	`{"type":"ADDED","time":"2026-03-01T10:00:00.25Z","object":{"apiVersion":"v1","kind":"Pod","metadata":{"uid":"1"}}}
{"type":"GAP","from":"2026-03-01T10:00:00.25Z","time":"2026-03-01T10:01:00.25Z","kind":"Pod"}
{"type":"DELETED","time":"2026-03-01T10:01:00.25Z","object":{"apiVersion":"v1","kind":"Pod","metadata":{"uid":"1"}}}
{"type":"MARK","time":"2026-03-01T10:01:00.25Z"}
`

func TestTheFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	f, err := Open(path)
	check(t, err)
	pod, err := Keep("v1", "Pod", []byte(`{"metadata":{"uid":"1"}}`))
	check(t, err)
	start := time.Date(2026, 3, 1, 11, 0, 0, 250_000_001, time.FixedZone("", 3600))
	later := start.Add(time.Minute)
	f.Put(start, pod)
	f.Put(later, pod)
	f.Replace(later, Kind{Name: "Node"}, nil)
	f.Gap(start, later, "Pod")
	f.Replace(later, Kind{Name: "Pod"}, nil)
	f.Mark(start) // the clock was set back
	check(t, f.Close())
	got, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(sample, string(got)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestAFileCutAnywhereIsMended(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	for size := range len(sample) + 1 {
		check(t, os.WriteFile(path, []byte(sample[:size]), 0o600))
		f, err := Open(path)
		check(t, err)
		check(t, f.Close())
		got, err := os.ReadFile(path)
		check(t, err)
		want := sample[:max(len(header), strings.LastIndex(sample[:size], "\n")+1)]
		if string(got) != want {
			t.Fatalf("cut at %d, got %q", size, got)
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	for _, text := range []string{"id,gpus", strings.Replace(sample, ":1}", ":2}", 1), header + "{\n{}"} {
		check(t, os.WriteFile(path, []byte(text), 0o600))
		_, refusal := Open(path)
		got, err := os.ReadFile(path)
		check(t, err)
		if !input.IsBad(refusal) || string(got) != text {
			t.Errorf("%q became %q, with the error %v", text, got, refusal)
		}
	}
}

func TestAFileHasOneWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	f, err := Open(path)
	check(t, err)
	_, err = Open(path)
	if !input.IsBad(err) {
		t.Errorf("got %v", err)
	}
	check(t, f.Close())
}
