package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// This file works out when a job ran.

// course is what happened to a job. A time of 0 is unknown, or has not come.
type course struct {
	hold       model.Time
	start, end model.Time // of its last run
	placed     bool       // start is when it got its nodes
	linger     model.Time // from the end of its pods to that of their owner
	nodes      []string
	leads      []model.Time // as in a model.Run
	cancelled  model.Time   // when it was deleted while it waited
	earlier    []model.Run
}

func byCreation(a, b pod) int { return cmp.Compare(a.created, b.created) }

// splitRuns divides a job's pods, which are in order of creation. A pod begins a
// new run if all before it had ended or been told to, and some were interrupted.
func splitRuns(pods []pod) (runs [][]pod) {
	var over model.Time
	first, interrupted := 0, false
	for i, p := range pods {
		if interrupted && p.created >= over && p.created > pods[first].created {
			runs = append(runs, pods[first:i])
			first, over, interrupted = i, 0, false
		}
		over = max(over, cmp.Or(earlier(p.stopped, p.end), model.Never))
		interrupted = interrupted || p.interrupted
	}
	if first < len(pods) {
		runs = append(runs, pods[first:])
	}
	return runs
}

// firstWave returns the pods that a run began with, and not those that took their places.
func firstWave(run []pod) []pod {
	firstEnd := model.Never
	for i, p := range run {
		if p.created >= firstEnd && p.created > run[0].created {
			return run[:i]
		}
		firstEnd = min(firstEnd, cmp.Or(earlier(p.stopped, p.end), model.Never))
	}
	return run
}

// courseOf returns that of pods that run together. It starts when the last of a wave of them does.
func courseOf(wave, all []pod) course {
	c := course{placed: true}
	started := true
	for _, p := range wave {
		c.start = max(c.start, p.start, p.created)
		c.placed = c.placed && p.placed
		started = started && p.start > 0
	}
	c.nodes, c.leads = placesOf(wave, c.start)
	for _, p := range all {
		c.end = max(c.end, cmp.Or(p.end, model.Never))
	}
	c.end %= model.Never
	if slices.ContainsFunc(wave, pod.wasCancelled) && c.end > 0 {
		return course{cancelled: c.end}
	}
	if !started && c.end == 0 {
		c.start = 0
	}
	return c
}

// placesOf returns the Nodes and Leads of a model.Run. A single pod needs no lead.
func placesOf(wave []pod, start model.Time) (nodes []string, leads []model.Time) {
	byStart := func(a, b pod) int { return cmp.Compare(a.start, b.start) }
	for _, p := range slices.SortedStableFunc(slices.Values(wave), byStart) {
		if p.placed || p.node != "" {
			nodes = append(nodes, p.node)
			leads = append(leads, start-cmp.Or(p.start, start))
		}
	}
	if len(wave) == 1 {
		return nodes, nil
	}
	return nodes, leads
}

// course takes the times of the pods where there are any, and otherwise those of what owns them.
func (f *family) course(runs [][]pod) course {
	told, gone := f.progress()
	own := told.course(gone)
	if len(runs) == 0 {
		return own
	}
	var lost []model.Run
	for _, run := range runs[:len(runs)-1] {
		lost = appendLost(lost, run)
	}
	run := runs[len(runs)-1]
	c := courseOf(firstWave(run), run)
	interrupted := slices.ContainsFunc(run, func(p pod) bool { return p.interrupted })
	ranAgain := c.end > 0 && own.start >= c.end && own.start > c.start
	switch {
	case len(f.parents) == 0 && (f.top.kind == "Pod" || f.top.kind == podGroup): // they are not made again
	case interrupted && told.waiting || ranAgain:
		lost = appendLost(lost, run)
		c = own
	case !c.placed && own.end > 0: // it finished with some pods never placed
		c = own
	case c.end == 0 && c.placed:
		c.end = own.end
	case c.end == 0:
		c.cancelled = gone
	case told.end > c.end:
		c.linger = told.end - c.end
	}
	// Runs whose pods are not in the file came before those whose pods are.
	withPods := func(r model.Run) bool { return r.End >= f.pods[0].created }
	c.earlier = append(slices.DeleteFunc(slices.Clone(own.earlier), withPods), lost...)
	return c
}

