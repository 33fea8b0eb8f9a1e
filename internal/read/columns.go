package read

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
)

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
			return nil, input.Errorf("%q is not a pair", item).Fix("write OURS=THEIRS, as in submit=Created,duration=Runtime")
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

// mapsToOwn reports whether the user's columns are those of our own table, in
// which case a likeness to some trace does not count.
func mapsToOwn(opts Options) bool {
	own := strings.Fields("id submit start end gpus cpus memory instances gpu_model priority time_limit")
	return slices.ContainsFunc(own, func(name string) bool { return opts.Columns[name] != "" })
}
