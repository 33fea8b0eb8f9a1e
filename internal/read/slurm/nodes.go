package slurm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// node is a machine. Nodes that were declared together share one.
type node struct {
	cpus, weight int
	memory       model.Bytes // 0 if not stated
	gpus         gpus
	features     []string
	partitions   []string // as a listing gives them
	state        string   // in upper case
	listed       bool     // seen in a listing, and not only declared
}

// addNodes declares or lists nodes. A listing knows better than slurm.conf, and
// otherwise the first mention counts. sinfo lists a node once for each partition.
func (s *site) addNodes(names []string, n *node) error {
	for _, name := range names {
		switch old := s.nodes[name]; {
		case name == "":
			return input.Errorf("the node has no name")
		case old == nil && len(s.nodes) == input.MaxNodes:
			return collect.TooManyNodes()
		case old == nil:
			s.nodes[name] = n
		case n.listed || old.listed:
			first, second := old, n
			if !old.listed {
				first, second = n, old
			}
			merged := *first
			merged.partitions = sortedSet(slices.Concat(first.partitions, second.partitions))
			if merged.features == nil {
				merged.features = second.features
			}
			if merged.gpus.total() == 0 {
				merged.gpus = second.gpus
			}
			merged.weight = cmp.Or(first.weight, second.weight)
			merged.memory = cmp.Or(first.memory, second.memory)
			s.nodes[name] = &merged
		case old != n:
			s.repeated++
		}
	}
	return nil
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// members returns the names that a partition's or a reservation's Nodes= gives, in
// no order.
func (s *site) members(list setting) []string {
	switch {
	case isUnset(list.value) || s.err != nil:
		return nil
	case strings.EqualFold(list.value, "ALL"):
		return slices.Collect(maps.Keys(s.nodes))
	}
	items, err := hostlist.Expand(list.value)
	s.fail(list, err)
	var names []string
	used := map[string]bool{}
	for _, item := range items {
		set, isSet := s.nodeSets[item]
		if !isSet {
			names = append(names, item)
			continue
		}
		if used[item] {
			continue
		}
		used[item] = true
		listed, err := hostlist.Expand(set.text("nodes"))
		s.fail(list, err)
		names = append(names, listed...)
		for name, n := range s.nodes {
			if slices.Contains(n.features, set.text("feature")) || strings.EqualFold(set.text("nodes"), "ALL") {
				names = append(names, name)
			}
		}
	}
	return names
}

// queues returns each node's partitions. The default partition also goes by the
// empty name, which is where jobs that name none are sent.
func (s *site) queues() map[string][]string {
	queues, unknown := map[string][]string{}, 0
	for name, n := range s.nodes {
		queues[name] = slices.Clone(n.partitions)
	}
	fallback := ""
	for _, partition := range s.partitionNames {
		p := s.partitions[partition]
		for _, name := range s.members(p["nodes"]) {
			if s.nodes[name] == nil {
				unknown++
			} else {
				queues[name] = append(queues[name], partition)
			}
		}
		if unknown > input.MaxNodes {
			tooMany := input.Errorf("partitions name more undefined nodes than the limit of %d", input.MaxNodes)
			s.fail(p["nodes"], tooMany)
		}
		if isDefault, _ := parse.Bool(p.text("default")); isDefault {
			fallback = partition
		}
	}
	s.NoteCount("Partitions name nodes that are defined nowhere (%d %s)%s; those are left out.",
		unknown, plural.Noun(unknown, "mention"), s.missingIncludes())
	for name, list := range queues {
		if len(list) > 0 && (fallback == "" || slices.Contains(list, fallback)) {
			list = append(list, "")
		}
		queues[name] = sortedSet(list)
	}
	return queues
}

// unusableState leaves out POWERED_DOWN and its like, from which a node wakes.
var unusableState = regexp.MustCompile(`(^|[^_])DOWN|DRAIN|DRNG|FAIL`)

func (s *site) nodeTypes() []model.NodeType {
	queues := s.queues()
	partitioned := slices.ContainsFunc(slices.Collect(maps.Values(queues)), func(q []string) bool { return len(q) > 0 })
	limitsMemory := s.limitsMemory()
	var nodes collect.Nodes
	var closed []string
	var previous *node
	var t model.NodeType
	var future, outside, down int
	for _, name := range slices.SortedFunc(maps.Keys(s.nodes), hostlist.Compare) {
		n := s.nodes[name]
		unusable := n.state != "" && unusableState.MatchString(n.state)
		switch {
		case strings.HasPrefix(n.state, "FUT"):
			future++
			continue
		case partitioned && len(queues[name]) == 0:
			outside++
			queues[name] = []string{"(no partition)"}
		case unusable && n.listed:
			down++
		case unusable:
			closed = append(closed, name)
		case strings.Contains(n.state, "CLOUD"):
			s.Note("Cloud nodes are counted as always up.")
		}
		if n == previous && slices.Equal(queues[name], t.Queues) {
			s.fail(setting{key: name}, nodes.AddLikeLast(name))
			continue
		}
		t = s.nodeType(n, limitsMemory)
		t.Queues = queues[name]
		s.fail(setting{key: name}, nodes.Add(name, t))
		if s.err != nil {
			return nil
		}
		previous = n
	}
	s.NoteCount("Nodes that are declared again (%d) keep their first NodeName line.", s.repeated)
	s.NoteCount("Nodes in the state FUTURE are left out: %d.", future)
	s.NoteCount("Nodes that were down or drained when listed (%d) are counted as up; "+
		"give `sacctmgr show event` in slurm.exports for the real outages.", down)
	if len(closed) > 0 {
		s.outages = append(s.outages, model.Outage{To: model.Never, Nodes: closed})
		s.Note("Nodes that slurm.conf declares down or drained take no jobs: %d.", len(closed))
	}
	s.NoteCount("Nodes that are in no partition take no jobs: %d.", outside)
	return nodes.Types()
}

func (s *site) nodeType(n *node, limitsMemory bool) model.NodeType {
	t := model.NodeType{
		GPUModel: strings.Join(n.gpus.models, "|"), Weight: cmp.Or(n.weight, 1),
		Resources: model.Resources{CPU: model.Amount(n.cpus) * model.One, Memory: n.memory, GPU: n.gpus.onNode()},
	}
	if len(n.gpus.models) > 1 {
		t.Resources = n.gpus.withModels(t.Resources, 1)
	}
	for kind, shares := range n.gpus.shared {
		t.Resources = t.Resources.WithNamed(kind, shares.onNode())
	}
	if !limitsMemory || n.memory == 0 {
		t.Resources.Memory = model.Unlimited
	}
	for _, feature := range n.features {
		if t.Labels == nil {
			t.Labels = map[string]string{}
		}
		t.Labels[feature] = ""
	}
	return t
}

// limitsMemory follows SelectTypeParameters, whose default has included memory since 23.11.
func (s *site) limitsMemory() bool {
	given := strings.ToLower(s.config.text("selecttypeparameters"))
	if given != "" && !strings.Contains(given, "memory") {
		s.Note("SelectTypeParameters does not count memory, so memory does not limit where jobs go.")
		return false
	}
	return true
}

func (s *site) setGPUs(n *node, gres, configuredTRES string) (err error) {
	var others []string
	n.gpus, others, err = parseGRES(gres)
	for _, name := range others {
		s.ignore("the GRES " + name)
	}
	if t, _ := parseTRES(configuredTRES); t.gpus.total() > 0 && n.gpus.total() == 0 {
		s.Note("Some nodes have GPUs in CfgTRES but none in Gres. Jobs are placed by Gres, so those are not counted.")
	}
	return cmp.Or(err, collect.CheckNodeGPU(n.gpus.onNode()))
}
