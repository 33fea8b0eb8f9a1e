package native

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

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

func (r *reader) workload(list yamldoc.Value) (*model.Document, error) {
	var jobs collect.Jobs
	clock := clock{calendar: r.calendar}
	items := r.List(list)
	entries := make([]entry, len(items))
	for i := 0; i < len(items) && r.Err == nil; i++ {
		entries[i] = r.entry(items[i], &jobs, &clock)
		jobs.Expected += entries[i].count
		r.Fail(items[i].Wrap(collect.CheckJobs(jobs.Expected)))
	}
	if err := cmp.Or(r.Err, list.Wrap(clock.check())); err != nil {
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

func (r *reader) entry(v yamldoc.Value, jobs *collect.Jobs, clock *clock) entry {
	// Either would otherwise be a job that never ends.
	duration := v.Get("duration")
	if !v.Exists() {
		r.Fail(v.Errorf("the entry is empty").Fix("remove it, or check for a file cut short"))
	} else if duration.Node != nil && !duration.Exists() {
		r.Fail(duration.Errorf("the value is empty").Fix("write a time such as 90s or 1h30m, or never"))
	}
	r.Fail(v.Only(jobKeys...))
	text := func(key string) string { return r.Text(v.Get(key)) }
	e := entry{at: v, count: yamldoc.Read(r, v.Get("count"), parse.Count, 1), job: model.Job{
		ID:        text("id"),
		Submit:    yamldoc.Read(r, v.Get("submit"), clock.instant, 0),
		Duration:  yamldoc.Read(r, v.Get("duration"), parse.Span, model.Never),
		TimeLimit: yamldoc.Read(r, v.Get("time_limit"), parse.Span, 0) % model.Never,
		Request:   jobs.Request(r.request(v)),
		Owner: jobs.Owner(model.Owner{
			Queue: text("queue"), User: text("user"), Account: text("account"), QOS: text("qos"),
			Priority: yamldoc.Read(r, v.Get("priority"), parse.Int, 0),
		}),
	}}
	extra := model.Extra{Deadline: yamldoc.Read(r, v.Get("deadline"), clock.instant, 0), After: r.names(v.Get("after"))}
	if extra.Deadline > 0 || len(extra.After) > 0 {
		e.job.Extra = new(extra)
		r.Fail(v.Get("deadline").Wrap(checkDeadline(&e.job)))
	}
	if slices.ContainsFunc(e.job.Request.Bundles, func(b model.Bundle) bool { return isTiny(b.Memory) }) {
		jobs.Note(bareMemoryNote)
	}
	return e
}

func (r *reader) request(v yamldoc.Value) model.Request {
	request := model.Request{
		Strategy:  yamldoc.Read(r, v.Get("strategy"), strategy, model.Pack),
		Models:    r.names(v.Get("gpu_model")),
		Exclusive: yamldoc.Read(r, v.Get("exclusive"), parse.Bool, false),
		Group:     v.Get("bundles").Exists() || v.Get("strategy").Exists(),
	}
	var selector model.Selector
	r.eachPair(v.Get("labels"), func(key, value string) error {
		values, err := splitList(value)
		selector = append(selector, model.Match{Key: key, Values: values})
		return err
	})
	if selector != nil {
		request.Where = []model.Selector{selector}
	}
	instances := yamldoc.Read(r, v.Get("instances"), instanceCount, 1)
	if v.Get("bundles").Exists() {
		request.Bundles = r.bundles(v)
		return request
	}
	one := model.Resources{
		GPU:    yamldoc.Read(r, v.Get("gpus"), gpus, 0),
		CPU:    yamldoc.Read(r, v.Get("cpus"), parse.Amount, 0),
		Memory: yamldoc.Read(r, v.Get("memory"), parse.Bytes, 0),
	}
	r.addResources(&one, v, "cpus", "gpus", "memory")
	request.Bundles = []model.Bundle{{Resources: one, Count: instances}}
	return request
}

// bundles reads an entry's list of resources, each with an optional count.
func (r *reader) bundles(entry yamldoc.Value) (bundles []model.Bundle) {
	for _, key := range []string{"resources", "gpus", "cpus", "memory", "instances"} {
		if v := entry.Get(key); v.Exists() {
			r.Fail(v.Errorf("a job with bundles takes its resources from them").Fix("move this into a bundle"))
		}
	}
	total := 0
	for _, item := range r.List(entry.Get("bundles")) {
		b := model.Bundle{Count: 1}
		r.eachPair(item, func(name, value string) (err error) {
			if name != "count" {
				return setResource(&b.Resources, name, value)
			}
			b.Count, err = instanceCount(value)
			return err
		})
		total += b.Count
		if last := len(bundles) - 1; last >= 0 && sameResources(bundles[last].Resources, b.Resources) {
			bundles[last].Count += b.Count
		} else {
			bundles = append(bundles, b)
		}
	}
	r.Fail(entry.Get("bundles").Wrap(collect.CheckBundles(total)))
	return bundles
}

func sameResources(a, b model.Resources) bool {
	return a.CPU == b.CPU && a.GPU == b.GPU && a.Memory == b.Memory && slices.Equal(a.Named, b.Named)
}

// capacityRequests reads a workload's calls of Ray's request_resources.
func (r *reader) capacityRequests(list yamldoc.Value, w *model.Workload) {
	items := r.List(list)
	if len(items) == 0 {
		return
	}
	if w == nil {
		r.Fail(list.Errorf("these belong to a workload").Fix("put them in the file that lists the jobs"))
		return
	}
	clock := clock{calendar: r.calendar, used: true, dated: w.Dated}
	for _, v := range items {
		r.Fail(v.Only("at", "num_cpus", "bundles"))
		call := model.CapacityRequest{At: yamldoc.Read(r, v.Get("at"), clock.instant, 0)}
		if cpus := yamldoc.Read(r, v.Get("num_cpus"), parse.Count, 0); cpus > 0 {
			r.Fail(v.Get("num_cpus").Wrap(collect.CheckBundles(cpus)))
			call.Bundles = []model.Bundle{{Resources: model.Resources{CPU: model.One}, Count: cpus}}
		}
		if bundles := v.Get("bundles"); bundles.Exists() && (!bundles.IsList() || len(bundles.Node.Content) > 0) {
			call.Bundles = append(call.Bundles, r.bundles(v)...)
		}
		w.Capacity = append(w.Capacity, call)
	}
	slices.SortStableFunc(w.Capacity, func(a, b model.CapacityRequest) int { return cmp.Compare(a.At, b.At) })
}
