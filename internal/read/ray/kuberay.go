package ray

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/quantity"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

var kubeRayKind = regexp.MustCompile(`(?m)(^[ -]*|")kind"?\s*:\s*["']?Ray(Cluster|Job|Service)(List)?\b`)

// DefaultKubeRaySpeed is the upscaling speed of every upscalingMode but Conservative.
const DefaultKubeRaySpeed = 1000

// unlimitedReplicas is the maxReplicas of a group that gives none.
const unlimitedReplicas = math.MaxInt32

// clusterKeys says where each kind of object keeps its cluster, under spec.
var clusterKeys = map[string][]string{
	"RayCluster": nil, "RayJob": {"rayClusterSpec"}, "RayService": {"rayClusterConfig"},
}

// MatchKubeRay reports whether text holds a RayCluster, RayJob or RayService.
func MatchKubeRay(head string, _ table.Options) bool {
	hasCluster := strings.Contains(head, "headGroupSpec") || strings.Contains(head, "clusterSelector")
	return hasCluster && kubeRayKind.MatchString(head)
}

// ReadKubeRay reads the one Ray cluster among a file's Kubernetes objects.
func ReadKubeRay(f *source.File, _ table.Options) (*model.Document, error) {
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	docs, err := yamldoc.ParseAll(f.Name, text)
	if err != nil {
		return nil, err
	}
	r := newReader("kuberay")
	objects := r.Objects(docs)
	var clusters []yamldoc.Value
	for _, o := range objects {
		keys, isRay := clusterKeys[r.Text(o.Get("kind"))]
		if spec := o.Get("spec").Get(keys...); isRay && spec.Exists() {
			clusters = append(clusters, spec)
			r.doc.KubeRay = &model.KubeRayLayout{Path: append([]string{"spec"}, keys...), Hosts: map[string]int{}}
		}
	}
	switch {
	case len(clusters) == 0:
		r.Fail(input.Errorf("no object here describes a Ray cluster").At(f.Name, 0).
			Fix("give the RayCluster itself, or a RayJob or RayService that includes one"))
	case len(clusters) > 1:
		r.Fail(clusters[1].Errorf("this is a second Ray cluster").Fix("keep one to a file"))
	default:
		r.NoteCount("Objects other than the Ray cluster were skipped: %d.", len(objects)-1)
		r.readSpec(clusters[0])
	}
	return r.result()
}

func (r *reader) readSpec(spec yamldoc.Value) {
	head := spec.Get("headGroupSpec")
	if !head.Exists() {
		r.Fail(head.Errorf("the head group is missing").Fix("every RayCluster needs one"))
	}
	r.readGroup(head, model.NodeType{Name: "headgroup", Head: true, Count: 1})
	version := r.rayVersion(spec)
	maxWorkers := 0
	for _, g := range r.List(spec.Get("workerGroupSpecs")) {
		count := func(key string, fallback int) int {
			return min(yamldoc.Read(r, g.Get(key), parse.Count, fallback), math.MaxInt32)
		}
		hosts := max(min(count("numOfHosts", 1), input.MaxNodes), 1)
		t := model.NodeType{Name: r.Text(g.Get("groupName"))}
		t.Min, t.Max = count("minReplicas", 0)*hosts, count("maxReplicas", unlimitedReplicas)*hosts
		t.Count = min(max(count("replicas", 0)*hosts, t.Min), t.Max)
		r.doc.KubeRay.Hosts[t.Name] = hosts
		if t.Name == "" {
			r.Fail(g.Get("groupName").Errorf("the group has no name").Fix("every worker group needs one"))
		}
		if yamldoc.Read(r, g.Get("suspend"), parse.Bool, false) {
			t.Count, t.Min, t.Max = 0, 0, 0
			r.Note("%s is suspended, so it has no pods and gets none.", t.Name)
		}
		if hosts > 1 {
			r.Note("%s has %d hosts to a replica. Its limits count hosts, "+
				"which are launched and removed here one by one, not in whole replicas.", t.Name, hosts)
		}
		t.LaunchPriority = r.priority(g, version)
		r.readGroup(g, t)
		maxWorkers = min(maxWorkers+t.Max, math.MaxInt32)
	}

	options, speed := spec.Get("autoscalerOptions"), DefaultKubeRaySpeed
	switch mode, modes := options.Get("upscalingMode"), []string{"Default", "Aggressive", "Conservative"}; {
	case r.Text(mode) == "Conservative":
		speed = 1
	case mode.Exists() && !slices.Contains(modes, r.Text(mode)):
		r.Fail(mode.Wrap(input.Unknown("mode", r.Text(mode), modes)))
	}
	r.set(spec, "policy", "ray")
	r.set(options, "autoscaler", r.autoscaler(spec, version))
	r.set(spec, "autoscaler.max_workers", maxWorkers)
	r.set(options.Get("upscalingMode"), "autoscaler.upscaling_speed", speed)
	idle := options.Get("idleTimeoutSeconds")
	r.set(idle, "autoscaler.idle_timeout", yamldoc.Read(r, idle, parse.FiniteSpan, model.Minute))
	r.Note("A node here is a pod. The machines under the pods are not modelled and pods have no price; " +
		"set nodes.NAME.price, in dollars an hour.")
}

