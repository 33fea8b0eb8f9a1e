package karpenter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/control/schedule/recorded"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/karpenter"
	"github.com/rehearse/rehearse/internal/read/kueue"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// amend applies the settings to the NodePools, and gives the cluster the types that they can launch.
func amend(in *assemble.Inputs) error {
	names := config.Get[control.Names](in.Values)
	isChosen := names.NamesAutoscaler(Autoscaler)
	standsIn := isChosen && len(in.Manifests.OfKind("NodePool")) == 0
	if standsIn {
		in.Manifests = in.Manifests.With(spec.StandIn())
	}
	site, err := editedSite(in)
	if err != nil {
		return err
	}
	switch {
	case len(in.Nodes.Types) == 0 && (standsIn || len(site.Pools) == 0) && len(site.Notes) > 0:
		return input.Errorf("%s", site.Notes[0])
	case standsIn && in.TypesWhere(func(t *model.NodeType) bool { return t.Max > 0 }) != nil:
		in.Notef("With no NodePool, Karpenter has one named default, over the types that have a max.")
	case standsIn || len(site.Pools) == 0:
	case names.NamesAutoscaler(scale.None) || names.NamesPolicy(recorded.Policy):
		return nil
	default:
		err = addTypes(in, site, isChosen)
	}
	for _, note := range site.Notes {
		in.Notef("%s", note)
	}
	return err
}

func editedSite(in *assemble.Inputs) (*spec.Site, error) {
	site, err := spec.Read(in.Manifests)
	if err != nil {
		return nil, err
	}
	for _, e := range in.Values.Given {
		if e.Family != poolFamily {
			continue
		}
		if len(site.Pools) == 0 { // as in the other rows of a comparison with the stand-in
			in.Notef("%s has no effect without a NodePool or autoscaler karpenter.", e.Key)
			continue
		}
		in.Manifests, err = spec.Edit(in.Manifests, e.Name, e.Field, strings.TrimSpace(e.Value))
		if err == nil {
			site, err = spec.Read(in.Manifests)
		}
		if err != nil {
			return nil, manifest.Blame(err, e.Setting)
		}
	}
	return site, nil
}

func readInstanceTypes(in *assemble.Inputs) ([]spec.InstanceType, error) {
	path := config.Get[Settings](in.Values).InstanceTypes
	if path == "" {
		return nil, nil
	}
	type typesIn config.Path
	return assemble.Memoise(in.Files, typesIn(path), func() ([]spec.InstanceType, error) {
		text, err := in.Files.Text(path)
		if err != nil {
			return nil, err
		}
		return spec.ReadInstanceTypes(string(path), text)
	})
}

// addTypes is also for other autoscalers, which know a limit only as the max of each type.
func addTypes(in *assemble.Inputs, site *spec.Site, underKarpenter bool) error {
	instances, typesErr := readInstanceTypes(in)
	prices, pricesErr := in.Files.Prices(in.Prices)
	if err := cmp.Or(typesErr, pricesErr); err != nil {
		return err
	}
	asked := demandOf(in)
	market := spec.Market{Types: instances, Prices: prices, Selected: asked.selected}
	var added []model.NodeType
	for _, p := range site.Pools {
		if len(site.Daemons) == 0 {
			market.Overhead = seenOverhead(in, p)
		}
		if len(site.Daemons) == 0 && market.Overhead.CPU == 0 && market.Overhead.Memory == 0 {
			in.Notef("No file has DaemonSets, so jobs may fit smaller nodes here than they really do.")
		}
		types, err := site.NodeTypes(p, market)
		if err != nil {
			return err
		}
		if !underKarpenter && len(p.Limits) > 0 {
			types = slices.DeleteFunc(types, func(t model.NodeType) bool { return p.Exceeds(&t) })
			in.Notef("Only karpenter keeps a NodePool's limits over all its types; here each type may reach them.")
		}
		if p.Replicas != nil {
			types = staticTypes(in, p, types)
		} else if len(types) > 0 {
			adopt(in, p, types)
		}
		added = append(added, types...)
		if len(added) > spec.MaxNodeTypes {
			return input.Errorf("the NodePools have more types of node than the limit of %d", spec.MaxNodeTypes).
				Fix("narrow their requirements")
		}
	}
	if len(added)+len(in.Nodes.Types) == 0 {
		return input.Errorf("the NodePools can launch nothing. %s", strings.Join(site.Notes, " "))
	}
	spec.NameApart(added, in.Nodes.Types)
	asked.fitTo(in, added)
	return in.AddNodeTypes(added)
}

// checkLifetimes refuses a pool whose nodes would be bought again and again, and never be ready.
func checkLifetimes(books *plan.Cluster, usualDelay model.Time) error {
	for _, o := range books.Offers {
		if delay := *cmp.Or(o.StartupDelay, &usualDelay); o.Launchable() && o.Pool.ExpireAfter <= delay {
			return input.Errorf("the nodes of NodePool %s expire after %v, and %s takes %v to start",
				o.Pool.Name, o.Pool.ExpireAfter, o.Name, delay).Fix("raise its expireAfter")
		}
	}
	return nil
}

