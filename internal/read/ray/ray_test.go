package ray

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/testkit"
)

func read(text string) (*model.Document, error) {
	f, err := source.New("cluster.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if MatchKubeRay(f.Head(), table.Options{}) {
		return ReadKubeRay(f, table.Options{})
	}
	return ReadCluster(f, table.Options{})
}

func mustRead(t *testing.T, text string) *model.Document {
	t.Helper()
	doc, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func setting(doc *model.Document, key string) string {
	for _, s := range doc.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// declared returns what the autoscaler is told of a type, without zeros.
func declared(t model.NodeType) map[string]float64 {
	r := t.Resources
	if t.Declared != nil {
		r = *t.Declared
	}
	all := map[string]float64{"CPU": r.CPU.Float(), "GPU": r.GPU.Float(), "memory": float64(r.Memory)}
	for _, n := range r.Named {
		all[n.Name] = n.Amount.Float()
	}
	maps.DeleteFunc(all, func(_ string, n float64) bool { return n == 0 })
	return all
}

// TestRealFiles compares with what Ray's own code derives before auto-fill.
func TestRealFiles(t *testing.T) {
	dir := testkit.Data(t, "samples", "ray")
	var expected map[string]struct {
		Error      string
		Head       string  `json:"head_node_type"`
		MaxWorkers int     `json:"max_workers"`
		Speed      float64 `json:"upscaling_speed"`
		Idle       float64 `json:"idle_timeout_minutes"`
		Types      []struct {
			Name      string
			Resources map[string]float64
			Labels    map[string]string
			Min       int `json:"min_workers"`
			Max       int `json:"max_workers"`
		} `json:"node_types"`
	}
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil || json.Unmarshal(text, &expected) != nil || len(expected) < 21 {
		t.Fatalf("cannot use expected.json: %v", err)
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			kube := strings.HasPrefix(name, "kuberay")
			if MatchKubeRay(string(text), table.Options{}) != kube ||
				MatchCluster(string(text), table.Options{}) == kube {
				t.Error("the format is not recognised")
			}
			doc, err := read(string(text))
			if want.Error != "" {
				if !input.IsBad(err) || !strings.Contains(err.Error(), "template") {
					t.Fatalf("got %v", err)
				}
				return
			}
			if err != nil || len(doc.Cluster.Types) != len(want.Types) {
				t.Fatalf("got %+v, %v", doc, err)
			}
			for key, value := range map[string]string{
				"max_workers":     strconv.Itoa(want.MaxWorkers),
				"upscaling_speed": strconv.FormatFloat(want.Speed, 'g', -1, 64),
				"idle_timeout":    model.Seconds(60 * want.Idle).String(),
			} {
				if got := setting(doc, "autoscaler."+key); got != value {
					t.Errorf("%s is %s, want %s", key, got, value)
				}
			}
			for i, w := range want.Types {
				got := doc.Cluster.Types[i]
				if got.Name != w.Name || got.Min != w.Min || got.Max != w.Max || got.Head != (w.Name == want.Head) ||
					!maps.Equal(got.Labels, w.Labels) {
					t.Errorf("got %+v, want %+v", got, w)
				}
				resources := declared(got)
				for key, n := range w.Resources {
					if resources[key] != n {
						t.Errorf("%s has %v %s, want %v", w.Name, resources[key], key, n)
					}
					delete(resources, key)
				}
				delete(resources, "TPU-v4-16-head")
				if filled := len(resources) > 0; filled != strings.HasPrefix(name, "aws") {
					t.Errorf("%s: auto-fill gave %v", w.Name, resources)
				}
			}
		})
	}
}

const aws = `
provider: {type: aws, region: us-east-1}
head_node_type: head
available_node_types:
  head: {node_config: {InstanceType: m5.large}, resources: {CPU: 0}}
  gpu: {node_config: {InstanceType: g4dn.xlarge, InstanceMarketOptions: {MarketType: spot}}, max_workers: 8}
`

func TestAutoFillOnAWS(t *testing.T) {
	doc := mustRead(t, aws)
	head, gpu := doc.Cluster.Types[0], doc.Cluster.Types[1]
	if len(declared(head)) != 0 || head.Resources.Memory != 6012954214 || head.Count != 1 {
		t.Errorf("the head declares %v and has %v", declared(head), head.Resources)
	}
	want := map[string]float64{"CPU": 4, "GPU": 1, "memory": 12025908428, "accelerator_type:T4": 1}
	if !maps.Equal(declared(gpu), want) {
		t.Errorf("got %v, want %v", declared(gpu), want)
	}
	if !gpu.Spot || gpu.Price.PerHour != 0.1894 || !gpu.Price.Estimated || gpu.GPUModel != "T4" {
		t.Errorf("got %+v at %+v", gpu, gpu.Price)
	}
}

