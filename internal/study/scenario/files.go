package scenario

import (
	"io"
	"sync"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read"
)

// files remembers what was read and worked out, so that the runs of a study
// share it.
type files struct {
	stdin io.Reader
	memo  sync.Map // from a comparable key to func() (T, error)
}

// remember calls compute once for a key, however many goroutines ask. The key's
// type must be used for nothing else.
func remember[K comparable, T any](f *files, key K, compute func() (T, error)) (T, error) {
	once, _ := f.memo.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (T, error))()
}

// reading is a file and the settings that change how it is read.
type reading struct {
	path                 config.Path
	columns, units, zone string
	skipBadRows          bool
	with                 config.Paths
	role                 read.Role
}

func readingOf(path config.Path, w *WorkloadSettings) reading {
	return reading{path: path, columns: w.Columns, units: w.Units, zone: w.TimeZone, skipBadRows: w.SkipBadRows}
}

func (f *files) read(r reading) (*model.Document, error) {
	return remember(f, r, func() (*model.Document, error) {
		opts := read.Options{Role: r.role, Stdin: f.stdin, SkipBadRows: r.skipBadRows, Units: r.units, With: r.with.List()}
		var err error
		opts.Columns, err = read.ParseColumns(r.columns)
		if err != nil {
			return nil, input.From(err).In("workload.columns")
		}
		opts.TimeZone, err = parse.Zone(r.zone)
		if err != nil {
			return nil, input.From(err).In("workload.time_zone")
		}
		return read.File(string(r.path), opts)
	})
}

func (f *files) cluster(path config.Path, w *WorkloadSettings, with config.Paths) (*model.Document, error) {
	r := reading{path: path, zone: w.TimeZone, role: read.AsCluster}
	if path == w.File { // one file for both, which may be stdin
		r = readingOf(path, w)
	}
	r.with = with
	doc, err := f.read(r)
	if err == nil && doc.Cluster == nil {
		return nil, input.Errorf("this is a %s file, which lists no nodes", doc.Format).At(string(path), 0).
			Fix("give a workload as --workload and a cluster as --cluster")
	}
	return doc, err
}

func (f *files) workload(path config.Path, w WorkloadSettings) (*model.Document, error) {
	doc, err := f.read(readingOf(path, &w))
	if err == nil && doc.Workload == nil {
		return nil, input.Errorf("this is a %s file, which lists no jobs", doc.Format).At(string(path), 0).
			Fix("give a cluster as --cluster and a workload as --workload")
	}
	return doc, err
}

// Inspect reads any one file under the scenario's settings for reading.
func (s *Scenario) Inspect(path string) (*model.Document, error) {
	asked, err := s.Peek()
	if err != nil {
		return nil, err
	}
	r := readingOf(config.Path(path), &asked.Workload)
	r.with = asked.exports()
	return s.files.read(r)
}
