package plan

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
	"github.com/rehearse/rehearse/internal/read/kubernetes"
)

var recordings = flag.String("recordings", "testdata", "the folder of provision.jsonl.gz and consolidate.jsonl.gz")

// recording is one case; testdata/README.md has the format.
type recording struct {
	ID                                 string
	InstanceTypes                      json.RawMessage `json:"instance_types"`
	NodePools, DaemonSets, Nodes, Pods []json.RawMessage
	Quiet                              map[string]float64 `json:"quiet_s"`
	SpotToSpot                         bool               `json:"spot_to_spot"`
	Outcome                            outcome
	Others                             []outcome `json:"other_outcomes"`
}

type outcome struct {
	NodeClaims    []recordedClaim
	OnExisting    map[string]string `json:"on_existing"`
	Unschedulable []string

	Decision, Reason string
	Nodes            []string
	Replacement      *recordedClaim
}

type recordedClaim struct {
	NodePool      string
	Pods, Options []string
	Markets       []string `json:"capacity_types"`
	Launched      struct {
		Type   string
		Market string `json:"capacity_type"`
		Price  model.Dollars
	}
}

type object struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec   struct{ NodeName string }
	Status struct{ Conditions []struct{ Status string } }
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readRecordings(t *testing.T, name string) (all []recording) {
	t.Helper()
	packed := must(os.ReadFile(*recordings + "/" + name + ".jsonl.gz"))
	decoder := json.NewDecoder(must(gzip.NewReader(bytes.NewReader(packed))))
	for {
		var r recording
		if err := decoder.Decode(&r); err == io.EOF {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
}

func parseObject(raw json.RawMessage) (o object, m model.Manifest) {
	must(0, json.Unmarshal(raw, &o))
	return o, model.Manifest{Kind: o.Kind, Name: o.Metadata.Name, File: "recorded", JSON: raw}
}

// staged is a recording's cluster, with the names of nodes and pods by their tags.
type staged struct {
	*Cluster
	nodes, pods []string
}

func stage(r *recording) *staged {
	var manifests model.Manifests
	for _, raw := range slices.Concat(r.NodePools, r.DaemonSets) {
		_, m := parseObject(raw)
		manifests = append(manifests, m)
	}
	site := must(karpenter.Read(manifests))
	market := karpenter.Market{Types: must(karpenter.ReadInstanceTypes("", string(r.InstanceTypes)))}
	var types []model.NodeType
	for _, p := range site.Pools {
		types = append(types, must(site.NodeTypes(p, market))...)
	}
	s := &staged{Cluster: New(types, site.Pools, []string{model.Pods})}
	s.SpotToSpot = r.SpotToSpot
	// With one bank, rounds try nodes in the order of the recording, and not pool by pool.
	s.ready, s.starting = s.ready[:1], s.starting[:1]
	nodes := map[string]*Node{}
	for _, raw := range r.Nodes {
		o, _ := parseObject(raw)
		nodes[o.Metadata.Name] = s.addNode(&o, model.Seconds(r.Quiet[o.Metadata.Name]))
	}
	for _, raw := range r.Pods {
		o, m := parseObject(raw)
		pod := must(kubernetes.PodOf(&m))
		b := Batch{Kind: s.kindOf(&pod), Count: 1, Age: uint64(len(s.pods)), Tag: len(s.pods)}
		s.pods = append(s.pods, m.Name)
		if n := nodes[o.Spec.NodeName]; n != nil {
			s.Bind(n, Resident{Batch: b, ProtectedUntil: pod.Pod.Protected})
		} else {
			s.Pending = append(s.Pending, b)
		}
	}
	return s
}

func (s *staged) addNode(o *object, quiet model.Time) *Node {
	at := slices.IndexFunc(s.Offers, func(offer *Offer) bool {
		differs := func(key string) bool { return offer.Labels[key] != o.Metadata.Labels[key] }
		return !slices.ContainsFunc([]string{karpenter.PoolLabel, karpenter.TypeLabel, karpenter.MarketLabel}, differs)
	})
	n := &Node{Offer: s.Offers[at], Tag: len(s.nodes)}
	s.nodes = append(s.nodes, o.Metadata.Name)
	s.Add(n)
	if o.Status.Conditions[0].Status == "True" {
		s.Join(n)
		s.SetQuiet(n, quiet >= n.Pool.ConsolidateAfter)
	}
	return n
}

func (s *staged) kindOf(pod *model.Bundle) *Kind {
	termOf := func(where ...model.Selector) *Term {
		var allowed []bool
		for _, o := range s.Offers {
			allowed = append(allowed, (&model.Bundle{Where: where}).AcceptsLabels(o.Labels))
		}
		return s.NewTerm(allowed)
	}
	k := Kind{Resources: pod.WithNamed(model.Pods, model.One), Any: termOf(pod.Where...)}
	for _, term := range pod.Where {
		k.Terms = append(k.Terms, termOf(term))
	}
	return s.NewKind(k)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (s *staged) describe(claim *Claim, steps []Step) recordedClaim {
	c := recordedClaim{NodePool: claim.Pool.Name}
	for _, step := range steps {
		if step.Claim == claim {
			c.Pods = append(c.Pods, s.pods[step.Tag])
		}
	}
	for o := range claim.Offers {
		c.Options, c.Markets = append(c.Options, o.instance), append(c.Markets, o.Labels[karpenter.MarketLabel])
	}
	c.Pods, c.Options, c.Markets = sortedSet(c.Pods), sortedSet(c.Options), sortedSet(c.Markets)
	o := claim.Launch().Offer
	c.Launched.Type, c.Launched.Market, c.Launched.Price = o.instance, o.Labels[karpenter.MarketLabel], o.price
	return c
}

func (s *staged) provision(recorded *outcome) outcome {
	steps, claims := s.Provision(0)
	got := outcome{OnExisting: map[string]string{}}
	for _, step := range steps {
		switch pod := s.pods[step.Tag]; {
		case step.Node != nil && recorded.OnExisting[pod] == "": // Karpenter names the node of only ten pods
			got.OnExisting[pod] = ""
		case step.Node != nil:
			got.OnExisting[pod] = s.nodes[step.Node.Tag]
		case step.Claim == nil:
			got.Unschedulable = append(got.Unschedulable, pod)
		}
	}
	for _, claim := range claims {
		got.NodeClaims = append(got.NodeClaims, s.describe(claim, steps))
	}
	slices.Sort(got.Unschedulable)
	slices.SortFunc(got.NodeClaims, func(a, b recordedClaim) int { return slices.Compare(a.Pods, b.Pods) })
	return got
}

func (s *staged) firstCommand(pools []*Pool) outcome {
	command := cmp.Or(s.Emptiness(0).Command, s.MultiNode(0).Command, s.SingleNode(0, pools).Command)
	if command == nil || !s.Validate(0, command) {
		return outcome{Decision: "none"}
	}
	got := outcome{Decision: "delete", Reason: string(command.Reason)}
	for _, n := range command.Nodes {
		got.Nodes = append(got.Nodes, s.nodes[n.Tag])
	}
	slices.Sort(got.Nodes)
	if command.Replacement != nil {
		got.Decision, got.Replacement = "replace", new(s.describe(command.Replacement, nil))
		got.Replacement.Pods = s.describe(s.round.claims[0], s.round.steps).Pods
	}
	return got
}

// check wants one of the outcomes that can come about here to be one that was recorded.
func check(t *testing.T, r *recording, possible ...outcome) {
	t.Helper()
	var differences []string
	for _, got := range possible {
		for _, want := range append(r.Others, r.Outcome) {
			differences = append(differences, diff.Diff(want, got, cmpopts.EquateEmpty()))
		}
	}
	if !slices.Contains(differences, "") {
		t.Errorf("%s: -Karpenter +ours\n%s", r.ID, strings.Join(slices.Compact(differences), "or\n"))
	}
}

func TestRoundsEqualKarpenters(t *testing.T) {
	all := readRecordings(t, "provision")
	for _, r := range all {
		check(t, &r, stage(&r).provision(&r.Outcome))
	}
	t.Logf("%d cases", len(all))
}

// Karpenter takes the pools in a random order for single-node consolidation, and no case has more than two.
func TestCommandsEqualKarpenters(t *testing.T) {
	all, byOrder := readRecordings(t, "consolidate"), 0
	for _, r := range all {
		s := stage(&r)
		reversed := slices.Clone(s.Pools)
		slices.Reverse(reversed)
		one, other := s.firstCommand(s.Pools), s.firstCommand(reversed)
		check(t, &r, one, other)
		if !diff.Equal(one, other) {
			byOrder++
		}
	}
	t.Logf("%d cases, of which %d depend on the order of the pools", len(all), byOrder)
}
