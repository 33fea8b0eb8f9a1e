package kubernetes

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// addWork turns pods into jobs. The pods of a gang that exist together become one.
func (d *dump) addWork() error {
	d.pods = slices.DeleteFunc(d.pods, d.outdated)
	for _, j := range slices.DeleteFunc(d.jobs, d.outdated) {
		if d.hasPods[j.job] {
			d.SkipRedundant("Job whose pods are in the file", 0)
			continue
		}
		d.Note("A Job whose pods are not in the file is as many pods as it runs at once, " +
			"each for the whole of its time.")
		d.pods = append(d.pods, j)
	}
	d.addTraits()
	earliest := model.Never
	for _, p := range d.pods {
		if p.created > 0 {
			earliest = min(earliest, p.created)
		}
	}
	d.Dated = earliest < model.Never
	for i := range d.pods {
		d.pods[i].created = cmp.Or(d.pods[i].created, earliest%model.Never) // a manifest has no date
	}
	slices.SortStableFunc(d.pods, func(a, b pod) int { return cmp.Compare(a.created, b.created) })
	var groups [][]pod
	open := map[string]int{} // each gang's latest group
	for _, p := range d.pods {
		if owner, ok := d.admittedWhole[p.job]; ok {
			p.gang, p.owner.Queue, p.owner.Kueue = cmp.Or(p.gang, p.job), owner.Queue, owner.Kueue
		}
		// A pod made after one of the gang has ended belongs to its next run.
		if i, ok := open[p.gang]; ok && p.gang != "" && (groups[i][0].end == 0 || groups[i][0].end > p.created) {
			groups[i] = append(groups[i], p)
		} else {
			open[p.gang] = len(groups)
			groups = append(groups, []pod{p})
		}
	}
	for _, group := range groups {
		if err := d.addGroup(group); err != nil {
			return input.From(err).In(group[0].id)
		}
	}
	return nil
}

func (d *dump) addGroup(group []pod) error {
	// The pod with the most GPUs speaks for the gang in whose it is.
	lead := slices.MaxFunc(group, func(a, b pod) int { return cmp.Compare(a.request.GPU(), b.request.GPU()) })
	first, last := group[0], group[len(group)-1]
	job := model.Job{
		ID: cmp.Or(first.gang, first.id), Submit: first.created, Request: lead.request, Owner: d.Owner(lead.owner),
		Extra: &model.Extra{Hold: last.created - first.created},
	}
	recorded, placed := model.Recorded{}, true
	var end model.Time
	counts := map[*model.Request]int{}
	var kinds []*model.Request
	for _, p := range group {
		recorded.Start = max(recorded.Start, p.start, p.created)
		end = max(end, cmp.Or(p.end, model.Never))
		placed = placed && p.placed
		recorded.Nodes = append(recorded.Nodes, p.node)
		if counts[p.request] == 0 {
			kinds = append(kinds, p.request)
		}
		counts[p.request] += p.count
	}
	job.Duration = max(0, end-recorded.Start)
	if end == model.Never {
		job.Duration = model.Never
		d.endless++
	}
	if placed {
		job.Extra.Recorded = &recorded
	}
	if first.gang != "" {
		gang := gangOf(kinds, counts)
		job.Request = d.Request(gang)
		return cmp.Or(collect.CheckBundles(gang.Size()), d.Add(job, 0))
	}
	for i := range first.count {
		if first.count > 1 {
			job.ID = first.id + "-" + strconv.Itoa(i)
		}
		if err := d.Add(job, 0); err != nil {
			return err
		}
	}
	return nil
}
