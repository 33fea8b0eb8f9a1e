package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// site is what several exports say about one cluster.
type site struct {
	collect.Notes
	opts   table.Options
	format string // of the first file

	config         map[string]setting // slurm.conf's own keys, in lower case
	nodes          map[string]*node
	nodeSets       map[string]fields
	partitions     map[string]fields
	partitionNames []string // in the order of their first mention
	// The DEFAULT lines so far.
	nodeDefaults, partitionDefaults fields
	reservations                    []fields
	outages                         []model.Outage
	settings                        []model.Setting // from sacctmgr
	ignored                         []string        // what bears on scheduling but is not modelled
	includes                        int
	repeated                        int      // declarations of a node after its first
	missing                         []string // included files that were not found
}

// siteFormat is one kind of export.
type siteFormat struct {
	match func(head string) bool
	read  func(*site, *source.File) error
	lines bool // Slurm writes it, and ends every line
}

func siteFormats() []siteFormat {
	titled := func(is func([]string) bool) func(string) bool {
		return func(head string) bool { _, ok := findHeader(head, is); return ok }
	}
	return []siteFormat{
		{func(head string) bool { return jsondoc.Resembles(head, "{", "nodes", "real_memory") }, (*site).readNodesJSON, false},
		{func(head string) bool { return jsondoc.Resembles(head, "{", "sinfo") }, (*site).refuseSinfoJSON, false},
		{isConf, (*site).readConf, false},
		{titled(isSinfo), (*site).readSinfo, true},
		{titled(isAssociations), (*site).readAssociations, true},
		{titled(isQOS), (*site).readQOS, true},
		{titled(isEvents), (*site).readEvents, true},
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
		if err := cmp.Or(err, collect.CheckSize(types, f.Name)); err != nil {
			return nil, err
		}
		doc.Cluster = &model.Cluster{Types: types}
		doc.Settings = []model.Setting{{Key: "policy", Value: "slurm", File: f.Name}}
	} else if s.format == "slurm-conf" && len(s.partitions)+len(s.config) > 0 {
		return nil, input.Errorf("the file defines no nodes%s", s.missingIncludes()).At(f.Name, 0).
			Fix("add a listing: scontrol show nodes > nodes.txt, then --set slurm.exports=nodes.txt")
	} else {
		s.Note("The file lists no nodes. Give it beside the cluster with --set slurm.exports=%s.", f.Name)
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
		s.Note("The nodes in slurm.exports are not used, because the cluster file is not Slurm's.")
	}
	return s.addTo(doc)
}

func newSite(opts table.Options) *site {
	return &site{
		opts:   table.Options{TimeZone: opts.TimeZone, With: opts.With},
		config: map[string]setting{}, nodes: map[string]*node{}, nodeSets: map[string]fields{},
		partitions: map[string]fields{},
	}
}

func (s *site) read(f *source.File) error {
	for _, format := range siteFormats() {
		if format.match(f.Head()) {
			err := format.read(s, f)
			if format.lines {
				noteUnended(&s.Notes, f)
			}
			return err
		}
	}
	return input.Errorf("not an export of a Slurm cluster").At(f.Name, 0).
		Fix("give slurm.conf, or the output of `scontrol show nodes|partition|reservation`, sinfo, or `sacctmgr -P show assoc|qos|event`")
}

func (s *site) readOthers() error {
	for _, path := range s.opts.With {
		if err := source.With(path, s.read); err != nil {
			return err
		}
	}
	return nil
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
		reserved, err := s.reservationOutages()
		if err != nil {
			return err
		}
		doc.Cluster.Outages = slices.Concat(s.outages, reserved)
	}
	if len(s.ignored) > 0 {
		s.Note("These affect Slurm's scheduling but are not modelled: %s.", strings.Join(s.ignored, ", "))
	}
	doc.Notes = append(doc.Notes, s.Notes...)
	return nil
}
