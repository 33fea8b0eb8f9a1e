package karpenter

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

func poolOf(spec string) model.Manifest {
	const object = `{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "p"}, "spec": {%s}}`
	return model.Manifest{
		APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: "p", File: "f.yaml", Line: 7,
		JSON: fmt.Appendf(nil, object, spec),
	}
}

func classOf(spec string) model.Manifest {
	return model.Manifest{Kind: ec2Class, Name: "c", File: "f.yaml", JSON: []byte(`{"spec": {` + spec + "}}")}
}

// requiring returns a pool of class c, on demand, whose other requirements are each KEY OPERATOR VALUE...
func requiring(requirements ...string) model.Manifest {
	var list []string
	for _, r := range append(requirements, MarketLabel+" In on-demand") {
		words := strings.Fields(strings.Replace(r, "@", awsPrefix, 1))
		values := strings.ReplaceAll(fmt.Sprintf("%q", words[2:]), " ", ",")
		list = append(list, fmt.Sprintf(`{"key": %q, "operator": %q, "values": %s}`, words[0], words[1], values))
	}
	const template = `"template": {"spec": {"nodeClassRef": {"name": "c"}, "requirements": [`
	return poolOf(template + strings.Join(list, ",") + "]}}")
}

func typesOf(t *testing.T, market Market, manifests ...model.Manifest) []model.NodeType {
	t.Helper()
	site, err := Read(manifests)
	if err != nil {
		t.Fatal(err)
	}
	types, err := site.NodeTypes(site.Pools[0], market)
	if err != nil {
		t.Fatal(err)
	}
	return types
}

func TestAllocatableOnAWS(t *testing.T) {
	for _, c := range []struct{ name, class, want string }{
		{"g4dn.xlarge", "", "3.92 CPU, 14481 MiB, 29 pods, 17 GiB"},
		{"g5.12xlarge", "", "47.81 CPU, 173400 MiB, 737 pods, 17 GiB"},
		{"g5.12xlarge", `"kubelet": {"maxPods": 110}`, "47.81 CPU, 173400 MiB, 110 pods, 17 GiB"},
		{"g5.12xlarge", `"amiFamily": "Bottlerocket", "kubelet": {"maxPods": 110}, "blockDeviceMappings": [
			{"deviceName": "/dev/xvdb", "ebs": {"volumeSize": "100Gi"}}, {"deviceName": "/dev/xvda"}]`,
			"47.81 CPU, 180297 MiB, 110 pods, 89 GiB"},
		{"g4dn.xlarge", `"kubelet": {"podsPerCore": 2, "kubeReserved": {"cpu": "200m"},
			"systemReserved": {"memory": "1Gi"},
			"evictionHard": {"memory.available": "200Mi", "nodefs.available": "5%"}}`,
			"3.8 CPU, 13357 MiB, 8 pods, 18 GiB"},
	} {
		r := typesOf(t, Market{}, requiring(TypeLabel+" In "+c.name), classOf(c.class))[0].Resources
		got := fmt.Sprintf("%v CPU, %d MiB, %v pods, %v GiB",
			r.CPU, r.Memory/model.MiB, r.NamedAmount(model.Pods), r.NamedAmount(model.Disk))
		if got != c.want {
			t.Errorf("%s with {%s} has %s, want %s", c.name, c.class, got, c.want)
		}
	}
}

func TestRequirements(t *testing.T) {
	for requirement, want := range map[string]string{
		"@cpu Lt 8": "xlarge", "@cpu Lte 8": "2xlarge xlarge", "@cpu Gt 96": "48xlarge",
		"@cpu Gte 96":          "24xlarge 48xlarge",
		"@gpu-count NotIn 1 4": "48xlarge", "@gpu-count DoesNotExist": "", "@memory In 16384": "xlarge",
	} {
		var sizes []string
		for _, nt := range typesOf(t, Market{}, requiring("@family In g5", "@gpu-name In a10g", requirement)) {
			sizes = append(sizes, strings.TrimPrefix(nt.Name, "g5."))
		}
		if got := strings.Join(sizes, " "); got != want {
			t.Errorf("%s gives %q, want %q", requirement, got, want)
		}
	}
}

func TestAnOpenLabelTakesTheValuesThatJobsSelect(t *testing.T) {
	market := Market{Selected: map[string][]string{"team": {"a", "b", "z"}, "other": {"x"}}}
	var teams []string
	for _, nt := range typesOf(t, market, requiring(TypeLabel+" In g5.xlarge", "team In a b c")) {
		teams = append(teams, nt.Labels["team"]+nt.Labels["other"])
	}
	if !slices.Equal(teams, []string{"a", "b"}) {
		t.Errorf("the teams are %q", teams)
	}
}

const kwokTypes = `[
 {"name": "a", "architecture": "amd64", "resources": {"cpu": "4", "memory": "1Gi"}, "offerings": [
   {"capacityType": "on-demand", "zone": "x", "price": 2}, {"capacityType": "on-demand", "zone": "y", "price": 1}]},
 {"name": "b", "resources": {"cpu": "8", "memory": "1Gi", "nvidia.com/gpu": "1"}, "offerings": [{"Price": 3,
   "Requirements": [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}],
   "CapacityOverride": null}]}
]`

