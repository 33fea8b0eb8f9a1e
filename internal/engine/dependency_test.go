package engine

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestManyJobsAfterManyCostLinearMemory(t *testing.T) {
	const each = 5000
	request := &model.Request{Bundles: []model.Bundle{{Count: 1}}}
	var distinct, shared []string
	for i := range each {
		distinct, shared = append(distinct, fmt.Sprint(i)), append(shared, "a")
	}
	for name, c := range map[string]struct {
		ids   []string
		after func() []string
	}{
		"one list of many ids": {distinct, func() []string { return distinct }},
		"many lists of one id": {shared, func() []string { return []string{"a"} }},
	} {
		var jobs []model.Job
		for i, id := range c.ids {
			jobs = append(jobs, model.Job{ID: id, Duration: model.Time(i), Request: request, Owner: model.Nobody})
		}
		for range each {
			extra := &model.Extra{After: c.after()}
			jobs = append(jobs, model.Job{ID: "b", Duration: 1, Request: request, Owner: model.Nobody, Extra: extra})
		}
		startAll := reckless(func(p Pass, j *Job) {
			if want := model.Time(each - 1); j.ID() == "b" && p.Now() != want {
				t.Fatalf("%s: a dependent job came at %v, want %v", name, p.Now(), want)
			}
			p.Start(j, on(j, 0))
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w, err := play(t, model.NodeType{Name: "n", Count: 1}, jobs, Stages{Scheduler: startAll})
		runtime.ReadMemStats(&after)
		if err != nil || w.Now() != each {
			t.Fatalf("%s: the run ended at %v with %v", name, w.Now(), err)
		}
		if perJob := (after.TotalAlloc - before.TotalAlloc) / uint64(len(jobs)); perJob > 2000 {
			t.Errorf("%s: %d bytes for each job", name, perJob)
		}
	}
}
