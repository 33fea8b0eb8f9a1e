package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
	byHost    = "kubernetes.io/hostname"
)

// kubeNode is an item of a list: a node with 8 CPUs and 4 GPUs.
func kubeNode(name, labels string) string {
	return fmt.Sprintf("\n- {metadata: {name: %s, labels: {%s}}, "+
		"status: {allocatable: {cpu: 8, memory: 8Gi, nvidia.com/gpu: 4}}}", name, labels)
}

// kubePod is an item of a list: a pod that comes at so many hundred seconds, and runs for a thousand.
type kubePod struct {
	name, namespace         string
	at, cpus, gpus          int
	labels, metadata, ports string
	spec                    string
}

func (p kubePod) String() string {
	at := func(s int) string { return fmt.Sprintf("2024-01-01T%02d:%02d:%02dZ", s/3600, s/60%60, s%60) }
	if p.namespace == "" {
		p.namespace = "x"
	}
	return fmt.Sprintf(`
- metadata: {name: %s, namespace: %s, creationTimestamp: %s, labels: {%s}, %s}
  spec: {containers: [{ports: [%s], resources: {requests: {cpu: %d, memory: %[7]dGi, nvidia.com/gpu: %d}}}], %s}
  status: {phase: Succeeded, startTime: %[3]s, containerStatuses: [{state: {terminated: {finishedAt: %[10]s}}}]}`,
		p.name, p.namespace, at(100*p.at), p.labels, p.metadata, p.ports, p.cpus, p.gpus, p.spec, at(100*p.at+1000))
}

func podList(pods ...kubePod) string {
	list := "items:"
	for _, p := range pods {
		list += p.String()
	}
	return list
}

func term(app, topology, more string) string {
	return fmt.Sprintf("{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s, %s}", app, topology, more)
}

func requiring(term string) string {
	return "affinity: {podAffinity: {" + required + ": [" + term + "]}}"
}
func shunning(term string) string {
	return "affinity: {podAntiAffinity: {" + required + ": [" + term + "]}}"
}
func spreading(term string) string { return "topologySpreadConstraints: [" + term + "]" }

