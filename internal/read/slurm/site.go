package slurm

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// site is what several exports say about one cluster.
type site struct {
	opts   table.Options
	format string // of the first file

	config     map[string]setting // slurm.conf's own keys, in lower case
	nodes      map[string]*node
	nodeSets   map[string]fields
	partitions []*partition
	// The DEFAULT lines so far.
	nodeDefaults, partitionDefaults fields
	reservations                    []reservation
	outages                         []model.Closure
	settings                        []model.Setting // from sacctmgr
	notes                           []string
	ignored                         []string // what bears on scheduling but is not modelled
	includes                        int
	missing                         []string // included files that were not found
}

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

// siteFormat is one kind of export.
type siteFormat struct {
	match func(head string) bool
	read  func(*site, *source.File) error
}

func siteFormats() []siteFormat {
	titled := func(is func([]string) bool) func(string) bool {
		return func(head string) bool { _, ok := findHeader(head, is); return ok }
	}
	return []siteFormat{
		{func(head string) bool { return isJSONWith(head, "nodes", "real_memory") }, (*site).readNodesJSON},
		{func(head string) bool { return isJSONWith(head, "sinfo") }, (*site).refuseSinfoJSON},
		{isConf, (*site).readConf},
		{titled(isSinfo), (*site).readSinfo},
		{titled(isAssociations), (*site).readAssociations},
		{titled(isQOS), (*site).readQOS},
		{titled(isEvents), (*site).readEvents},
	}
}

// MatchSite reports whether a file is slurm.conf or from scontrol, sinfo or sacctmgr.
func MatchSite(head string, _ table.Options) bool {
	return slices.ContainsFunc(siteFormats(), func(f siteFormat) bool { return f.match(head) })
}

// ReadSite reads such a file together with opts.With. The document has no
// cluster if none of them lists nodes.
func ReadSite(f *source.File, opts table.Options) (*model.Document, error) {
	s := newSite(opts)
	if err := cmp.Or(s.read(f), s.readOthers()); err != nil {
		return nil, err
	}
	doc := &model.Document{Format: s.format}
	if len(s.nodes) > 0 {
		types, err := s.nodeTypes()
		if err = cmp.Or(err, collect.CheckSize(types, f.Name)); err != nil {
			return nil, err
		}
		doc.Cluster = &model.Cluster{Types: types}
		doc.Settings = []model.Setting{{Key: "policy", Value: "slurm", File: f.Name}}
	} else if s.format == "slurm-conf" && len(s.partitions)+len(s.config) > 0 {
		return nil, input.Errorf("the file defines no nodes%s", s.missingIncludes()).At(f.Name, 0).
			Fix("add a listing: scontrol show nodes > nodes.txt, then --set slurm.exports=nodes.txt")
	} else {
		s.note("The file lists no nodes. Give it beside the cluster with --set slurm.exports=%s.", f.Name)
	}
	return doc, s.addTo(doc)
}

// AddExports adds what opts.With says to a cluster that is not from Slurm.
func AddExports(doc *model.Document, opts table.Options) error {
	s := newSite(opts)
	if err := s.readOthers(); err != nil {
		return err
	}
	if len(s.nodes) > 0 {
		s.note("The nodes in slurm.exports are not used, because the cluster file is not Slurm's.")
	}
	return s.addTo(doc)
}

func newSite(opts table.Options) *site {
	return &site{
		opts:   table.Options{TimeZone: opts.TimeZone, With: opts.With},
		config: map[string]setting{}, nodes: map[string]*node{}, nodeSets: map[string]fields{},
	}
}

func (s *site) read(f *source.File) error {
	for _, format := range siteFormats() {
		if format.match(f.Head()) {
			return format.read(s, f)
		}
	}
	return input.Errorf("not an export of a Slurm cluster").At(f.Name, 0).
		Fix("give slurm.conf, or the output of `scontrol show nodes|partition|reservation`, sinfo, or `sacctmgr -P show assoc|qos|event`")
}