// container returns the container that runs Ray in a group's pods.
func (r *reader) container(group yamldoc.Value) yamldoc.Value {
	at := group.Get("template", "spec", "containers")
	containers := r.List(at)
	if len(containers) == 0 {
		r.Fail(at.Errorf("the pod has no container").Fix("the first one must run Ray"))
		return at
	}
	return containers[0]
}

// readGroup adds t with the resources that the autoscaler derives for a group:
// for each, the first source that is present.
func (r *reader) readGroup(g yamldoc.Value, t model.NodeType) {
	own, params := g.Get("resources"), g.Get("rayStartParams")
	pod := r.container(g).Get("resources")
	a := amounts{}
	first := func(name string, sources ...yamldoc.Value) {
		if at := slices.IndexFunc(sources, yamldoc.Value.Exists); at >= 0 {
			a[name] = yamldoc.Read(r, sources[at], quantity.Whole[int64], 0)
		}
	}
	devices := func(matches func(key string) bool) (found yamldoc.Value) {
		for _, f := range slices.Concat(r.Fields(pod.Get("limits")), r.Fields(pod.Get("requests"))) {
			if matches(f.Key) && yamldoc.Read(r, f.Value, quantity.Whole[int64], 0) > 0 {
				return f.Value
			}
		}
		return found
	}
	first(cpu, own.Get("CPU"), params.Get("num-cpus"), pod.Get("limits", "cpu"), pod.Get("requests", "cpu"))
	isGPU := func(key string) bool { return strings.HasSuffix(key, "gpu") }
	first(gpu, own.Get("GPU"), params.Get("num-gpus"), devices(isGPU))
	first(memory, own.Get("memory"), params.Get("memory"), pod.Get("limits", "memory"), pod.Get("requests", "memory"))
	first("TPU", own.Get("TPU"), devices(func(key string) bool { return key == "google.com/tpu" }))
	if _, known := a[cpu]; !known {
		r.Fail(pod.Errorf("Ray cannot tell how many CPUs group %s has", parse.Quote(t.Name)).
			Fix("set a cpu limit, or num-cpus in rayStartParams"))
	}
	r.addCustom(a, own, params.Get("resources"))
	selector := g.Get("template", "spec", "nodeSelector")
	generation := tpuGenerations[r.Text(selector.Get("cloud.google.com/gke-tpu-accelerator"))]
	topology := selector.Get("cloud.google.com/gke-tpu-topology")
	if a["TPU"] > 0 && generation != "" && topology.Exists() {
		a[tpuHead(generation, r.chips(topology))] = 1
	}
	if params.Get("labels").Exists() {
		r.Note("The autoscaler ignores the labels in the rayStartParams of %s, and so does this run. "+
			"Move them to the group's labels.", t.Name)
	}

	live := r.started(g, t.Name, a)
	t.Resources = r.resources(g, live)
	t.Labels, t.IdleTimeout = r.labels(g.Get("labels")), r.seconds(g.Get("idleTimeoutSeconds"))
	if _, known := a[memory]; !known {
		t.Resources.Memory = model.Unlimited
	}
	if t.Resources.Memory == model.Unlimited || !maps.Equal(live, a) {
		t.Declared = new(r.resources(g, a))
	}
	if t.Resources.GPU > 0 {
		t.GPUModel = cmp.Or(t.Labels[acceleratorLabel], r.Text(selector.Get("cloud.google.com/gke-accelerator")))
	}
	t.Spot = t.Labels["ray.io/market-type"] == "spot"
	r.add(g, t)
}

var tpuGenerations = map[string]string{
	"tpu-v4-podslice": "v4", "tpu-v5-lite-device": "v5e", "tpu-v5-lite-podslice": "v5e",
	"tpu-v5p-slice": "v5p", "tpu-v6e-slice": "v6e",
}

// addCustom adds a group's other resources: those of its own map or, if that is
// empty, those of the JSON quoted for the shell in rayStartParams.
func (r *reader) addCustom(a amounts, own, param yamldoc.Value) {
	if fields := r.Fields(own); len(fields) > 0 || !param.Exists() {
		for _, f := range fields {
			a[f.Key] = yamldoc.Read(r, f.Value, quantity.Whole[int64], 0)
		}
		return
	}
	var custom map[string]uint32
	text := r.Text(param)
	if len(text) < 2 || json.Unmarshal([]byte(strings.ReplaceAll(text[1:len(text)-1], `\`, "")), &custom) != nil {
		r.Fail(param.Errorf("Ray's autoscaler cannot read these resources").
			Fix(`write whole numbers in quoted JSON, as in '"{\"custom\": 2}"'`))
	}
	for name, n := range custom {
		a[name] = int64(n)
	}
}