func TestRulesBetweenPods(t *testing.T) {
	nodes := "items:" + kubeNode("n-1", "zone: a, own: n-1, disk: ssd") + kubeNode("n-2", "zone: a, own: n-2") +
		kubeNode("n-3", "zone: b, "+byHost+": third")
	const (
		first = "nodeSelector: {" + byHost + ": n-1}"
		gang  = "scheduling.x-k8s.io/pod-group: g, app: w"
	)
	expression := func(kind, e string) string {
		return "affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [{" + kind + ": [" + e + "]}]}}}"
	}
	apartByZone := shunning(term("w", "zone", ""))
	for _, c := range []struct {
		rule string
		pods []kubePod
		want string
	}{
		{"a host port is taken once for each protocol", []kubePod{
			{name: "a", ports: "{hostPort: 80}", spec: first},
			{name: "b", ports: "{hostPort: 80, protocol: UDP}", spec: first},
			{name: "c", ports: "{containerPort: 80}", spec: first},
			{name: "d", at: 1, ports: "{containerPort: 80}", spec: first + ", hostNetwork: true"},
		}, "x/a:0@n-1 x/b:0@n-1 x/c:0@n-1 x/d:10@n-1"},
		{"and for each address", []kubePod{
			{name: "a", ports: "{hostPort: 80, hostIP: 10.0.0.1}", spec: first},
			{name: "b", ports: "{hostPort: 80, hostIP: 10.0.0.2}", spec: first},
			{name: "c", at: 1, ports: "{hostPort: 80, hostIP: 0.0.0.0}", spec: first},
		}, "x/a:0@n-1 x/b:0@n-1 x/c:10@n-1"},
		{"anti-affinity holds both ways, within a namespace", []kubePod{
			{name: "a", spec: first + ", " + apartByZone},
			{name: "b", at: 1, labels: "app: w", namespace: "y", spec: first},
			{name: "c", at: 2, labels: "app: w", spec: first},
		}, "x/a:0@n-1 y/b:1@n-1 x/c:10@n-1"},
		{"or in all", []kubePod{
			{name: "a", labels: "app: w", namespace: "y", spec: first},
			{name: "b", at: 1, spec: shunning(term("w", "zone", "namespaceSelector: {}"))},
		}, "y/a:0@n-1 x/b:1@n-3"},
		{"a start lets a pod that requires it start", []kubePod{
			{name: "a", spec: requiring(term("w", byHost, ""))},
			{name: "b", at: 2, labels: "app: w", spec: "nodeSelector: {zone: b}"},
		}, "x/a:2@n-3 x/b:2@n-3"},
		{"spread counts missing domains as empty", []kubePod{
			{name: "a", labels: "app: w", spec: first + ", " + spreading(term("w", "zone", "minDomains: 2"))},
			{name: "b", at: 1, labels: "app: w", spec: first + ", " + spreading(term("w", "zone", "minDomains: 2"))},
		}, "x/a:0@n-1 x/b:10@n-1"},
		{"a gang that too few nodes could keep apart", []kubePod{
			{name: "a", labels: gang, spec: apartByZone}, {name: "b", labels: gang, spec: apartByZone},
			{name: "c", labels: gang, spec: apartByZone}, {name: "d", at: 1, spec: first},
		}, "x/g:unschedulable x/d:1@n-1"},
		{"each part of a gang has its own selector", []kubePod{
			{name: "a", labels: gang, cpus: 7, gpus: 1, spec: "nodeSelector: {zone: b}"},
			{name: "b", labels: gang, cpus: 7, spec: first}, {name: "c", at: 1, cpus: 7, spec: first},
		}, "x/g:0@n-3 x/c:10@n-1"},
		{"a node is selected by any label of its own", []kubePod{
			{name: "a", spec: "nodeSelector: {own: n-2}"}, {name: "b", spec: "nodeSelector: {" + byHost + ": third}"},
			{name: "c", spec: expression("matchExpressions", "{key: own, operator: DoesNotExist}")},
			{name: "d", spec: expression("matchFields", "{key: metadata.name, operator: In, values: [n-3]}")},
		}, "x/a:0@n-2 x/b:0@n-3 x/c:0@n-3 x/d:0@n-3"},
	} {
		for _, policy := range []string{"kubernetes", "ray", "fgd"} {
			const typical = "id,submit,duration,gpus\na,0,1,1\n"
			s := fromTexts(t, nodes, podList(c.pods...), "policy", policy, "workload.typical", typical)
			if got := outline(played(t, s)); got != c.want {
				t.Errorf("%s, policy %s: got %s, want %s", c.rule, policy, got, c.want)
			}
		}
	}
}

// drawnPod is a pod with the rules that it was given, which a referee checks by means of its own.
type drawnPod struct {
	app, port          string
	near, apart, among string // topologies, or empty; the pods are those of its own app
}

// referee notes each start that breaks a rule.
type referee struct {
	jobs   map[string]drawnPod
	broken []string
	// eager is set for a policy that leaves no job waiting if it fits.
	eager bool
}

func (r *referee) Elapse(v engine.View, _ model.Time) {
	for class := range v.Queues()[0].Classes {
		if r.eager && v.Fits(class.Shape()) {
			r.broken = append(r.broken, fmt.Sprintf("%s fits at %v, but waits", class.First().ID(), v.Now()))
		}
	}
}

