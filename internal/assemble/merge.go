package assemble

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// merge returns the first document with the jobs and manifests of the others added. The document
// of a path is nil if its jobs are in an earlier one.
func merge(paths []string, docs []*model.Document) (*model.Document, error) {
	if !slices.ContainsFunc(docs[1:], func(d *model.Document) bool { return d != nil }) {
		return docs[0], nil
	}
	m := &merger{ids: map[string]bool{}, seen: map[sameJob]bool{}}
	for i, doc := range docs {
		if doc == nil {
			continue
		}
		doc = cmp.Or(doc.AsWorkload, doc)
		if doc.Workload == nil || doc.Workload.Untimed {
			return nil, input.Errorf("this is a %s file, which lists no jobs with times", doc.Format).At(paths[i], 0).
				Fix("workload.add joins workloads that can be replayed")
		}
		if err := m.add(i, filepath.Base(paths[i]), doc); err != nil {
			return nil, input.From(err).At(paths[i], 0)
		}
	}
	merged := *cmp.Or(docs[0].AsWorkload, docs[0])
	merged.Workload, merged.Notes = &m.Workload, m.Notes
	merged.Added, merged.Manifests = m.origins[1:], m.manifests
	return &merged, nil
}

type merger struct {
	collect.Jobs
	ids   map[string]bool
	seen  map[sameJob]bool
	began model.Time // the first file's first submission

	origins   []model.Origin
	manifests model.Manifests
}

// sameJob is what two files' records of one job have in common.
type sameJob struct {
	id            string
	submit, start model.Time
	owner         model.Owner
}

func (m *merger) add(position int, name string, doc *model.Document) error {
	w := doc.Workload
	first := slices.MinFunc(w.Jobs, bySubmit).Submit
	var shift model.Time
	if position == 0 {
		m.Dated, m.began = w.Dated, first
	} else if w.Dated != m.Dated {
		shift = m.began - first
		m.Note("Only one of %s and the first workload has dates, so their first jobs are taken to arrive together.",
			name)
	}
	m.Skipped = append(m.Skipped, w.Skipped...)
	m.origins = append(m.origins, doc.Origins()...)
	m.manifests = m.manifests.With(doc.Manifests...)
	m.addOverhead(w.Overhead)
	if len(m.Capacity) == 0 && shift == 0 {
		m.Capacity = w.Capacity
	} else if len(w.Capacity) > 0 {
		m.Note("The request_resources of %s are left out.", name)
	}
	for _, note := range doc.Notes {
		m.Note("%s", note)
	}
	jobs, clash := m.newJobs(w.Jobs)
	rename := func(id string) string { return id }
	if clash {
		m.Note("Ids in %s are also those of other jobs, so its jobs are called %[1]s/ID.", name)
		rename = func(id string) string { return name + "/" + id }
	}
	copier, requests := model.NewCopier(shift, rename), map[*model.Request]*model.Request{}
	for _, j := range jobs {
		if requests[j.Request] == nil {
			requests[j.Request] = m.Request(*j.Request)
		}
		j = copier.Copy(j)
		j.Request, j.Owner = requests[j.Request], m.Owner(*j.Owner)
		m.ids[j.ID] = true
		if err := m.Add(j, 0); err != nil {
			return err
		}
	}
	return nil
}

// addOverhead takes that of the nodes which no earlier file has.
func (m *merger) addOverhead(byNode map[string]model.Resources) {
	if len(byNode) == 0 {
		return
	}
	all := maps.Clone(byNode)
	maps.Copy(all, m.Overhead)
	m.Overhead = all
}

// newJobs leaves out the recorded jobs that an earlier file has, and reports whether others have an id that is taken.
func (m *merger) newJobs(all []model.Job) (jobs []model.Job, clash bool) {
	for _, j := range all {
		taken := m.ids[j.ID]
		if r := j.Recorded(); r != nil {
			key := sameJob{j.ID, j.Submit, r.Start, *j.Owner}
			if taken && m.seen[key] {
				m.SkipRedundant("a job that an earlier file has", 0)
				continue
			}
			m.seen[key] = true
		}
		jobs, clash = append(jobs, j), clash || taken
	}
	return jobs, clash
}
