package native

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// version is the newest version of the YAML formats.
const version = 1

// MatchYAML reports whether a file has a list of nodes or jobs at its top.
func MatchYAML(docs []yamldoc.Value) bool {
	return docs[0].Get("nodes").Node != nil || docs[0].Get("jobs").Node != nil
}

// ReadYAML reads a cluster, a workload, or both from one document.
func ReadYAML(docs []yamldoc.Value, rest *yamldoc.Pieces, opts table.Options) (*model.Document, error) {
	more, err := rest.Next()
	if err != nil {
		return nil, err
	}
	docs = append(docs, more...)
	if len(docs) > 1 {
		return nil, docs[1].Errorf("a second YAML document starts here").Fix("keep one document to a file")
	}
	root, calendar := docs[0], parse.Calendar{Zone: opts.TimeZone}
	v, err := yamldoc.As(root.Get("version"), parse.Count, version)
	if v > version {
		err = root.Get("version").Errorf("the file is of version %d, and this Rehearse reads up to %d", v, version).Fix("upgrade Rehearse")
	}
	if err = cmp.Or(err, root.Only("version", "nodes", "resizes", "jobs", "request_resources")); err != nil {
		return nil, err
	}
	doc := &model.Document{Format: "rehearse-cluster"}
	if list := root.Get("jobs"); list.Node != nil {
		doc, err = readJobs(list, calendar)
		if err != nil {
			return nil, err
		}
	}
	if err := capacityRequests(root.Get("request_resources"), doc.Workload, calendar); err != nil {
		return nil, err
	}
	if list := root.Get("nodes"); list.Node != nil || root.Get("resizes").Exists() {
		doc.Cluster = &model.Cluster{}
		doc.Cluster.Types, err = Nodes(root.File, list.Node)
		if err != nil {
			return nil, err
		}
		if err := resizes(root.Get("resizes"), doc.Cluster, calendar); err != nil {
			return nil, err
		}
		doc.Notes = slices.Compact(append(doc.Notes, tinyNodes(doc.Cluster.Types)...))
	}
	return doc, nil
}

// clock reads the instants of a list, which must all be dates or all be bare.
type clock struct {
	calendar    parse.Calendar
	used, dated bool
	dateCheck   parse.DateCheck
}

func (c *clock) instant(s string) (model.Time, error) {
	t, dated, err := c.calendar.Instant(s)
	if err == nil && c.used && dated != c.dated {
		return 0, input.Errorf("dates and bare times are mixed").Fix("use one kind throughout")
	}
	c.used, c.dated = true, dated
	if !dated {
		c.dateCheck.See(s, t)
	}
	return t, err
}

// check refuses a list whose bare times look like dates.
func (c *clock) check(list yamldoc.Value) error {
	if err := c.dateCheck.Err(); err != nil {
		return list.Wrap(err.Fix("write dates as 2024-03-04 10:30, or seconds with their unit, as in 45355s"))
	}
	return nil
}

var jobKeys = []string{
	"id", "count", "submit", "duration", "time_limit", "deadline", "after",
	"resources", "gpus", "cpus", "memory", "instances", "bundles", "strategy", "gpu_model", "labels", "exclusive",
	"queue", "user", "account", "qos", "priority",
}

// entry is one item of the list of jobs, which stands for count of them.
type entry struct {
	job   model.Job
	count int
	first int // the index of its first job
	at    yamldoc.Value
}

func readJobs(list yamldoc.Value, calendar parse.Calendar) (*model.Document, error) {
	items, err := list.List()
	if err != nil {
		return nil, err
	}
	var jobs collect.Jobs
	clock := clock{calendar: calendar}
	entries := make([]entry, len(items))
	for i, v := range items {
		entries[i], err = readEntry(v, &jobs, &clock)
		if err != nil {
			return nil, err
		}
		jobs.Expected += entries[i].count
		if err := collect.CheckJobs(jobs.Expected); err != nil {
			return nil, v.Wrap(err)
		}
	}
	if err := clock.check(list); err != nil {
		return nil, err
	}
	jobs.Dated = clock.dated
	groups := map[string][]*entry{} // the entries with a count, by their id
	for n := range entries {
		e := &entries[n]
		if jobs.Dated && !e.at.Get("submit").Exists() {
			return nil, e.at.Errorf("the job has no submit time, though others have dates").Fix("add one")
		}
		e.first = len(jobs.Jobs)
		for i := range e.count {
			job := e.job
			if job.ID != "" && e.count > 1 {
				job.ID += "-" + strconv.Itoa(i)
			}
			if err := jobs.Add(job, len(jobs.Jobs)); err != nil {
				return nil, e.at.Wrap(err)
			}
		}
		if e.job.ID != "" && e.count != 1 {
			groups[e.job.ID] = append(groups[e.job.ID], e)
		}
	}
	sets := afterSets{}
	for _, e := range entries {
		if extra := e.job.Extra; extra != nil {
			extra.After = sets.share(extra.After, func(ids []string) []string { return expand(ids, groups, jobs.Jobs) })
		}
	}
	if job, err := checkAfter(jobs.Jobs); err != nil {
		i := slices.IndexFunc(entries, func(e entry) bool { return job < e.first+e.count })
		return nil, entries[i].at.Wrap(err)
	}
	return jobs.Document("rehearse-workload", list.File)
}

