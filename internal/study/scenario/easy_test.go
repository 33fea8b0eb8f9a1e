package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/model"
)

type plainJob struct{ submit, run, limit, size, start int }

// textbookEasy steps second by second over one pool of processors.
func textbookEasy(jobs []plainJob, processors int) {
	var queue, running []*plainJob
	for now, next := 0, 0; next < len(jobs) || len(queue) > 0; now++ {
		running = slices.DeleteFunc(running, func(j *plainJob) bool { return j.start+j.run <= now })
		for ; next < len(jobs) && jobs[next].submit <= now; next++ {
			queue = append(queue, &jobs[next])
		}
		free := processors
		for _, j := range running {
			free -= j.size
		}
		start := func(j *plainJob) { j.start, free, running = now, free-j.size, append(running, j) }
		for ; len(queue) > 0 && queue[0].size <= free; queue = queue[1:] {
			start(queue[0])
		}
		if len(queue) == 0 {
			continue
		}
		slices.SortFunc(running, func(a, b *plainJob) int { return cmp.Compare(a.start+a.limit, b.start+b.limit) })
		first, shadow, extra := queue[0], 0, free-queue[0].size
		for _, j := range running {
			if extra < 0 || j.start+j.limit == shadow {
				shadow, extra = j.start+j.limit, extra+j.size
			}
		}
		queue = slices.DeleteFunc(queue, func(j *plainJob) bool {
			short := now+j.limit <= shadow
			if j == first || j.size > free || !short && j.size > extra {
				return false
			}
			start(j)
			if !short {
				extra -= j.size
			}
			return true
		})
	}
}

func TestEasyStartsJobsAsTheTextbookDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs, w, now := make([]plainJob, 60), &model.Workload{}, 0
		var requests model.Requests
		for i := range jobs {
			now += rapid.IntRange(0, 6).Draw(t, "gap")
			run := rapid.IntRange(1, 40).Draw(t, "run")
			j := plainJob{
				submit: now, run: run, limit: run * rapid.IntRange(1, 3).Draw(t, "caution"),
				size: oneOf(t, "size", 1, 2, 3, 5, 8, 12),
			}
			jobs[i], w.Jobs = j, append(w.Jobs, model.Job{
				ID: fmt.Sprint(i), Submit: model.Seconds(float64(now)), Duration: model.Seconds(float64(run)),
				TimeLimit: model.Seconds(float64(j.limit)),
				Owner:     model.Nobody, Request: requests.Intern(model.Request{
					Bundles: []model.Bundle{{Resources: model.Resources{CPU: model.One}, Count: j.size}},
				}),
			})
		}
		textbookEasy(jobs, 12)
		res, _ := audited(t, with(New(nil).WithDocument(&model.Document{Workload: w}), "policy", "easy",
			"nodes.n.count", "3", "nodes.n.cpu", "4"))
		for i, j := range jobs {
			if got := res.Detail.Records[i].Start.Seconds(); got != float64(j.start) {
				t.Fatalf("job %d starts at %v s, but at %d s by the textbook", i, got, j.start)
			}
		}
	})
}