func (s *site) readOthers() error {
	for _, path := range s.opts.With {
		f, err := source.Open(path, nil)
		if err != nil {
			return err
		}
		err = s.read(f)
		if f.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) note(format string, args ...any) {
	const most = 100
	if note := fmt.Sprintf(format, args...); len(s.notes) < most && !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

func (s *site) ignore(what string) {
	const most = 100
	if len(s.ignored) < most && !slices.Contains(s.ignored, what) {
		s.ignored = append(s.ignored, what)
	}
}

func (s *site) addTo(doc *model.Document) error {
	settings, err := s.impliedSettings()
	if err != nil {
		return err
	}
	doc.Settings = append(doc.Settings, settings...)
	if doc.Cluster != nil {
		closures, err := s.reservationClosures()
		if err != nil {
			return err
		}
		doc.Cluster.Closures = slices.Concat(s.outages, closures)
	}
	if len(s.ignored) > 0 {
		s.note("These affect Slurm's scheduling but are not modelled: %s.", strings.Join(s.ignored, ", "))
	}
	doc.Notes = append(doc.Notes, s.notes...)
	return nil
}

// addNodes declares or lists nodes. A listing knows better than slurm.conf, and
// otherwise the first mention counts. sinfo lists a node once for each partition.
func (s *site) addNodes(names []string, n *node) error {
	for _, name := range names {
		switch old := s.nodes[name]; {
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
			merged.partitions = slices.Concat(first.partitions, second.partitions)
			if merged.features == nil {
				merged.features = second.features
			}
			if merged.gpus.total() == 0 {
				merged.gpus = second.gpus
			}
			merged.weight, merged.memory = cmp.Or(first.weight, second.weight), cmp.Or(first.memory, second.memory)
			s.nodes[name] = &merged
		}
	}
	return nil
}

// members returns the names that a partition's or a reservation's Nodes= gives, in
// no order.
func (s *site) members(list string) ([]string, error) {
	if strings.EqualFold(list, "ALL") {
		return slices.Collect(maps.Keys(s.nodes)), nil
	}
	if isUnset(list) {
		return nil, nil
	}
	items, err := hostlist(list)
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
		listed, setErr := hostlist(set.text("nodes"))
		names, err = append(names, listed...), cmp.Or(err, setErr)
		for name, n := range s.nodes {
			if slices.Contains(n.features, set.text("feature")) || strings.EqualFold(set.text("nodes"), "ALL") {
				names = append(names, name)
			}
		}
	}
	return names, err
}

// queues returns each node's partitions. The default partition also goes by the
// empty name, which is where jobs that name none are sent.
func (s *site) queues() (map[string][]string, error) {
	queues, unknown := map[string][]string{}, 0
	for name, n := range s.nodes {
		queues[name] = slices.Clone(n.partitions)
	}
	fallback := ""
	for _, p := range s.partitions {
		names, err := s.members(p.text("nodes"))
		if err != nil {
			return nil, p.wrap("nodes", err)
		}
		for _, name := range names {
			if s.nodes[name] == nil {
				unknown++
			} else {
				queues[name] = append(queues[name], p.name)
			}
		}
		if unknown > input.MaxNodes {
			return nil, p.wrap("nodes", input.Errorf("partitions name more undefined nodes than the limit of %d", input.MaxNodes))
		}
		if isDefault, _ := parse.Bool(p.text("default")); isDefault {
			fallback = p.name
		}
	}
	if unknown > 0 {
		s.note("Partitions name nodes that are defined nowhere (%d mentions)%s; those are left out.", unknown, s.missingIncludes())
	}
	for name, list := range queues {
		if len(list) > 0 && (fallback == "" || slices.Contains(list, fallback)) {
			list = append(list, "")
		}
		slices.Sort(list)
		queues[name] = slices.Compact(list)
	}
	return queues, nil
}

// unusableState leaves out POWERED_DOWN and its like, from which a node wakes.
var unusableState = regexp.MustCompile(`(^|[^_])DOWN|DRAIN|DRNG|FAIL`)

func (s *site) nodeTypes() ([]model.NodeType, error) {
	queues, err := s.queues()
	if err != nil {
		return nil, err
	}
	partitioned := slices.ContainsFunc(slices.Collect(maps.Values(queues)), func(q []string) bool { return len(q) > 0 })
	limitsMemory := s.limitsMemory()
	var nodes collect.Nodes
	var closed []string
	var previous *node
	var t model.NodeType
	future, outside, down := 0, 0, 0
	for _, name := range slices.SortedFunc(maps.Keys(s.nodes), compareNames) {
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
			s.note("Cloud nodes are counted as always up.")
		}
		if n == previous && slices.Equal(queues[name], t.Queues) {
			err = nodes.AddLikeLast(name)
		} else {
			t, previous = s.nodeType(n, limitsMemory), n
			t.Queues = queues[name]
			err = nodes.Add(name, t)
		}
		if err != nil {
			return nil, input.From(err).In(name)
		}
	}
	if future > 0 {
		s.note("Nodes in the state FUTURE are left out: %d.", future)
	}
	if down > 0 {
		s.note("Nodes that were down or drained when listed (%d) are counted as up; give `sacctmgr show event` in slurm.exports for the real outages.", down)
	}
	if len(closed) > 0 {
		s.outages = append(s.outages, model.Closure{To: model.Never, Nodes: closed})
		s.note("Nodes that slurm.conf declares down or drained take no jobs: %d.", len(closed))
	}
	if outside > 0 {
		s.note("Nodes that are in no partition take no jobs: %d.", outside)
	}
	return nodes.Types(), nil
}

func (s *site) nodeType(n *node, limitsMemory bool) model.NodeType {
	t := model.NodeType{
		GPUModel: strings.Join(n.gpus.models, "|"), Weight: cmp.Or(n.weight, 1),
		Resources: model.Resources{CPU: model.Amount(n.cpus) * model.One, Memory: n.memory, GPU: model.Amount(n.gpus.plain+n.gpus.typed) * model.One},
	}
	if len(n.gpus.models) > 1 {
		s.note("Some nodes have several GPU types (%s); a job that asks for one of them may get any.", strings.Join(n.gpus.models, ", "))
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
	given := strings.ToLower(s.config["selecttypeparameters"].value)
	if given != "" && !strings.Contains(given, "memory") {
		s.note("SelectTypeParameters does not count memory, so memory does not limit where jobs go.")
		return false
	}
	return true
}

// isConf tries the pattern only on lines that could match, since a pass of it over
// the head of every file would take as long as a small run.
func isConf(head string) bool {
	for line := range strings.Lines(head) {
		if strings.ContainsAny(line, "= \t") && confLine.MatchString(line) {
			return true
		}
	}
	return false
}