// expand replaces the id of an entry with a count by the ids of its jobs.
func expand(after []string, groups map[string][]*entry, jobs []model.Job) []string {
	var ids []string
	for _, id := range after {
		group, ok := groups[id]
		if !ok {
			ids = append(ids, id)
		}
		for _, e := range group {
			for _, job := range jobs[e.first : e.first+e.count] {
				ids = append(ids, job.ID)
			}
		}
	}
	return ids
}

// fields reads the keys of one mapping and keeps the first error.
type fields struct {
	yamldoc.Value
	err error
}

func field[T any](f *fields, key string, read func(string) (T, error), fallback T) T {
	v, err := yamldoc.As(f.Get(key), read, fallback)
	f.err = cmp.Or(f.err, err)
	return v
}

func (f *fields) text(key string) string {
	return field(f, key, func(s string) (string, error) { return s, nil }, "")
}

func (f *fields) texts(key string) []string {
	if v := f.Get(key); v.IsList() {
		texts, err := v.Texts()
		f.err = cmp.Or(f.err, err)
		return texts
	}
	return field(f, key, splitList, nil)
}

func readEntry(v yamldoc.Value, jobs *collect.Jobs, clock *clock) (entry, error) {
	f := &fields{Value: v, err: v.Only(jobKeys...)}
	// Either would otherwise be a job that never ends.
	if duration := v.Get("duration"); !v.Exists() {
		f.err = v.Errorf("the entry is empty").Fix("remove it, or check for a file cut short")
	} else if duration.Node != nil && !duration.Exists() {
		f.err = duration.Errorf("the value is empty").Fix("write a time such as 90s or 1h30m, or never")
	}
	e := entry{at: v, count: field(f, "count", parse.Count, 1), job: model.Job{
		ID:        f.text("id"),
		Submit:    field(f, "submit", clock.instant, 0),
		Duration:  field(f, "duration", parse.Span, model.Never),
		TimeLimit: field(f, "time_limit", parse.Span, 0) % model.Never,
		Request:   jobs.Request(readRequest(f)),
		Owner: jobs.Owner(model.Owner{
			Queue: f.text("queue"), User: f.text("user"), Account: f.text("account"), QOS: f.text("qos"),
			Priority: field(f, "priority", parse.Int, 0),
		}),
	}}
	if deadline, after := field(f, "deadline", clock.instant, 0), f.texts("after"); deadline > 0 || len(after) > 0 {
		e.job.Extra = &model.Extra{Deadline: deadline, After: after}
		f.err = cmp.Or(f.err, v.Get("deadline").Wrap(checkDeadline(&e.job)))
	}
	if slices.ContainsFunc(e.job.Request.Bundles, func(b model.Bundle) bool { return isTiny(b.Memory) }) {
		jobs.Note(bareMemoryNote)
	}
	return e, f.err
}

func readRequest(f *fields) model.Request {
	r := model.Request{
		Strategy:  field(f, "strategy", strategy, model.Pack),
		Models:    f.texts("gpu_model"),
		Exclusive: field(f, "exclusive", parse.Bool, false),
		Group:     f.Get("bundles").Exists() || f.Get("strategy").Exists(),
	}
	var selector model.Selector
	f.err = cmp.Or(f.err, eachPair(f.Get("labels"), func(key, value string) error {
		values, err := splitList(value)
		selector = append(selector, model.Match{Key: key, Values: values})
		return err
	}))
	if selector != nil {
		r.Where = []model.Selector{selector}
	}
	instances := field(f, "instances", instanceCount, 1)
	if f.Get("bundles").Exists() {
		r.Bundles = readBundles(f)
		return r
	}
	one := model.Resources{
		GPU: field(f, "gpus", gpus, 0), CPU: field(f, "cpus", parse.Amount, 0), Memory: field(f, "memory", parse.Bytes, 0),
	}
	f.err = cmp.Or(f.err, addResources(&one, f.Value, "cpus", "gpus", "memory"))
	r.Bundles = []model.Bundle{{Resources: one, Count: instances}}
	return r
}

// readBundles reads a list of resources, each with an optional count.
func readBundles(f *fields) []model.Bundle {
	for _, key := range []string{"resources", "gpus", "cpus", "memory", "instances"} {
		if v := f.Get(key); v.Exists() && f.err == nil {
			f.err = v.Errorf("a job with bundles takes its resources from them").Fix("move this into a bundle")
		}
	}
	items, err := f.Get("bundles").List()
	f.err = cmp.Or(f.err, err)
	var bundles []model.Bundle
	total := 0
	for _, item := range items {
		b := model.Bundle{Count: 1}
		f.err = cmp.Or(f.err, eachPair(item, func(name, value string) (err error) {
			if name != "count" {
				return setResource(&b.Resources, name, value)
			}
			b.Count, err = instanceCount(value)
			return err
		}))
		total += b.Count
		if last := len(bundles) - 1; last >= 0 && sameResources(bundles[last].Resources, b.Resources) {
			bundles[last].Count += b.Count
		} else {
			bundles = append(bundles, b)
		}
	}
	f.err = cmp.Or(f.err, f.Get("bundles").Wrap(collect.CheckBundles(total)))
	return bundles
}

func sameResources(a, b model.Resources) bool {
	return a.CPU == b.CPU && a.GPU == b.GPU && a.Memory == b.Memory && slices.Equal(a.Named, b.Named)
}
