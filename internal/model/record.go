package model

import (
	"cmp"
	"slices"
)

// Recorded is a job's history on the real cluster. It is for checking an answer and
// for policy recorded. A what-if takes from it only what was running as the run begins.
type Recorded struct {
	// Start is that of the job's last run. For a job that is still pending it is the
	// end of the record, and for one that was cancelled in the queue it is Never.
	Start Time
	Nodes []string // where it ran, if known
	// Leads is as a Run's.
	Leads []Time `json:",omitzero"`
	// GPUModel is that of all the GPUs that it was given, if the record says.
	GPUModel string `json:",omitzero"`
	// Carried marks a job that was already running when the record began. Its
	// Submit is that instant and its Duration what was left. It starts at once,
	// and has no part in the figures for waits.
	Carried bool
	// Done is how long a Carried job had already run.
	Done Time

	Fate Fate `json:",omitzero"`
	// Eligible is when the job really became eligible, or 0 if that is Job.Eligible.
	Eligible Time `json:",omitzero"`
	// Aged is how long the job had been eligible when the record began.
	Aged Time `json:",omitzero"`
	// Earlier lists the runs that ended in a requeue.
	Earlier []Run `json:",omitzero"`
}

// Fate is where a job stood at the end of its record.
type Fate uint8

// The fates. From StillPending on, a job's Duration is a guess.
const (
	Ended            Fate = iota
	StillRunning          // its Duration is how long it had run
	StillPending          // it may have Earlier runs
	StillHeld             // it is pending, and will be until someone releases it
	CancelledInQueue      // at Extra.Cancelled
)

// Run is one stay of a job on real nodes.
type Run struct {
	Start, End Time
	Nodes      []string
	// Leads, if known, says how long before Start each pod began, in falling order.
	// Nodes then has the node of each.
	Leads []Time `json:",omitzero"`
	// Lost is set if its work had to be done again. Otherwise it is part of the job's Duration.
	Lost bool
	// Again is when the job was eligible once more.
	Again Time
}

// Run returns the run that follows a number of requeues. The last has no End.
func (r *Recorded) Run(requeues int) Run {
	if requeues < len(r.Earlier) {
		return r.Earlier[requeues]
	}
	return Run{Start: r.Start, End: Never, Nodes: r.Nodes, Leads: r.Leads}
}

// EarlierTime returns how long the earlier runs lasted, and how much of that is part of the job's Duration.
func (r *Recorded) EarlierTime() (all, kept Time) {
	for _, run := range r.Earlier {
		all += run.End - run.Start
		if !run.Lost {
			kept += run.End - run.Start
		}
	}
	return all, kept
}

// Recorded returns what really happened to the job, or nil.
func (j *Job) Recorded() *Recorded {
	if j.Extra == nil {
		return nil
	}
	return j.Extra.Recorded
}

// Origin returns the record of the job, or of the one that it was made from, or nil.
func (j *Job) Origin() *Recorded {
	if j.Extra == nil {
		return nil
	}
	return cmp.Or(j.Extra.Recorded, j.Extra.Origin)
}

// Unmoved returns the job as it was before a what-if moved it to another queue or GPU model.
func (j *Job) Unmoved() *Job {
	if j.Extra == nil {
		return j
	}
	return cmp.Or(j.Extra.Unmoved, j)
}

// RecordedModel returns the GPU model that the job's Origin gives, or else the only one that it asked for, or "".
func (j *Job) RecordedModel() string {
	record, asked := j.Origin(), j.Unmoved().Request.Models
	switch {
	case record == nil:
		return ""
	case record.GPUModel == "" && len(asked) == 1:
		return asked[0]
	}
	return record.GPUModel
}

// Unrecorded returns the job with its record as only its Origin. Its Extra, if it has one, is its own.
func (j *Job) Unrecorded() Job {
	other := *j
	if j.Extra != nil {
		other.Extra = new(*j.Extra)
		other.Extra.Origin, other.Extra.Recorded = j.Origin(), nil
	}
	return other
}

// CutTo returns the job as a shorter one that leaves the rest of its work undone.
func (j *Job) CutTo(duration Time) Job {
	other := j.Unrecorded()
	other.Extra = cmp.Or(other.Extra, &Extra{})
	other.Duration, other.Extra.Cut = duration, j.Duration-duration
	return other
}

// ReallyRan reports whether the record has the start of the job's last run.
func (j *Job) ReallyRan() bool { return j.Recorded() != nil && j.Extra.Recorded.Fate <= StillRunning }

