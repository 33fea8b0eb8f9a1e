package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// site is what several exports say about one cluster.
type site struct {
	collect.Notes
	timeZone *time.Location
	format   string // of the first file
	err      error  // the first fault in a setting

	config         fields // slurm.conf's own keys
	nodes          map[string]*node
	nodeSets       map[string]fields
	partitions     map[string]fields
	partitionNames []string // in the order of their first mention
	// The DEFAULT lines so far.
	nodeDefaults, partitionDefaults fields
	reservations                    []fields
	outages                         []model.Outage
	accounting                      []model.Setting // from sacctmgr
	implied                         []model.Setting // by all the files together
	ignored                         []string        // what bears on scheduling but is not modelled
	includes                        int
	repeated                        int      // declarations of a node after its first
	missing                         []string // included files that were not found
}

// fail records a fault in a setting, unless err is nil or there already is one.
func (s *site) fail(at setting, err error) {
	if err != nil && s.err == nil {
		s.err = input.From(err).At(at.file, at.line).In(at.key)
	}
}

// readerOf returns what reads a file that starts with head, or nil if it is no export of a cluster.
func readerOf(head string) func(*site, *source.File) error {
	switch {
	case jsondoc.Resembles(head, "{", "nodes", "real_memory"):
		return (*site).readNodesJSON
	case jsondoc.Resembles(head, "{", "sinfo"):
		return (*site).refuseSinfoJSON
	case isConf(head):
		return (*site).readConf
	}
	for _, kind := range tableKinds {
		if h, ok := findHeader(head, kind.is); ok {
			return func(s *site, f *source.File) error { return s.readTable(f, h, kind) }
		}
	}
	return nil
}

// tableKind is a table that sinfo or sacctmgr prints.
type tableKind struct {
	format  string
	is      func(titles []string) bool
	columns string // with spaces between them
	read    func(*siteTable) error
}

var tableKinds = []tableKind{
	{"sinfo", isSinfo, sinfoColumns, (*siteTable).readSinfo},
	{"sacctmgr-assoc", isAssociations, associationColumns, (*siteTable).readAssociations},
	{"sacctmgr-qos", isQOS, qosColumns, (*siteTable).readQOS},
	{"sacctmgr-reservations", isReservations, reservationColumns, (*siteTable).readReservations},
	{"sacctmgr-events", isEvents, "nodename timestart|start timeend|end state reason", (*siteTable).readEvents},
}

// siteTable is an open table whose rows go into a site.
type siteTable struct {
	*table.Table
	file   *source.File
	site   *site
	prefix string // of the current row's settings
}

func (s *site) readTable(f *source.File, h header, kind tableKind) error {
	s.format = cmp.Or(s.format, kind.format)
	layout := &table.Layout{Format: kind.format, Cluster: true, Optional: strings.Fields(kind.columns)}
	t, err := h.open(f, layout, table.Options{TimeZone: s.timeZone})
	if err == nil {
		err = kind.read(&siteTable{Table: t, file: f, site: s})
		noteUnended(&s.Notes, f)
	}
	return err
}

// noteUnended warns of an export that stops within a line. That is no proof of a
// cut, since editors and shells also drop the last line end.
func noteUnended(notes *collect.Notes, f *source.File) {
	if f.Unended() {
		notes.Note("%s:%d has no line end, though Slurm writes one; check that the export was not cut short.",
			f.Name, f.Line())
	}
}

// MatchSite reports whether a file is slurm.conf or from scontrol, sinfo or sacctmgr.
func MatchSite(head string, _ table.Options) bool { return readerOf(head) != nil }

// ReadSite reads such a file together with opts.With. The document has no
// cluster if none of them lists nodes.
func ReadSite(f *source.File, opts table.Options) (*model.Document, error) {
	s := newSite(opts)
	if err := cmp.Or(s.read(f), s.readOthers(opts.With)); err != nil {
		return nil, err
	}
	doc := &model.Document{Format: s.format}
	if len(s.nodes) > 0 {
		types := s.nodeTypes()
		if err := cmp.Or(s.err, collect.CheckSize(types, f.Name)); err != nil {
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
	if err := s.readOthers(opts.With); err != nil {
		return err
	}
	if len(s.nodes) > 0 {
		s.Note("The nodes in slurm.exports are not used, because the cluster file is not Slurm's.")
	}
	return s.addTo(doc)
}

func newSite(opts table.Options) *site {
	return &site{
		timeZone: opts.TimeZone,
		config:   fields{}, nodes: map[string]*node{}, nodeSets: map[string]fields{}, partitions: map[string]fields{},
	}
}

func (s *site) read(f *source.File) error {
	if read := readerOf(f.Head()); read != nil {
		return read(s, f)
	}
	return input.Errorf("not an export of a Slurm cluster").At(f.Name, 0).Fix("give slurm.conf, or the output of " +
		"`scontrol show nodes|partition|reservation`, sinfo, or `sacctmgr -P show assoc|qos|event|reservation`")
}

func (s *site) readOthers(paths []string) error {
	for _, path := range paths {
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
	s.implySettings()
	doc.Settings = append(doc.Settings, s.implied...)
	if doc.Cluster != nil {
		s.addReservations()
		doc.Cluster.Outages = s.outages
	}
	if len(s.ignored) > 0 {
		s.Note("These affect Slurm's scheduling but are not modelled: %s.", strings.Join(s.ignored, ", "))
	}
	doc.Notes = append(doc.Notes, s.Notes...)
	return s.err
}

// instant reads a date, or seconds since 1970 as SLURM_TIME_FORMAT=%s writes.
func (s *site) instant(text string) (model.Time, error) {
	if _, err := strconv.Atoi(text); err == nil {
		return parse.FiniteSpan(text)
	}
	if text == "" {
		return 0, input.Errorf("a start or end time is missing")
	}
	return parse.Calendar{Zone: s.timeZone}.Date(text)
}
