package model

import "slices"

// Copier makes jobs that are like others but come at another time and under other
// ids. Copies depend on one another, and form arrays, as their originals do.
type Copier struct {
	shift  Time
	rename func(id string) string
	lists  map[*string][]string // by the original's first element
	arrays map[*Array]*Array
}

// NewCopier returns a Copier that adds shift to every instant.
func NewCopier(shift Time, rename func(id string) string) *Copier {
	return &Copier{shift: shift, rename: rename, lists: map[*string][]string{}, arrays: map[*Array]*Array{}}
}

// Copy returns the copy of a job.
func (c *Copier) Copy(j Job) Job {
	j.ID, j.Submit = c.rename(j.ID), j.Submit+c.shift
	if j.Extra == nil {
		return j
	}
	extra, conditions := *j.Extra, j.Conditions()
	j.Extra = &extra
	c.move(&extra.Deadline, &extra.Cancelled)
	extra.After, extra.Conditions = nil, slices.Clone(conditions)
	for i, condition := range conditions {
		first := &condition.IDs[0]
		if c.lists[first] == nil {
			for _, id := range condition.IDs {
				c.lists[first] = append(c.lists[first], c.rename(id))
			}
		}
		extra.Conditions[i].IDs = c.lists[first]
	}
	if a := extra.Array; a != nil {
		if c.arrays[a] == nil {
			c.arrays[a] = &Array{ID: c.rename(a.ID), Throttle: a.Throttle}
		}
		extra.Array = c.arrays[a]
	}
	if extra.Recorded != nil && c.shift != 0 {
		r := *extra.Recorded
		extra.Recorded, r.Earlier = &r, append([]Run(nil), r.Earlier...)
		if r.Start < Never {
			r.Start += c.shift
		}
		c.move(&r.Eligible)
		for i := range r.Earlier {
			c.move(&r.Earlier[i].Start, &r.Earlier[i].End, &r.Earlier[i].Again)
		}
	}
	return j
}

// move shifts the instants that are set.
func (c *Copier) move(instants ...*Time) {
	for _, t := range instants {
		if *t != 0 {
			*t += c.shift
		}
	}
}