// Carried reports whether the job was already running when the record began.
func (j *Job) Carried() bool { return j.Recorded() != nil && j.Extra.Recorded.Carried }

// RecordedWait returns how long a job that ReallyRan was eligible and not running.
func (j *Job) RecordedWait() Time {
	r := j.Recorded()
	ran, _ := r.EarlierTime()
	return max(0, r.Start-max(r.Eligible, j.Eligible())-ran)
}

// RecordedEnd returns when a job that ReallyRan ended, or was last seen running.
func (j *Job) RecordedEnd() Time {
	_, kept := j.Recorded().EarlierTime()
	return min(j.Recorded().Start+j.Duration-kept, Never)
}

// LastRun returns the last run, with its End, of a job that ReallyRan.
func (j *Job) LastRun() Run {
	r := j.Recorded()
	last := r.Run(len(r.Earlier))
	last.End = j.RecordedEnd()
	return last
}

// OpenAt cuts off what the job did before an instant. It reports false for a
// job that was over by then, or that came before it and has no record.
func (j *Job) OpenAt(at Time) bool {
	if j.Submit >= at {
		return true
	}
	if j.Recorded() == nil || j.overBy(at) {
		return false
	}
	extra, r := *j.Extra, *j.Recorded()
	extra.Recorded = &r
	free, eligible := j.Eligible(), max(j.Eligible(), r.Eligible) // of holds, and of other jobs too
	for len(r.Earlier) > 0 && r.Earlier[0].End <= at {
		run := r.Earlier[0]
		if !run.Lost {
			j.Duration -= run.End - run.Start
		}
		free, eligible = run.Again, run.Again
		r.Earlier = r.Earlier[1:]
		extra.After, extra.Conditions = nil, nil
	}
	extra.Hold = max(0, free-at)
	r.Aged += max(0, at-eligible)
	r.Eligible = max(eligible, at)
	hasRun := j.ReallyRan() || len(r.Earlier) > 0
	j.Submit, j.Extra = at, &extra
	if ran := at - r.Run(0).Start; ran > 0 && hasRun {
		j.carry(ran)
	}
	return true
}

func (j *Job) overBy(at Time) bool {
	if j.Recorded().Fate == Ended {
		return j.RecordedEnd() <= at && j.Recorded().Start < at
	}
	return j.Recorded().Fate == CancelledInQueue && j.Extra.Cancelled <= at
}

// carry marks a job as having run for some time at its Submit. Its Extra and record must be its own.
func (j *Job) carry(ran Time) {
	r := j.Recorded()
	j.Extra.Hold, j.Extra.After, j.Extra.Conditions = 0, nil, nil
	r.Carried, r.Eligible, r.Aged = true, 0, 0
	r.Done += ran
	if len(r.Earlier) == 0 {
		r.Start = j.Submit
	} else {
		r.Earlier = append([]Run{}, r.Earlier...)
		r.Earlier[0].Start = j.Submit
	}
	if j.Duration < Never {
		j.Duration = max(0, j.Duration-ran)
	}
	if j.TimeLimit > 0 {
		j.TimeLimit = max(Second, j.TimeLimit-ran)
	}
}

// WithoutLooseLinks returns the jobs with no recorded one waiting for an id that is not among them. One that
// so loses all that it waits for is held until it really became eligible. It copies the jobs if it changes any.
func WithoutLooseLinks(jobs []Job) []Job {
	linked := func(j Job) bool { return j.Recorded() != nil && len(j.Conditions()) > 0 }
	if !slices.ContainsFunc(jobs, linked) {
		return jobs
	}
	present := make(map[string]bool, len(jobs))
	for i := range jobs {
		present[jobs[i].ID] = true
	}
	jobs = slices.Clone(jobs)
	pruned := map[*string][]string{} // by a list's first element, since jobs share lists
	for i, j := range jobs {
		if !linked(j) {
			continue
		}
		extra := *j.Extra
		extra.After, extra.Conditions = nil, nil
		for _, c := range j.Conditions() {
			first := &c.IDs[0]
			if _, known := pruned[first]; !known {
				pruned[first] = slices.DeleteFunc(slices.Clone(c.IDs), func(id string) bool { return !present[id] })
			}
			c.IDs = pruned[first]
			if len(c.IDs) > 0 {
				extra.Conditions = append(extra.Conditions, c)
			}
		}
		if n := len(extra.Conditions); n == 0 || extra.Either && n < len(j.Conditions()) {
			extra.Conditions, extra.Hold = nil, max(extra.Hold, extra.Recorded.Eligible-j.Submit)
		}
		jobs[i].Extra = &extra
	}
	return jobs
}
