package curves

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// readRun takes the trials of a real run that ran to their own end.
func readRun(dir string) (*Set, error) {
	path := filepath.Join(dir, journal.FileName)
	f, err := os.Open(path)
	if err != nil {
		return nil, input.Errorf("this is not the --dir of a run of `rehearse tune`: %v", err).At(dir, 0)
	}
	defer func() { _ = f.Close() }()
	r, err := journal.NewReader(path, f)
	if err != nil {
		return nil, err
	}
	if r.Header == nil {
		return nil, input.Errorf("the run has no trials").At(path, 0)
	}
	search, err := tune.New(r.Header.Search)
	if err != nil {
		return nil, input.From(err).At(path, 1)
	}
	budget, full := search.Budget()
	set := &Set{File: path, Metric: r.Header.Metric}
	for _, p := range r.Header.Search.Parameters {
		set.Columns = append(set.Columns, p.Name)
	}
	var added []*journal.Added
	cutShort := map[tune.ID]bool{}
	err = r.Each(func(e journal.Entry) {
		switch end := e.Ended; {
		case e.Added != nil:
			added = append(added, e.Added)
		case end == nil:
		case end.State != tune.Succeeded && end.State != tune.Failed || end.Took == 0:
			cutShort[end.ID] = true
		default:
			delete(cutShort, end.ID)
			row := Row{Values: added[end.ID].Values}
			row.ID, row.Generation = end.ID, added[end.ID].Generation
			row.Length = 1
			if budget >= 0 {
				row.Length = added[end.ID].Point[budget] / full
			}
			row.Times, row.Duration = []model.Time{}, end.Took
			row.Fails = end.State == tune.Failed
			for _, report := range end.Reports {
				row.Scores = append(row.Scores, float64(report.Score))
				row.Times = append(row.Times, min(max(report.After, 0), end.Took))
			}
			set.Rows = append(set.Rows, row)
		}
	})
	if err == nil && !slices.ContainsFunc(set.Rows, func(r Row) bool { return !r.Fails }) {
		err = input.Errorf("no trial of the run succeeded with its times recorded").At(path, 0)
	}
	set.Notes.NoteCount("Recorded trials that were cut short (%d) are left out, "+
		"so the rest may look better than a fresh sample would.", len(cutShort))
	return set, err
}