func TestKwoksInstanceTypes(t *testing.T) {
	instances, err := ReadInstanceTypes("f.json", kwokTypes)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, nt := range typesOf(t, Market{Types: instances}, requiring()) {
		got = append(got, fmt.Sprintf("%s: %v at %v", nt.Name, nt.Resources, nt.Price.PerHour))
	}
	want := []string{"a: 3.9 CPU, 1014 MiB, 110 pods at 1", "b: 1 GPU, 7.9 CPU, 1014 MiB, 110 pods at 3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLargestMinValuesOfAKeyCounts(t *testing.T) {
	const template = `"template": {"spec": {"requirements": [
		{"key": "k", "operator": "Exists", "minValues": %d}, {"key": "k", "operator": "Exists", "minValues": %d}]}}`
	for _, order := range [][]any{{5, 2}, {2, 5}} {
		site, err := Read(model.Manifests{poolOf(fmt.Sprintf(template, order...))})
		if err != nil {
			t.Fatal(err)
		}
		if got := site.Pools[0].MinValues["k"]; got != 5 {
			t.Errorf("%v gave %d, want 5", order, got)
		}
	}
}

func TestBadInputIsPlaced(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if !input.IsBad(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for spec, want := range map[string]string{
		`"weight": 101`:             "weight: ",
		`"limits": {"cpu": "many"}`: "the limit on cpu: ",
		`"disruption": {"consolidationPolicy": "WhenEmty"}`:   "consolidationPolicy: ",
		`"disruption": {"budgets": [{"nodes": "101%"}]}`:      "budgets: ",
		`"disruption": {"budgets": [{"schedule": "@daily"}]}`: "budgets: a schedule and a duration",
		`"template": {"spec": {"expireAfter": "0s"}}`:         "expireAfter: ",
	} {
		_, err := Read(model.Manifests{poolOf(spec)})
		check(err, "f.yaml:7: NodePool p, "+want)
	}
	for text, want := range map[string]string{
		"{}": "1: this is no JSON list",
		strings.Replace(kwokTypes, `"zone"`, `"zoen"`, 1):   `2: unknown key "zoen"; did you mean "zone"?`,
		strings.Replace(kwokTypes, "null", `{"cpu": 1}`, 1): "4: b: an offering's own capacity",
		`[{"name": "a", "alocatable": {}}]`:                 `1: unknown key "alocatable"; did you mean "allocatable"?`,
		strings.Replace(kwokTypes, `"b"`, `"a"`, 1):         "4: a is listed twice",
		strings.Replace(kwokTypes, `"8"`, `"-8"`, 1):        "4: b: cpu: ",
		strings.Replace(kwokTypes, `"Price": 3,`, "", 1):    "4: b: ",
		strings.TrimSuffix(kwokTypes, "]"):                  "7: ",
	} {
		_, err := ReadInstanceTypes("f.json", text)
		check(err, "f.json:"+want)
	}
}

func TestOnlyTheWordNoneLiftsAWeight(t *testing.T) {
	for value, refused := range map[string]bool{"none": false, "10": false, "1none": true} {
		_, err := Edit(model.Manifests{poolOf("")}, "p", "weight", value)
		if input.IsBad(err) != refused {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestBudgets(t *testing.T) {
	site, err := Read(model.Manifests{poolOf(`"disruption": {"budgets": [{"nodes": "20%"}, {"nodes": "5"},
		{"nodes": "0", "reasons": ["Underutilized"], "schedule": "0 9 * * mon-fri", "duration": "8h"}]}`)})
	if err != nil {
		t.Fatal(err)
	}
	p := site.Pools[0]
	monday := model.Time(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).UnixMicro())
	got := []int{
		p.Allowed(monday, Underutilized, 11), p.Allowed(monday, Empty, 100), p.Allowed(monday+9*model.Hour, Empty, 1),
		p.Allowed(monday+9*model.Hour, Underutilized, 11), p.Allowed(monday+17*model.Hour, Underutilized, 11),
	}
	if want := []int{3, 5, 1, 0, 3}; !slices.Equal(got, want) {
		t.Errorf("allowed %v, want %v", got, want)
	}
	if at := p.Reopens(monday+10*model.Hour, Underutilized); at != monday+17*model.Hour {
		t.Errorf("it reopens at %v", at-monday)
	}
}

func FuzzPool(f *testing.F) {
	f.Add(string(requiring("@cpu Gt 4", "team In a").JSON), `"kubelet": {"maxPods": 3}`, "5m")
	limited := poolOf(`"limits": {"cpu": 4}, "disruption": {"budgets": [{"schedule": "@daily", "duration": "1h"}]}`)
	f.Add(string(limited.JSON), `"amiFamily": "Custom"`, "10%")
	instances, _ := ReadInstanceTypes("", kwokTypes)
	f.Fuzz(func(t *testing.T, pool, class, value string) {
		all := model.Manifests{poolOf(""), classOf(class)}
		all[0].JSON = []byte(pool)
		site, err := Read(all)
		if err != nil {
			return
		}
		site.Pools[0].Reopens(0, Empty)
		if _, err := site.NodeTypes(site.Pools[0], Market{Types: instances}); err != nil && !input.IsBad(err) {
			t.Fatal(err)
		}
		for _, field := range Fields() {
			if edited, err := Edit(all, "p", field, value); err == nil && len(edited) != len(all) {
				t.Fatalf("setting %s left %d objects", field, len(edited))
			}
		}
	})
}

func FuzzInstanceTypes(f *testing.F) {
	f.Add(kwokTypes)
	f.Add(`[{"name": "a", "capacity": {"cpu": 1, "memory": "1Gi"}, "prices": {"spot": 0.1}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		instances, err := ReadInstanceTypes("f.json", text)
		if err != nil && !input.IsBad(err) || err == nil && len(instances) == 0 {
			t.Fatalf("%d types, and %v", len(instances), err)
		}
	})
}