// appendLost adds a run that was interrupted, if any of its pods had got a node.
func appendLost(lost []model.Run, run []pod) []model.Run {
	r := model.Run{Lost: true}
	for _, p := range firstWave(run) {
		if p.placed {
			r.Start = max(r.Start, p.start)
		}
	}
	r.Nodes, r.Leads = placesOf(firstWave(run), r.Start)
	for _, p := range run {
		r.End = max(r.End, cmp.Or(p.end, p.stopped))
	}
	if r.Start == 0 {
		return lost
	}
	return append(lost, r)
}

// progress joins what the Workload and the highest parents say, and returns when the job was deleted, or 0.
func (f *family) progress() (all progress, gone model.Time) {
	var sources []*tracked
	if i := slices.IndexFunc(f.parents, func(t *tracked) bool { return t.identity == f.top }); i >= 0 {
		sources = append(sources, f.parents[i])
	}
	if w := f.workload(); w != nil {
		sources = append(sources, w)
	}
	if heads := f.heads(); len(heads) > 0 {
		sources = append(sources, slices.MaxFunc(heads, func(a, b *tracked) int {
			return cmp.Compare(cmp.Or(a.parent.end, model.Never), cmp.Or(b.parent.end, model.Never))
		}))
	}
	if len(sources) == 0 {
		return all, 0
	}
	all.waiting = sources[0].parent.waiting
	for _, t := range sources {
		if len(t.parent.starts) > len(all.starts) {
			all.starts, all.stops = t.parent.starts, t.parent.stops
		}
		all.end = cmp.Or(all.end, t.parent.end)
	}
	all.waiting = all.waiting && all.end == 0
	return all, sources[0].gone
}

// course returns that of a job whose pods are not known.
func (p progress) course(gone model.Time) (c course) {
	for i, start := range p.starts {
		isLast := i == len(p.starts)-1
		if isLast && !p.waiting {
			c.start, c.placed = start, true
			break
		}
		// The last stop before the next start is this run's, since another may share its first second.
		stops := p.stops
		if !isLast {
			n, _ := slices.BinarySearch(stops, p.starts[i+1]+1)
			stops = stops[:n]
		}
		if n := len(stops); n > 0 && stops[n-1] >= start {
			c.earlier = append(c.earlier, model.Run{Start: start, End: stops[n-1], Lost: true})
		}
	}
	if c.placed {
		c.end = cmp.Or(p.end, gone)
	} else {
		c.cancelled = cmp.Or(p.end, gone)
	}
	return c
}

// record gives a job its run time and its record.
func (d *dump) record(job *model.Job, c course) {
	job.Extra = &model.Extra{Hold: c.hold, Linger: c.linger}
	r := &model.Recorded{Start: max(c.start, job.Eligible()), Nodes: c.nodes, Leads: c.leads}
	switch {
	case c.cancelled > 0:
		r = &model.Recorded{Start: model.Never, Fate: model.CancelledInQueue}
		job.Extra.Cancelled = max(c.cancelled, job.Submit)
	case c.end > 0:
		job.Duration = max(0, c.end-r.Start)
	case d.until > 0 && c.placed:
		job.Duration, r.Fate = max(0, d.until-r.Start), model.StillRunning
		d.stillRunning++
	case d.until > 0 && c.start == 0:
		r = &model.Recorded{Start: max(d.until, job.Eligible()), Fate: model.StillPending}
	default:
		job.Duration = model.Never
		d.endless++
	}
	if c.placed || r.Fate != model.Ended {
		r.Earlier = collect.InTurn(c.earlier, job.Eligible(), r.Start)
		job.Extra.Recorded = r
	}
}
