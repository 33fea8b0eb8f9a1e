// Package read turns a user's file into the model, recognising its format by
// content. Each format has a subpackage and a line in formats.go,
// but for Ray's history, which Files gathers.
package read

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/price"
	"github.com/rehearse/rehearse/internal/read/raystate"
	"github.com/rehearse/rehearse/internal/read/slurm"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
)

// Role says what a file is expected to hold.
type Role uint8

// The roles.
const (
	AsAny     Role = iota // a workload, or a file that may hold either
	AsCluster             // given as a cluster only
)

// Options are what a user can say about a file. The zero value is the default.
type Options struct {
	// Role is what the file was given as. It shapes the advice for a file that
	// is of no known format, and never how a file is read.
	Role Role
	// Stdin is read for the path "-". Nil means os.Stdin.
	Stdin io.Reader
	// Columns maps our name for a column to the file's name for it, or to its
	// position from 1 in a table with no header. See ParseColumns.
	Columns map[string]string
	// SkipBadRows counts a workload's faulty rows in place of refusing the file.
	SkipBadRows bool
	// Units is "percent" or "whole" for PAI's plan_cpu and plan_gpu, or empty.
	Units string
	// TimeZone is that of dates that name none. Nil means UTC.
	TimeZone *time.Location
	// With lists Slurm exports to be read along with a cluster: a node listing,
	// shares, QOS, outages or reservations.
	With []string
	// AsOf, if not 0, is the instant after which nothing in an export of Slurm's jobs is used.
	AsOf model.Time
	// Prices is where instance types are looked up.
	Prices price.List
}

// File reads a path, or stdin if the path is "-".
func File(path string, opts Options) (*model.Document, error) {
	docs, err := Files([]string{path}, opts)
	if err != nil {
		return nil, err
	}
	return docs[0], nil
}

// Files returns a document for each path, except that exports of Slurm's jobs give
// one together, in the place of the first, and nil in the places of the others. So do Ray's exports.
func Files(paths []string, opts Options) ([]*model.Document, error) {
	tableOpts, err := opts.forTables()
	if err != nil {
		return nil, err
	}
	docs, exports := make([]*model.Document, len(paths)), &slurm.Exports{AsOf: opts.AsOf}
	rayExports := raystate.NewExports(tableOpts)
	var ofSlurm, ofRay []int // positions in paths
	addsExports := false
	for i, path := range paths {
		f, err := source.Open(path, opts.Stdin)
		if err != nil {
			return nil, err
		}
		addsExports = len(opts.With) > 0 && !slurm.MatchSite(f.Head(), tableOpts) // which reads them itself
		if raystate.Match(f.Head()) {
			ofRay = append(ofRay, i)
			err = rayExports.Read(f)
		} else if docs[i], err = recognise(f, opts, tableOpts, exports); docs[i] == nil {
			ofSlurm = append(ofSlurm, i)
		}
		f.Close()
		if err != nil {
			return nil, err
		}
	}
	if len(ofSlurm) > 0 {
		docs[ofSlurm[0]], err = exports.Document()
	}
	if len(ofRay) > 0 && err == nil {
		docs[ofRay[0]], err = rayExports.Document()
	}
	if err != nil || !addsExports {
		return docs, err
	}
	return docs, slurm.AddExports(docs[0], tableOpts)
}

// Throughputs reads a folder of ElasticFlow's tables of training speeds.
func Throughputs(dir string) (model.Throughputs, error) { return trace.Throughputs(dir) }

// ParseColumns reads the setting workload.columns: either pairs, as in
// "submit=Created,duration=Runtime", or the names of all columns in order for a
// table with no header, where "-" or nothing passes one over.
func ParseColumns(s string) (map[string]string, error) {
	if strings.TrimSpace(s) == "" {
		return nil, nil
	}
	columns := map[string]string{}
	paired := strings.Contains(s, "=")
	separator := ","
	if !paired && strings.Contains(s, "|") {
		separator = "|" // a header pasted from sacct
	}
	items, err := parse.ListBy(s, separator)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		ours, theirs, isPair := strings.Cut(item, "=")
		ours, theirs = strings.TrimSpace(ours), strings.TrimSpace(theirs)
		if !paired {
			theirs = strconv.Itoa(i + 1)
			if ours == "" || ours == "-" {
				ours = "-" + theirs
			}
		}
		switch {
		case isPair != paired || ours == "" || theirs == "":
			return nil, input.Errorf("%q is not a pair", item).
				Fix("write OURS=THEIRS, as in submit=Created,duration=Runtime")
		case columns[ours] != "":
			return nil, input.Errorf("the column %q is given twice", ours)
		}
		columns[ours] = theirs
	}
	return columns, nil
}

// forTables checks the options, and turns positions into a header.
func (o Options) forTables() (table.Options, error) {
	const maxColumns = 1000
	opts := table.Options{SkipBadRows: o.SkipBadRows, Units: o.Units, TimeZone: o.TimeZone, With: o.With}
	opts.Prices = o.Prices
	if units := []string{"percent", "whole"}; o.Units != "" && !slices.Contains(units, o.Units) {
		return opts, input.Unknown("unit", o.Units, units).In("workload.units")
	}
	var header []string
	for ours, theirs := range o.Columns {
		position, err := strconv.Atoi(theirs)
		if err != nil {
			opts.Columns = o.Columns
			return opts, nil
		}
		if position < 1 || position > maxColumns {
			return opts, input.Errorf("positions of columns run from 1 to %d", maxColumns).In("workload.columns")
		}
		header = append(header, make([]string, max(0, position-len(header)))...)
		if header[position-1] != "" {
			return opts, input.Errorf("two columns have the same position").In("workload.columns")
		}
		header[position-1] = ours
	}
	for i, name := range header {
		if strings.HasPrefix(name, "-") {
			header[i] = ""
		}
	}
	opts.Header = header
	return opts, nil
}
