package slurm

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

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
	summaries map[*job]summary     // of arrays, by their first tasks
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
		byID: map[[2]string]submission{}, summaries: map[*job]summary{},
		namesakes: map[[3]string]*job{}, byUser: map[string]*userJobs{},
	}
	all := submissionsOf(jobs)
	if slices.ContainsFunc(all, submission.waitedForOthers) {
		l.index(all)
	}
	for order, s := range all {
		l.linkArray(s)
		l.linkParents(s, order, h.latest)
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
		_, use, _ := strings.Cut(number, "#") // of an id that was used again
		key := [3]string{j.cluster, j.owner.User, id + "#" + use}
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

// parents is what a submission waits for.
type parents struct {
	conditions []model.Condition
	either     bool
	// corresponding is the array whose task of the same number each task also waits for, or "".
	corresponding string
	// met is when the conditions were really met, or Never. notBefore is an instant that they fix already.
	met, notBefore model.Time
}

func (p *parents) add(c model.Condition, met model.Time) {
	if p.either && len(p.conditions) > 0 {
		p.met = min(p.met, met)
	} else {
		p.met = max(p.met, met)
	}
	p.conditions = append(p.conditions, c)
}

// linkParents gives a submission its conditions, and a hold for any wait that they do not explain. now ends the record.
func (l *linker) linkParents(s submission, order int, now model.Time) {
	first, stated := s[0], s.intent()
	submit, eligible, user := first.first().submit, s.eligible(), l.byUser[first.owner.User]
	var p parents
	stuck := false
	switch {
	case user == nil: // no job waited for another
	case stated.dependency != "" && (stated.dependency != "singleton" || first.name != ""):
		p = l.statedParents(first, stated.dependency)
		l.stated.dependents += len(s) * min(1, len(p.conditions)+len(p.corresponding))
		// What it names is over or unknown, yet Slurm has not let it go: a parent failed, or is not in the export.
		stuck = s.ineligible() && p.corresponding == "" && max(p.met, p.notBefore, submit) < now-noticed
	case !stated.beginOption && !stated.holdOption && !stated.heldOrDelayed:
		if parent := user.inferParent(s, order); parent != nil {
			p.add(model.Condition{IDs: l.summary(parent).ids, Await: model.AnyEnd}, l.summary(parent).end)
			l.inferred.dependents += len(s)
		}
	}
	explained := len(p.conditions)+len(p.corresponding) > 0 && eligible <= max(p.met, submit)+noticed
	if !explained {
		p.notBefore = max(p.notBefore, eligible)
	}
	if !explained && eligible >= submit+promptly {
		l.fixed += len(s)
	}
	for _, j := range s {
		j.extra.Conditions, j.extra.Either = p.conditions, p.either
		j.extra.Hold = max(0, p.notBefore-j.first().submit)
		j.held = j.held || stuck
		_, number := splitTask(j.id)
		if task := l.byID[[2]string{j.cluster, p.corresponding + "_" + number}]; task != nil {
			j.extra.Conditions = append(slices.Clip(p.conditions), model.Condition{IDs: []string{task[0].id}})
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
func (l *linker) statedParents(child *job, dependency string) (p parents) {
	var all []condition
	all, p.either = conditions(dependency)
	for _, c := range all {
		parent := l.byID[[2]string{child.cluster, c.id}]
		if c.kind == "singleton" {
			parent = nil
			if previous := l.namesakes[[3]string{child.cluster, child.owner.User, child.name}]; previous != nil {
				parent = submission{previous}
			}
		}
		if parent == nil || parent[0] == child || parent[0].first().submit > child.first().submit {
			continue
		}
		sum := l.summary(parent)
		started := min(sum.start+c.delay, model.Never)
		switch {
		case c.kind == "aftercorr" && child.extra.Array != nil && parent[0].extra.Array != nil:
			p.corresponding = c.id
		case c.kind == "after" && child.stage == pending && started < model.Never && !p.either:
			p.notBefore = max(p.notBefore, started)
		case c.kind == "after":
			p.add(model.Condition{IDs: sum.ids, Await: model.AnyStart, Delay: c.delay}, started)
		case sum.end > child.first().startOrNever() && !p.either: // a dependency can be lifted by hand
		case c.kind == "afterok":
			p.add(model.Condition{IDs: sum.ids}, sum.end)
		default:
			p.add(model.Condition{IDs: sum.ids, Await: model.AnyEnd}, sum.end)
		}
	}
	return p
}

// inferParent returns the user's latest earlier submission that ended just before this
// one became eligible or, if it has not yet, that has not ended.
func (u *userJobs) inferParent(s submission, order int) submission {
	if s.ineligible() && u.unfinished != nil && !s[0].held {
		return u.unfinished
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
	return best.what
}

// summary is what dependent jobs need of a submission. Those that wait for one array share its list of ids.
type summary struct {
	ids        []string
	start, end model.Time // of the last of its jobs, or Never
}

func (l *linker) summary(s submission) summary {
	sum, known := l.summaries[s[0]]
	if known && len(s) > 1 {
		return sum
	}
	sum = summary{end: s.end()}
	for _, j := range s {
		sum.ids, sum.start = append(sum.ids, j.id), max(sum.start, j.first().startOrNever())
	}
	if len(s) > 1 {
		l.summaries[s[0]] = sum
	}
	return sum
}
