package assemble

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/source"
)

// Files keeps what was read and worked out, so that the runs of a study share it.
type Files struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	memo  sync.Map // from a comparable key to func() (T, error)
}

// Memoise calls compute once for a key, however many goroutines ask. The key's
// type must be used for nothing else.
func Memoise[K comparable, T any](f *Files, key K, compute func() (T, error)) (T, error) {
	once, _ := f.memo.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (T, error))()
}

// reading is a file and the settings that change how it is read.
type reading struct {
	path, prices         config.Path
	columns, units, zone string
	skipBadRows          bool
	with, add            string // lists of more files about the cluster, and about jobs
	asOf                 model.Time
	role                 read.Role
}

func readingOf(path config.Path, w *WorkloadSettings) reading {
	return reading{path: path, columns: w.Columns, units: w.Units, zone: w.TimeZone, skipBadRows: w.SkipBadRows}
}

// reading is that of the workload's own files.
func (w *WorkloadSettings) reading(asOf model.Time) reading {
	r := readingOf(w.File, w)
	r.add, r.asOf = joinPaths(w.Add), asOf
	return r
}

// exports lists the files that are read along with the cluster's.
func (s *Settings) exports() string {
	return joinPaths(slices.Concat(s.Exports, config.Paths{s.Shares}))
}

func joinPaths(paths config.Paths) string {
	var names []string
	for _, path := range paths {
		if path != "" {
			names = append(names, string(path))
		}
	}
	return parse.Join(names)
}

func (f *Files) read(r reading) (*model.Document, error) {
	return Memoise(f, r, func() (_ *model.Document, err error) {
		opts := read.Options{Role: r.role, Stdin: f.Stdin, SkipBadRows: r.skipBadRows, Units: r.units, AsOf: r.asOf}
		opts.With, _ = parse.List(r.with) // parse.Join wrote it
		opts.Columns, err = read.ParseColumns(r.columns)
		if err != nil {
			return nil, input.From(err).In("workload.columns")
		}
		opts.TimeZone, err = parse.Zone(r.zone)
		if err != nil {
			return nil, input.From(err).In("workload.time_zone")
		}
		opts.Prices, err = f.Prices(r.prices)
		if err != nil {
			return nil, err
		}
		added, _ := parse.List(r.add)
		paths := append([]string{string(r.path)}, added...)
		docs, err := read.Files(paths, opts)
		if err != nil {
			return nil, err
		}
		return merge(paths, docs)
	})
}

func (f *Files) cluster(s *Settings, asOf model.Time) (*model.Document, error) {
	r := reading{path: s.Cluster, zone: s.Workload.TimeZone, role: read.AsCluster}
	if s.Cluster == s.Workload.File { // one file for both, which may be stdin
		r = s.Workload.reading(asOf)
	}
	r.with, r.prices = s.exports(), s.Prices
	doc, err := f.read(r)
	if err == nil && doc.Cluster == nil && len(doc.Manifests.OfKind("NodePool")) == 0 {
		return nil, input.Errorf("this is a %s file, which lists no nodes", doc.Format).At(string(s.Cluster), 0).
			Fix("give a workload as --workload and a cluster as --cluster")
	}
	return doc, err
}

func (f *Files) workload(r reading) (*model.Document, error) {
	doc, err := f.read(r)
	if err == nil {
		doc = cmp.Or(doc.AsWorkload, doc)
	}
	if err == nil && doc.Workload == nil {
		return nil, input.Errorf("this is a %s file, which lists no jobs", doc.Format).At(string(r.path), 0).
			Fix("give a cluster as --cluster and a workload as --workload")
	}
	return doc, err
}

// Inspect reads any one file under the settings for reading.
func (f *Files) Inspect(path config.Path, s *Settings) (*model.Document, error) {
	r := readingOf(path, &s.Workload)
	r.with, r.add, r.prices = s.exports(), joinPaths(s.Workload.Add), s.Prices
	doc, err := f.read(r)
	if err != nil {
		return nil, err
	}
	whole := *doc
	whole.Settings = slices.Concat(impliedBy(doc.Manifests), doc.Settings)
	if doc.AsWorkload != nil {
		whole.Workload, whole.Notes = doc.AsWorkload.Workload, slices.Concat(doc.Notes, doc.AsWorkload.Notes)
	}
	prices, err := f.priceTable(s.Prices)
	whole.Notes = slices.Concat(whole.Notes, prices.notes)
	return &whole, err
}

// Throughputs reads a folder of speed tables.
func (f *Files) Throughputs(dir config.Path) (model.Throughputs, error) {
	type throughputsIn config.Path
	return Memoise(f, throughputsIn(dir), func() (model.Throughputs, error) { return read.Throughputs(string(dir)) })
}

// Prices reads a table of instance types. With no path it gives the built-in list.
func (f *Files) Prices(path config.Path) (price.List, error) {
	table, err := f.priceTable(path)
	return table.list, err
}

type priceTable struct {
	list  price.List
	notes []string
}

func (f *Files) priceTable(path config.Path) (priceTable, error) {
	if path == "" {
		return priceTable{}, nil
	}
	type pricesIn config.Path
	return Memoise(f, pricesIn(path), func() (priceTable, error) {
		list, notes, err := native.Prices(string(path))
		return priceTable{list, notesOn(path, notes)}, err
	})
}

// notesOn puts a file's name before its notes, which would else be taken for the workload's or the cluster's.
func notesOn(path config.Path, notes []string) (named []string) {
	for _, note := range notes {
		named = append(named, filepath.Base(string(path))+": "+note)
	}
	return named
}

// Text reads a file that a component parses for itself.
func (f *Files) Text(path config.Path) (string, error) {
	type textOf config.Path
	return Memoise(f, textOf(path), func() (string, error) { return source.ReadAll(string(path), nil) })
}
