package assemble

import (
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/kueue"
)

// mentions is the labels of nodes that jobs speak of.
type mentions struct {
	values map[[2]string]bool // by key and value
	keys   map[string]bool    // those of which any value matters
}

func (m mentions) has(key, value string) bool { return m.keys[key] || m.values[[2]string{key, value}] }

func (m mentions) add(where ...model.Selector) {
	for _, match := range slices.Concat(where...) {
		if len(match.Values) == 0 || match.Op == model.Above || match.Op == model.Below {
			m.keys[match.Key] = true
		}
		for _, value := range match.Values {
			m.values[[2]string{match.Key, value}] = true
		}
	}
}

func (m mentions) addRequest(r *model.Request) {
	m.add(r.Where...)
	for i := range r.Bundles {
		b := &r.Bundles[i]
		m.add(b.Where...)
		if b.Pod == nil {
			continue
		}
		for _, p := range b.Pod.PreferredNodes {
			m.add(p.Nodes)
		}
	}
}

func (in *Inputs) mentions() mentions {
	m := mentions{map[[2]string]bool{}, map[string]bool{}}
	seen := map[*model.Request]bool{}
	for j := range in.EveryJob {
		if !seen[j.Request] {
			seen[j.Request] = true
			m.addRequest(j.Request)
		}
	}
	for _, tally := range in.Typical {
		if !seen[tally.Request] {
			m.addRequest(tally.Request)
		}
	}
	if site, err := kueue.Read(in.Manifests); err == nil { // Kueue's own step reports an error
		for _, f := range site.Flavors {
			m.addFlavor(f)
		}
	}
	return m
}

// addFlavor adds the labels that Kueue gives to pods as selectors, and those by which it places them.
func (m mentions) addFlavor(f *kueue.Flavor) {
	for key, value := range f.Labels {
		m.values[[2]string{key, value}] = true
	}
	for _, level := range f.Levels {
		if level != model.Hostname { // every node is a domain anyway
			m.keys[level] = true
		}
	}
}

// singleOutNamedNodes gives each node that some job selects by its name, or by another
// label of its own, a type of its own, since jobs are matched with the labels of types.
func (in *Inputs) singleOutNamedNodes() {
	if in.TypesWhere(func(t *model.NodeType) bool { return len(t.Members) > 0 }) == nil {
		return
	}
	mentioned := in.mentions()
	if len(mentioned.keys)+len(mentioned.values) == 0 {
		return
	}
	var singles []model.NodeType
	for i := range in.Nodes.Types {
		t := &in.Nodes.Types[i]
		if in.followsStays(t) {
			singles = append(singles, in.singleOutStays(t, mentioned)...)
			continue
		}
		var rest []model.Member
		before := len(singles)
		for _, m := range t.Members[:min(t.Count, len(t.Members))] {
			own := mentioned.ownLabels(m)
			if len(own) > 0 {
				singles = append(singles, singleNode(*t, m, own))
			} else {
				rest = append(rest, m)
			}
		}
		if taken := len(singles) - before; taken > 0 {
			t.Members, t.Count = rest, t.Count-taken
		}
	}
	in.Nodes.Types = append(in.Nodes.Types, singles...)
}

// followsStays reports whether a type's nodes come and go as its members did.
func (in *Inputs) followsStays(t *model.NodeType) bool {
	resized := slices.ContainsFunc(in.Nodes.Resizes, func(r model.Resize) bool { return r.Type == t.Name })
	return resized && len(t.Members) > 0 && t.Members[0].Stay != model.Period{}
}

// singleOutStays takes the mentioned nodes out of such a type. Each keeps its own times.
func (in *Inputs) singleOutStays(t *model.NodeType, mentioned mentions) (singles []model.NodeType) {
	var rest []model.Member
	places := map[string]int{} // in singles, since a node that came back is a member twice
	for _, m := range t.Members {
		own := mentioned.ownLabels(m)
		place, known := places[m.Name]
		switch {
		case len(own) == 0:
			rest = append(rest, m)
		case known:
			singles[place].Members = append(singles[place].Members, m)
		default:
			places[m.Name] = len(singles)
			singles = append(singles, singleNode(*t, m, own))
		}
	}
	if singles == nil {
		return nil
	}
	begin := in.Nodes.Resizes[0].At
	t.Members = rest
	in.Nodes.FollowStays(t, begin)
	for i := range singles {
		in.Nodes.FollowStays(&singles[i], begin)
	}
	return singles
}

// ownLabels returns those of a node that are mentioned. Its name may be given as
// its hostname, and with or without its domain, since files need not list that label.
func (m mentions) ownLabels(node model.Member) map[string]string {
	short, _, _ := strings.Cut(node.Name, ".")
	own := map[string]string{}
	add := func(key, value string) {
		if m.has(key, value) {
			own[key] = value
		}
	}
	add(model.NodeName, node.Name)
	add(model.Hostname, short)
	add(model.Hostname, node.Name)
	for key, value := range node.Labels {
		add(key, value)
	}
	return own
}

func singleNode(t model.NodeType, m model.Member, labels map[string]string) model.NodeType {
	maps.Copy(labels, t.Labels)
	t.Name, t.Labels, t.Members = t.Name+"/"+m.Name, labels, []model.Member{m}
	t.Count, t.Min, t.Max = 1, 0, 0
	return t
}
