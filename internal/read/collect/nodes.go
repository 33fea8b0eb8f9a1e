package collect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// Nodes groups the nodes of an imported cluster. The zero value is ready to use.
type Nodes struct {
	types []*model.NodeType
	byKey map[string]*model.NodeType
	seen  map[string]bool
	last  *model.NodeType
}

// Add appends a node. Its type's Count and Members are ignored, and its Name is
// used only if the group's members have no prefix in common.
func (b *Nodes) Add(name string, t model.NodeType) error {
	if err := CheckNodeGPU(t.Resources.GPU); err != nil {
		return err
	}
	if b.byKey == nil {
		b.byKey, b.seen = map[string]*model.NodeType{}, map[string]bool{}
	}
	r := t.Resources
	key := fmt.Sprintf("%d %d %d %v %q %q %q %v %v %d",
		r.CPU, r.Memory, r.GPU, r.Named, t.GPUModel, t.Labels, t.Queues, t.Price, t.Spot, t.Weight)
	if b.byKey[key] == nil {
		t.Count, t.Members = 0, nil
		b.byKey[key] = new(t)
		b.types = append(b.types, b.byKey[key])
	}
	b.last = b.byKey[key]
	return b.AddLikeLast(name)
}

// AddLikeLast appends a node of the same type as the last one.
func (b *Nodes) AddLikeLast(name string) error {
	switch {
	case name == "":
		return input.Errorf("the node has no name")
	case b.seen[name]:
		return input.Errorf("the node %q is listed twice", name).Fix("remove one")
	case len(b.seen) == input.MaxNodes:
		return TooManyNodes()
	}
	b.last.Count++
	b.last.Members = append(b.last.Members, model.Member{Name: name, Rank: len(b.seen)})
	b.seen[name] = true
	return nil
}

// LabelLast gives the last node labels of its own.
func (b *Nodes) LabelLast(own map[string]string) { b.last.Members[len(b.last.Members)-1].Labels = own }

// DateLast says when the last node was created.
func (b *Nodes) DateLast(created model.Time) { b.last.Members[len(b.last.Members)-1].Created = created }

// Types returns the groups in order of first appearance. Each is named by its
// members' common prefix. Groups that would share a name add to it whichever of
// GPU model, GPUs, CPUs and memory differ among them, and last all but the largest a number.
func (b *Nodes) Types() (types []model.NodeType) {
	// A type is empty if its only node was refused.
	b.types = slices.DeleteFunc(b.types, func(t *model.NodeType) bool { return t.Count == 0 })
	for _, t := range b.types {
		t.Name = cmp.Or(commonPrefix(t.Members), t.Name, modelName(t))
	}
	for _, trait := range []func(*model.NodeType) string{
		modelName,
		func(t *model.NodeType) string { return t.Resources.GPU.String() + "gpu" },
		func(t *model.NodeType) string { return t.Resources.CPU.String() + "cpu" },
		func(t *model.NodeType) string { return fmt.Sprintf("%dgi", t.Resources.Memory/model.GiB) },
	} {
		first, differs := map[string]*model.NodeType{}, map[string]bool{}
		for _, t := range b.types {
			first[t.Name] = cmp.Or(first[t.Name], t)
			differs[t.Name] = differs[t.Name] || trait(t) != trait(first[t.Name])
		}
		for _, t := range b.types {
			if differs[t.Name] {
				t.Name += "-" + trait(t)
			}
		}
	}
	uses := map[string]int{}
	largestFirst := func(x, y *model.NodeType) int { return y.Count - x.Count }
	for _, t := range slices.SortedStableFunc(slices.Values(b.types), largestFirst) {
		base := t.Name
		for uses[t.Name] > 0 {
			uses[base]++
			t.Name = fmt.Sprintf("%s-%d", base, uses[base])
		}
		uses[t.Name]++
	}
	for _, t := range b.types {
		types = append(types, *t)
	}
	return types
}

func modelName(t *model.NodeType) string {
	switch {
	case t.Resources.GPU == 0:
		return "cpu"
	case t.GPUModel == "":
		return "gpu"
	}
	return strings.Join(strings.Fields(strings.ToLower(t.GPUModel)), "-")
}

// commonPrefix gives "a100" for a100-01 to a100-08, and "gpu" for gpu1 and gpu2.
func commonPrefix(members []model.Member) string {
	const digits, joiners = "0123456789", "-_."
	prefix := members[0].Name
	for _, m := range members[1:] {
		n := 0
		for n < len(prefix) && n < len(m.Name) && prefix[n] == m.Name[n] {
			n++
		}
		prefix = prefix[:n]
	}
	stem := strings.TrimRight(strings.ToValidUTF8(prefix, ""), digits)
	trimmed := strings.TrimRight(stem, joiners)
	if len(prefix) < 8 && len(members[0].Name) >= 16 && strings.Trim(members[0].Name, digits+"abcdef") == "" {
		return "" // hashes share a few letters only by chance
	}
	if len(members) == 1 && (trimmed == stem || trimmed == "") {
		return prefix // the digits of a lone dgx-a100 are not a serial number
	}
	return trimmed
}

// TooManyNodes is the refusal of a cluster above the limit.
func TooManyNodes() *input.Error {
	return input.Errorf("more nodes than the limit of %d", input.MaxNodes)
}

// CheckNodeGPU refuses a number of GPUs that a node cannot have.
func CheckNodeGPU(gpu model.Amount) error {
	if gpu%model.One != 0 || gpu > input.MaxGPUsPerNode*model.One {
		return input.Errorf("a node cannot have %s GPUs", gpu).
			Fix("write a whole number up to the limit of %d", input.MaxGPUsPerNode)
	}
	return nil
}

// CheckSize refuses a cluster with no node types or with too many nodes.
func CheckSize(types []model.NodeType, file string) error {
	if len(types) == 0 {
		return input.Errorf("the file holds no usable nodes").At(file, 0)
	}
	total := 0
	for i := range types {
		total += max(types[i].Count, types[i].Min)
		if total > input.MaxNodes {
			return TooManyNodes().At(file, 0)
		}
	}
	return nil
}