func (r *referee) Observe(v engine.View, ev engine.Event) {
	if ev.Kind != engine.Started {
		return
	}
	nodes, own := v.Inventory().Nodes, r.jobs[ev.Job.ID()]
	domain := func(id cluster.NodeID, topology string) string {
		if topology == byHost {
			return nodes[id].Name()
		}
		return nodes[id].Group.Labels[topology]
	}
	// count returns the pods that pass a test by domain, the new ones included.
	count := func(topology string, test func(drawnPod) bool) map[string]int32 {
		counts := map[string]int32{}
		for _, n := range nodes {
			counts[domain(n.ID, topology)] = 0
		}
		for _, j := range v.Running() {
			for _, s := range j.Slots() {
				if test(r.jobs[j.ID()]) {
					counts[domain(s.Node, topology)] += s.Count
				}
			}
		}
		return counts
	}
	alike := func(p drawnPod) bool { return p.app == own.app }
	for _, s := range ev.Job.Slots() {
		samePort := func(p drawnPod) bool { return p.port != "" && p.port == own.port }
		broken := count(byHost, samePort)[domain(s.Node, byHost)] > 1
		for _, topology := range []string{byHost, "zone"} {
			here := domain(s.Node, topology)
			shuns := count(topology, func(p drawnPod) bool { return alike(p) && p.apart == topology })
			counts := count(topology, alike)
			broken = broken || shuns[here] > 0 && counts[here] > 1
			for other, pods := range counts {
				broken = broken || own.among == topology && counts[here]-pods > 1
				broken = broken || own.near == topology && other != here && pods > 0 && counts[here] == 1
			}
		}
		if broken {
			r.broken = append(r.broken, fmt.Sprintf("%s at %v", ev.Job.ID(), v.Now()))
		}
	}
}

func drawPods(t *rapid.T, r *referee) (pods []kubePod) {
	for i := range rapid.IntRange(1, 14).Draw(t, "jobs") {
		d := drawnPod{app: oneOf(t, "app", "u", "w"), port: oneOf(t, "port", "", "", "{hostPort: 80}")}
		p := kubePod{
			at: rapid.IntRange(0, 20).Draw(t, "at"), cpus: oneOf(t, "cpus", 1, 3), gpus: oneOf(t, "gpus", 0, 1, 2, 4),
			labels: "app: " + d.app, ports: d.port, spec: "priority: " + oneOf(t, "priority", "0", "1", "2") + ", ",
		}
		switch topology := oneOf(t, "topology", byHost, "zone"); oneOf(t, "rule", "", "near", "apart", "among") {
		case "near":
			d.near, p.spec = topology, p.spec+requiring(term(d.app, topology, ""))
		case "apart":
			d.apart, p.spec = topology, p.spec+shunning(term(d.app, topology, ""))
		case "among":
			d.among, p.spec = topology, p.spec+spreading(term(d.app, topology, ""))
		}
		p.labels += fmt.Sprint(", scheduling.x-k8s.io/pod-group: g", i)
		r.jobs[fmt.Sprint("x/g", i)] = d
		for member := range oneOf(t, "size", 1, 1, 1, 2, 3) {
			p.name = fmt.Sprint("p", i, "-", member)
			pods = append(pods, p)
		}
	}
	return pods
}

func TestEveryPolicyKeepsTheRulesBetweenPodsOrSaysThatItDoesNot(t *testing.T) {
	nodes := "items:" + kubeNode("n-1", "zone: a") + kubeNode("n-2", "zone: a") + kubeNode("n-3", "zone: b")
	path := filepath.Join(t.TempDir(), "dump.yaml")
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			r := &referee{jobs: map[string]drawnPod{}, eager: name == "kubernetes" || name == "ray"}
			dump := nodes + strings.TrimPrefix(podList(drawPods(t, r)...), "items:")
			if err := os.WriteFile(path, []byte(dump), 0o600); err != nil {
				t.Fatal(err)
			}
			placement := oneOf(t, "placement", append([]string{"", "", "", ""}, catalog.All.Placements.Names()...)...)
			s := with(New(nil), "cluster", path, "workload", path, "policy", name, "placement", placement)
			res, _ := audited(t, s, func(run *Run) { run.Watch(r) })
			saysSo := strings.Contains(strings.Join(res.Notes, " "), "ignores host ports")
			if len(r.broken) > 0 && !saysSo {
				t.Fatalf("rules were broken: %v", r.broken)
			}
		}))
	}
}
