package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
)

// splitTask parts the id 7_3 into 7 and 3. The id of a job that is no task has no number.
func splitTask(id string) (array, number string) {
	array, number, _ = strings.Cut(id, "_")
	return array, number
}

// addHiddenTasks adds the tasks that a throttle still held back. sacct leaves out
// jobs that are not eligible, but the SubmitLine of the others lists them. A listing of the queue has them all.
func (h *history) addHiddenTasks() {
	type progress struct {
		sample         record
		highest        int
		active, listed bool
	}
	var arrays []*progress
	byID := map[[2]string]*progress{}
	for _, r := range h.records {
		id, number := splitTask(r.id)
		n, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		key := [2]string{r.cluster, id}
		if byID[key] == nil {
			byID[key] = &progress{}
			arrays = append(arrays, byID[key])
		}
		p := byID[key]
		p.highest, p.active = max(p.highest, n), p.active || r.stage == running
		p.listed = p.listed || r.live
		if r.tasks != "" && r.throttle > 0 && (p.sample.id == "" || r.submit < p.sample.submit) {
			p.sample = r
		}
	}
	for _, p := range arrays {
		if !p.active || p.listed || p.sample.id == "" {
			continue
		}
		numbers, _ := hostlist.Ranges(p.sample.tasks, maxCollapsed-h.collapsed) // none, if there are too many
		h.collapsed += len(numbers)
		r := p.sample
		id, _ := splitTask(r.id)
		r.stage, r.rawID, r.eligible, r.start, r.end, r.nodes, r.ineligible = pending, 0, 0, 0, 0, nil, true
		for _, number := range numbers {
			if n, _ := strconv.Atoi(number); n > p.highest {
				r.id = id + "_" + strconv.Itoa(n)
				h.records = append(h.records, r)
			}
		}
	}
}

// submission is a plain job, or the tasks of an array in order.
type submission []*job

// eligible returns when the first of the jobs became eligible.
func (s submission) eligible() model.Time {
	earliest := model.Never
	for _, j := range s {
		earliest = min(earliest, j.first().eligibleTime())
	}
	return earliest
}

// ineligible reports whether none of the jobs had become eligible by the export.
func (s submission) ineligible() bool {
	return !slices.ContainsFunc(s, func(j *job) bool { return !j.first().ineligible })
}

// end returns when the last of the jobs ended, or Never.
func (s submission) end() (last model.Time) {
	for _, j := range s {
		last = max(last, cmp.Or(j.end, model.Never))
	}
	return last
}

func (s submission) intent() (all intent) {
	for _, j := range s {
		all = all.or(j.intent)
	}
	return all
}

// peak returns the most jobs that ran at a time.
func (s submission) peak() (most int) {
	var starts, ends []model.Time
	for _, j := range s {
		for _, r := range append(slices.Clip(j.earlier), j.record) {
			if r.start > 0 {
				starts, ends = append(starts, r.start), append(ends, cmp.Or(r.end, model.Never))
			}
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	for i, start := range starts {
		over, _ := slices.BinarySearch(ends, start+1)
		most = max(most, i+1-over)
	}
	return most
}

// looksThrottled reports whether some task became eligible only once another had ended,
// or is not eligible though others run.
func (s submission) looksThrottled() bool {
	firstEnd, started := model.Never, false
	for _, j := range s {
		if first := j.first(); first.start > 0 {
			firstEnd, started = min(firstEnd, cmp.Or(first.end, model.Never)), true
		}
	}
	from := max(firstEnd, s.eligible()+promptly)
	return started && slices.ContainsFunc(s, func(j *job) bool {
		return j.first().ineligible || j.first().eligibleTime() >= from
	})
}
