package slurm

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"github.com/rehearse/rehearse/internal/model"
)

const (
	// promptly is how soon a job that waits for nothing is eligible: Slurm may note it in the next second.
	promptly = 2 * model.Second
	// noticed is how soon Slurm sees that a dependency is met: by its next full pass, at the default interval.
	noticed = model.Minute
)

// linker finds what each job waited for.
type linker struct {
	// byID has each job under its own id and its raw one, and each array under its id.
	byID      map[[2]string]submission
	ids       map[*job][]string    // the list of an array's ids, by its first task
	namesakes map[[3]string]*job   // the latest job of a cluster's user and name
	byUser    map[string]*userJobs // those submitted so far

	stated, inferred struct{ dependents, throttles int }
	fixed            int // holds that are replayed as they were
}

// userJobs is one user's submissions.
type userJobs struct {
	byEnd      []ending // all that ended
	unfinished submission
}

type ending struct {
	at    model.Time
	order int
	what  submission
}

// link fills in the holds, dependencies and arrays of the jobs.
func (h *history) link(jobs []*job) {
	l := &linker{
		byID: map[[2]string]submission{}, ids: map[*job][]string{},
		namesakes: map[[3]string]*job{}, byUser: map[string]*userJobs{},
	}
	all := submissionsOf(jobs)
	if slices.ContainsFunc(all, submission.waitedForOthers) {
		l.index(all)
	}
	for order, s := range all {
		l.linkArray(s)
		l.linkParents(s, order)
	}
	h.NoteCount("Jobs wait for others as SubmitLine or the queue's listing states (%d).", l.stated.dependents)
	h.NoteCount("Dependencies were inferred for jobs (%d) that were not eligible until another of their user's ended.",
		l.inferred.dependents)
	h.NoteCount("Arrays keep the throttles that are stated (%d).", l.stated.throttles)
	h.NoteCount("Throttles were inferred for arrays (%d) whose tasks became eligible as others ended: "+
		"each is the most that ran at a time.", l.inferred.throttles)
	h.NoteCount("Jobs that became eligible late for a reason that is no job in the export (%d) "+
		"are held for as long as they were.", l.fixed)
}

// submissionsOf groups the tasks of each array, and returns all in order of submission.
func submissionsOf(jobs []*job) (all []submission) {
	jobs = slices.Clone(jobs)
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.first().submit, b.first().submit) })
	arrays := map[[3]string]int{}
	for i, j := range jobs {
		id, number := splitTask(j.id)
		key := [3]string{j.cluster, j.owner.User, id}
		if at, known := arrays[key]; known && number != "" {
			all[at] = append(all[at], j)
			continue
		}
		if number != "" {
			arrays[key] = len(all)
		}
		all = append(all, jobs[i:i+1:i+1])
	}
	return all
}

func (s submission) waitedForOthers() bool {
	return s.intent().dependency != "" || s.ineligible() || s.eligible() >= s[0].first().submit+promptly
}

