package measure

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// sumJobs fills in the figures that are over all jobs.
func sumJobs(res *result.Result) {
	d := res.Detail
	res.Jobs.Total = len(d.Records)
	spans := make([]model.Time, 0, len(d.Records))
	for i := range d.Records {
		rec := &d.Records[i]
		if !rec.Outside {
			res.Preemptions += int(rec.Preemptions)
			res.Migrations += int(rec.Moves)
		}
		switch rec.State {
		case result.Completed:
			res.Jobs.Completed++
		case result.Running:
			res.Jobs.Running++
		case result.Unschedulable:
			res.Jobs.Unschedulable++
		case result.Rejected:
			res.Jobs.Rejected++
		case result.Cancelled:
			res.Jobs.Cancelled++
		}
		if rec.HasWait(d.Spec(i)) {
			spans = append(spans, rec.Wait)
		}
	}
	res.Wait = Summarize(spans)
	spans = spans[:0]
	for i := range d.Records {
		rec, spec := &d.Records[i], d.Spec(i)
		if rec.Outside {
			continue
		}
		if rec.State == result.Completed && !spec.Carried() {
			spans = append(spans, rec.End-spec.Submit)
		}
		if deadline := spec.Deadline(); deadline < model.Never {
			res.Deadlines++
			if rec.State == result.Completed && rec.End <= deadline {
				res.DeadlinesMet++
			}
		}
	}
	res.JCT = Summarize(spans)
	countCut(res)
}

// countCut counts the jobs that were cut short, and says how much work that left undone.
func countCut(res *result.Result) {
	gpuHours := 0.0
	for i := range res.Detail.Records {
		spec := res.Detail.Spec(i)
		if spec.Extra != nil && spec.Extra.Cut > 0 && res.Detail.Records[i].State == result.Completed {
			res.Jobs.CutShort++
			gpuHours += spec.Extra.Cut.Hours() * spec.Request.GPU().Float()
		}
	}
	if res.Jobs.CutShort > 0 {
		res.Notes = append(res.Notes, fmt.Sprintf("Jobs that were cut short (%d) left %.1f GPU-hours of work undone, "+
			"which shortens waits. Their users would submit it again.", res.Jobs.CutShort, gpuHours))
	}
}

// longestWaits returns the few jobs that waited longest, the longest first.
func longestWaits(d *result.Detail) []result.Starved {
	const most = 10
	var longest []int
	for i := range d.Records {
		rec, place := &d.Records[i], len(longest)
		for place > 0 && rec.Wait > d.Records[longest[place-1]].Wait {
			place--
		}
		if place < most && rec.Wait > 0 && rec.HasWait(d.Spec(i)) {
			longest = slices.Insert(longest[:min(len(longest), most-1)], place, i)
		}
	}
	starved := []result.Starved{}
	for _, i := range longest {
		spec := d.Spec(i)
		starved = append(starved, result.Starved{
			ID: spec.ID, User: spec.Owner.User, Queue: spec.Owner.Queue,
			Request: spec.Request.String(), Wait: d.Records[i].Wait.Seconds(),
		})
	}
	return starved
}

// Summarize reorders spans and describes them.
func Summarize(spans []model.Time) result.Summary {
	if len(spans) == 0 {
		return result.Summary{}
	}
	sum := 0.0
	for _, s := range spans {
		sum += float64(s)
	}
	return result.Summary{
		Mean: sum / float64(len(spans)) / float64(model.Second),
		P50:  percentile(spans, 0.50),
		P95:  percentile(spans, 0.95),
		Max:  slices.Max(spans).Seconds(),
	}
}

func percentile(spans []model.Time, p float64) float64 {
	position := p * float64(len(spans)-1)
	i := int(position)
	selectNth(spans, i)
	low := spans[i].Seconds()
	if i+1 == len(spans) {
		return low
	}
	return low + float64((position-float64(i))*(slices.Min(spans[i+1:]).Seconds()-low))
}

// selectNth puts at n the value that sorting would, with nothing larger before
// it and nothing smaller after. Sorting would take a tenth of a large run.
func selectNth(s []model.Time, n int) {
	for rounds := 0; len(s) > 32 && rounds < 64; rounds++ {
		a, b, c := s[0], s[len(s)/2], s[len(s)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := 0, len(s)-1
		for i <= j {
			for s[i] < pivot {
				i++
			}
			for s[j] > pivot {
				j--
			}
			if i <= j {
				s[i], s[j] = s[j], s[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case n <= j:
			s = s[:j+1]
		case n >= i:
			s, n = s[i:], n-i
		default:
			return
		}
	}
	slices.Sort(s)
}