func isOf(p *spec.NodePool, t *model.NodeType) bool { return t.Labels[spec.PoolLabel] == p.Name }

// seenOverhead returns the most that the pods of DaemonSets take on the pool's nodes, or else on any.
func seenOverhead(in *assemble.Inputs, p *spec.NodePool) (most model.Resources) {
	hasOwn := slices.ContainsFunc(in.Nodes.Types, func(t model.NodeType) bool { return isOf(p, &t) })
	for _, t := range in.Nodes.Types {
		if !hasOwn || isOf(p, &t) {
			most.CPU, most.Memory = max(most.CPU, t.Overhead.CPU), max(most.Memory, t.Overhead.Memory)
		}
	}
	return most
}

// staticTypes returns the nodes that a static pool keeps, unless the cluster has its own.
func staticTypes(in *assemble.Inputs, p *spec.NodePool, types []model.NodeType) []model.NodeType {
	if len(types) == 0 || slices.ContainsFunc(in.Nodes.Types, func(t model.NodeType) bool { return isOf(p, &t) }) {
		return nil
	}
	t := spec.Cheapest(types)
	t.Count, t.Max = min(*p.Replicas, t.Max), 0
	in.Notef("NodePool %s is static: it has %d x %s throughout, which never expire.", p.Name, t.Count, t.Name)
	return []model.NodeType{t}
}

// adopt hands the autoscaler the pool's nodes that are there at the start. Those that came later are its to buy.
func adopt(in *assemble.Inputs, p *spec.NodePool, offered []model.NodeType) {
	for i := range in.Nodes.Types {
		t := &in.Nodes.Types[i]
		if !isOf(p, t) {
			continue
		}
		if start := startOf(in); start > 0 && !isResized(in, t) {
			keepThoseThere(t, start)
		}
		t.Max = max(t.Max, t.Count)
		twin := slices.IndexFunc(offered, func(o model.NodeType) bool {
			return o.Labels[spec.TypeLabel] == t.Labels[spec.TypeLabel] && o.Spot == t.Spot
		})
		if twin >= 0 {
			t.Capacity = offered[twin].Capacity
		}
		if twin >= 0 && (t.Price == nil || t.Price.Source != "") {
			t.Price = offered[twin].Price
		}
		in.Nodes.Resizes = slices.DeleteFunc(in.Nodes.Resizes, func(r model.Resize) bool { return r.Type == t.Name })
		in.Notef("The nodes of NodePools that are there at the start count as new. " +
			"The autoscaler decides on all others.")
	}
}

// startOf returns the date at which the run begins, or 0 if it has none.
func startOf(in *assemble.Inputs) model.Time {
	if in.ForForecast || !in.Dated || len(in.Jobs) == 0 {
		return in.AsOf
	}
	return in.Jobs[0].Submit
}

func isResized(in *assemble.Inputs, t *model.NodeType) bool {
	return in.Values.IsSet("nodes."+t.Name+".count") || in.Values.IsSet("nodes.*.count")
}

// keepThoseThere leaves a type the nodes that it had at an instant, which become its first members.
func keepThoseThere(t *model.NodeType, at model.Time) {
	if len(t.Members) == 0 {
		return
	}
	var there, absent []model.Member
	for _, m := range t.Members {
		if m.WasThere(at) {
			there = append(there, m)
		} else {
			absent = append(absent, m)
		}
	}
	t.Members, t.Count = slices.Concat(there, absent), len(there)
}

// demand is what the jobs ask of nodes, as far as that shapes the pools' types.
type demand struct {
	selected map[string][]string
	named    map[string]bool
	// smallest has the least CPU and the least memory that any pod asks for.
	smallest model.Resources
	disk     bool
}

func demandOf(in *assemble.Inputs) *demand {
	d := &demand{selected: map[string][]string{}, named: map[string]bool{}}
	d.smallest = model.Resources{CPU: model.Unlimited, Memory: model.Unlimited}
	seen := map[*model.Request]bool{}
	for j := range in.EveryJob {
		if seen[j.Request] {
			continue
		}
		seen[j.Request] = true
		d.addSelectors(j.Request.Where)
		for _, b := range j.Request.Bundles {
			d.addSelectors(b.Where)
			d.smallest.CPU, d.smallest.Memory = min(d.smallest.CPU, b.CPU), min(d.smallest.Memory, b.Memory)
			d.disk = d.disk || b.Pod != nil && b.Pod.Disk > 0
			for _, n := range b.Named {
				d.named[n.Name] = true
			}
		}
	}
	d.addFlavors(in.Manifests)
	return d
}