func (l *linker) index(all []submission) {
	for order, s := range all {
		for i, j := range s {
			l.byID[[2]string{j.cluster, strconv.Itoa(j.rawID)}] = s[i : i+1]
			l.byID[[2]string{j.cluster, j.id}] = s[i : i+1]
		}
		id, _ := splitTask(s[0].id)
		l.byID[[2]string{s[0].cluster, id}] = s
		user := s[0].owner.User
		l.byUser[user] = cmp.Or(l.byUser[user], &userJobs{})
		if end := s.end(); end < model.Never && s[0].stage != cancelledInQueue {
			l.byUser[user].byEnd = append(l.byUser[user].byEnd, ending{end, order, s})
		}
	}
	for _, u := range l.byUser {
		slices.SortStableFunc(u.byEnd, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	}
}

func (l *linker) linkArray(s submission) {
	id, number := splitTask(s[0].id)
	if number == "" {
		return
	}
	array := &model.Array{ID: id, Throttle: s.intent().throttle}
	switch {
	case array.Throttle > 0:
		array.Throttle = max(array.Throttle, s.peak()) // it can be raised after submission
		l.stated.throttles++
	case s.looksThrottled():
		array.Throttle = max(1, s.peak())
		l.inferred.throttles++
	}
	for _, j := range s {
		j.extra.Array = array
	}
}

func (l *linker) linkParents(s submission, order int) {
	first, stated := s[0], s.intent()
	eligible, user := s.eligible(), l.byUser[first.owner.User]
	var parents []submission
	var await model.Await
	var corresponding string // the array whose task of the same number each task waits for
	switch {
	case user == nil: // no job waited for another
	case stated.dependency != "":
		parents, await, corresponding = l.statedParents(s, stated.dependency)
		l.stated.dependents += len(s) * min(1, len(parents)+len(corresponding))
	case !stated.delayed && !stated.begins:
		parents, await = user.inferParent(s, order), model.AnyEnd
		l.inferred.dependents += len(s) * len(parents)
	}
	after, free := l.idsOf(parents), first.first().submit
	for _, p := range parents {
		if await == model.AnyStart {
			free = max(free, p[len(p)-1].first().startOrNever())
		} else {
			free = max(free, p.end())
		}
	}
	explained := len(after)+len(corresponding) > 0 && eligible <= free+noticed
	if !explained && eligible >= first.first().submit+promptly {
		l.fixed += len(s)
	}
	for _, j := range s {
		j.extra.After, j.extra.Await = after, await
		_, number := splitTask(j.id)
		if task := l.byID[[2]string{j.cluster, corresponding + "_" + number}]; task != nil {
			j.extra.After = append(slices.Clip(after), task[0].id)
		}
		if !explained {
			j.extra.Hold = max(0, eligible-j.first().submit)
		}
	}
	if user != nil {
		l.namesakes[[3]string{first.cluster, first.owner.User, first.name}] = first
		if s.end() == model.Never {
			user.unfinished = s
		}
	}
}

// statedParents finds the jobs that a dependency names, as far as they are in the export and the record bears it out.
func (l *linker) statedParents(s submission, dependency string) (parents []submission, _ model.Await, corr string) {
	child := s[0]
	start := child.first().startOrNever()
	all, either := conditions(dependency)
	onlyStarts := !slices.ContainsFunc(all, func(c condition) bool { return c.kind != "after" })
	await := model.Completion
	for _, c := range all {
		parent := l.byID[[2]string{child.cluster, c.id}]
		if previous := l.namesakes[[3]string{child.cluster, child.owner.User, child.name}]; c.kind == "singleton" {
			parent = nil
			if previous != nil && child.name != "" {
				parent = submission{previous}
			}
		}
		switch {
		case parent == nil || parent[0] == child || parent[0].first().submit > child.first().submit:
		case c.kind == "aftercorr" && child.extra.Array != nil && parent[0].extra.Array != nil:
			corr = c.id
		case onlyStarts:
			parents, await = append(parents, parent), model.AnyStart
		case c.kind == "after" || parent.end() > start: // a dependency can be lifted by hand
		default:
			parents = append(parents, parent)
			if c.kind != "afterok" {
				await = model.AnyEnd
			}
		}
	}
	if either && len(parents) > 0 {
		parents = []submission{
			slices.MinFunc(parents, func(a, b submission) int { return cmp.Compare(a.end(), b.end()) }),
		}
	}
	return parents, await, corr
}

// inferParent returns the user's latest earlier submission that ended just before this
// one became eligible or, if it has not yet, that has not ended.
func (u *userJobs) inferParent(s submission, order int) []submission {
	if s.ineligible() && u.unfinished != nil && !s[0].held {
		return []submission{u.unfinished}
	}
	eligible, submit := s.eligible(), s[0].first().submit
	if eligible < submit+promptly {
		return nil
	}
	const mostLookedAt = 1000
	best := ending{order: -1}
	last := sort.Search(len(u.byEnd), func(i int) bool { return u.byEnd[i].at > eligible })
	for _, e := range u.byEnd[max(0, last-mostLookedAt):last] {
		if e.at >= max(submit, eligible-noticed) && e.order < order && e.order > best.order {
			best = e
		}
	}
	if best.what == nil {
		return nil
	}
	return []submission{best.what}
}

// idsOf lists the parents' ids. Jobs that wait for one array share its list.
func (l *linker) idsOf(parents []submission) (ids []string) {
	if len(parents) == 1 && len(parents[0]) > 1 && l.ids[parents[0][0]] != nil {
		return l.ids[parents[0][0]]
	}
	for _, p := range parents {
		for _, j := range p {
			ids = append(ids, j.id)
		}
	}
	if len(parents) == 1 && len(ids) > 1 {
		l.ids[parents[0][0]] = ids
	}
	return ids
}