func TestAttachedGPUsArePriced(t *testing.T) {
	doc := mustRead(t, `
provider: {type: gcp}
available_node_types:
  ray_head_default:
    resources: {CPU: 4, GPU: 2}
    node_config: {machineType: n1-standard-4,
      guestAccelerators: [{acceleratorType: nvidia-tesla-t4, acceleratorCount: 2}]}`)
	if got := doc.Cluster.Types[0].Price.PerHour; got < 0.8899 || got > 0.8901 {
		t.Errorf("got %v, want 0.19 + 2 x 0.35", got)
	}
}

func TestWarnsAboutTraps(t *testing.T) {
	for text, want := range map[string]string{
		aws: "no top-level max_workers, so Ray stops at 2",
		strings.Replace(aws, "g4dn.xlarge", "p5.4xlarge", 1):        "The price of gpu (p5.4xlarge) is unknown",
		strings.Replace(aws, "us-east-1", "eu-west-1", 1):           "those of us-east-1, not eu-west-1",
		strings.Replace(aws, "type: aws", "type: vsphere", 1):       "gpu declares no resources",
		strings.Replace(aws, "CPU: 0", "gpu: 1", 1):                 "its own is spelt GPU",
		aws + "worker_start_ray_commands: [ray start --num-cpus=1]": "passes --num-cpus, which is not read",
	} {
		if notes := strings.Join(mustRead(t, text).Notes, "\n"); !strings.Contains(notes, want) {
			t.Errorf("want %q in:\n%s", want, notes)
		}
	}
}

const rayJob = `
kind: RayJob
spec:
  rayClusterSpec:
    enableInTreeAutoscaling: true
    autoscalerOptions: {upscalingMode: Conservative, env: [{name: RAY_enable_autoscaler_v2, value: "0"}]}
    headGroupSpec:
      template: {spec: {containers: [{resources: {requests: {cpu: 500m}}}]}}
    workerGroupSpecs:
    - groupName: gpu
      replicas: 9
      maxReplicas: 3
      idleTimeoutSeconds: 5
      template: {spec: {containers: [{resources: {limits: {cpu: 4, memory: 1.5Gi, amd.com/gpu: 2}}}]}}
`

func TestClusterInsideJobOrService(t *testing.T) {
	for _, text := range []string{rayJob,
		strings.NewReplacer("RayJob", "RayService", "rayClusterSpec", "rayClusterConfig").Replace(rayJob)} {
		doc := mustRead(t, text)
		head, gpu := doc.Cluster.Types[0], doc.Cluster.Types[1]
		if head.Resources.CPU != model.One || gpu.Count != 3 || gpu.Resources.String() != "2 GPU, 4 CPU, 1.5 GiB" ||
			*gpu.IdleTimeout != 5*model.Second {
			t.Errorf("got %+v and %+v", head, gpu)
		}
		if setting(doc, "autoscaler") != "ray-v1" || setting(doc, "autoscaler.upscaling_speed") != "1" {
			t.Errorf("got %+v", doc.Settings)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, old, new, want string }{
		{aws, "head_node_type: head", "head_node_type: haed",
			`cluster.yaml:3: head_node_type: unknown node type "haed"`},
		{aws, "max_workers: 8", "max_worker: 8", `did you mean "max_workers"`},
		{aws, "max_workers: 8", "max_workers: 8, min_workers: 3", "below the 3 that min_workers add up to"},
		{aws, "max_workers: 8", "max_workers: 0, min_workers: 1", "above the maximum"},
		{aws, "g4dn.xlarge", "z9.mega", "not in the built-in list"},
		{aws, "CPU: 0", "CPU: 0.5", "not a whole number"},
		{aws, "CPU: 0", "GPU: 100000", "too much for one node"},
		{aws, "type: aws", "type: AWS", "write aws"},
		{aws, "type: aws, ", "", "the provider is missing"},
		{rayJob, "cpu: 500m", "", "cannot tell how many CPUs"},
		{rayJob, "1.5Gi", "lots", "is not a quantity"},
		{rayJob, "replicas: 9", "rayStartParams: {resources: '{\"a\": 1}'}", "cannot read these resources"},
		{rayJob, "groupName: gpu", "groupName: headgroup", "used twice"},
		{rayJob, "kind: RayJob", strings.TrimSpace(rayJob) + "\n---\nkind: RayJob", "a second Ray cluster"},
	} {
		_, err := read(strings.Replace(c.text, c.old, c.new, 1))
		if !input.IsBad(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(aws)
	f.Add(rayJob)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil && !input.IsBad(err) {
			t.Fatal(err)
		}
	})
}