// addFlavors takes in the selectors that Kueue gives a job as it admits it.
func (d *demand) addFlavors(manifests model.Manifests) {
	queues, err := kueue.Read(manifests)
	if err != nil {
		return // it is Kueue's to report
	}
	for _, name := range slices.Sorted(maps.Keys(queues.Flavors)) {
		for key, value := range queues.Flavors[name].Labels {
			d.addSelectors([]model.Selector{{{Key: key, Values: []string{value}}}})
		}
	}
}

func (d *demand) addSelectors(where []model.Selector) {
	for _, m := range slices.Concat(where...) {
		for _, value := range m.Values {
			if m.Op == model.Is && !slices.Contains(d.selected[m.Key], value) {
				d.selected[m.Key] = append(d.selected[m.Key], value)
			}
		}
	}
}

// fitTo makes the jobs, the cluster's own types and the added ones count the same resources.
func (d *demand) fitTo(in *assemble.Inputs, added []model.NodeType) {
	counted := map[string]bool{model.Disk: d.disk, model.Pods: d.named[model.Pods] || d.mayFillSlots(added)}
	for i := range in.Nodes.Types {
		r := &in.Nodes.Types[i].Resources
		for name, counts := range counted {
			if counts && r.NamedAmount(name) == 0 {
				*r = spec.WithPlenty(*r, name)
			}
		}
	}
	for i := range added {
		r := &added[i].Resources
		for name, counts := range counted {
			if !counts {
				*r = r.WithNamed(name, 0)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.named)) {
		assumeInterfaces(in, added, name)
	}
	tolerated := ownTaints(in.Nodes.Types)
	isTainted := slices.ContainsFunc(added, func(t model.NodeType) bool { return t.Labels[model.Taints] != "" })
	in.RewriteRequests(func(r model.Request, _ string) (model.Request, bool) {
		if isTainted && !asksForDevice(&r) && !hasTolerations(&r) {
			in.Notef("Of the jobs whose file has no tolerations, only those with GPUs tolerate a NodePool's taints.")
			r.Where = tolerating(r.Where, tolerated)
		}
		r.Bundles = slices.Clone(r.Bundles)
		for i := range r.Bundles {
			count(&r.Bundles[i], counted[model.Pods] && !r.Total)
		}
		return r, true
	})
}

// mayFillSlots reports whether some node could run out of slots for pods before it does of CPU or memory.
func (d *demand) mayFillSlots(types []model.NodeType) bool {
	return slices.ContainsFunc(types, func(t model.NodeType) bool {
		oneMore := t.Resources.NamedAmount(model.Pods)/model.One + 1
		return t.Resources.CPU/oneMore >= d.smallest.CPU && t.Resources.Memory/model.Bytes(oneMore) >= d.smallest.Memory
	})
}

// assumeInterfaces lets every type have a kind of network interface, if the list does not say which have.
func assumeInterfaces(in *assemble.Inputs, types []model.NodeType, name string) {
	listed := slices.ContainsFunc(types, func(t model.NodeType) bool { return t.Resources.NamedAmount(name) > 0 })
	if listed || !strings.HasPrefix(name, "vpc.amazonaws.com/") {
		return
	}
	in.Notef("The list of instance types does not count %s, so every type is taken to have enough.", name)
	for i := range types {
		types[i].Resources = spec.WithPlenty(types[i].Resources, name)
	}
}

func count(b *model.Bundle, slot bool) {
	if slot {
		b.Resources = b.WithNamed(model.Pods, model.One)
	}
	if b.Pod != nil && b.Pod.Disk > 0 {
		b.Resources = b.WithNamed(model.Disk, spec.DiskAmount(b.Pod.Disk))
	}
}

func asksForDevice(r *model.Request) bool {
	isDevice := func(n model.Named) bool { return n.Name != model.Pods }
	return slices.ContainsFunc(r.Bundles, func(b model.Bundle) bool {
		return b.GPU > 0 || slices.ContainsFunc(b.Named, isDevice)
	})
}

func hasTolerations(r *model.Request) bool {
	isToleration := func(m model.Match) bool { return m.Op == model.Tolerates }
	return slices.ContainsFunc(slices.Concat(slices.Concat(r.Where, r.Bundles[0].Where)...), isToleration)
}

// ownTaints returns the toleration of the nodes that are in no pool, whose taints such jobs ignore in any run.
func ownTaints(types []model.NodeType) []model.Selector {
	m := model.Match{Key: model.Taints, Op: model.Tolerates}
	for _, t := range types {
		if t.Labels[spec.PoolLabel] == "" && t.Labels[model.Taints] != "" {
			m.Values = append(m.Values, strings.Split(t.Labels[model.Taints], ",")...)
		}
	}
	return []model.Selector{{m}}
}

func tolerating(where, toleration []model.Selector) (narrowed []model.Selector) {
	for _, s := range where {
		narrowed = append(narrowed, slices.Concat(s, toleration[0]))
	}
	if narrowed == nil {
		return toleration
	}
	return narrowed
}
