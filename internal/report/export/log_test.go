package export

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

func TestTheLogOfAnInterruptedRunStopsWithIt(t *testing.T) {
	jobs := []model.Job{
		{ID: "a", Submit: model.Hour}, {ID: "b", Submit: 2 * model.Hour}, {ID: "c", Submit: 3 * model.Hour},
	}
	r := &result.Result{Partial: &result.Partial{Played: 3600, NotStarted: 3}}
	r.Detail = &result.Detail{
		Records: make([]result.Record, len(jobs)), Spec: func(i int) *model.Job { return &jobs[i] },
		Began: model.Hour, History: &result.History{},
	}
	var log strings.Builder
	if err := writeLog(&log, r); err != nil {
		t.Fatal(err)
	}
	if want := "3600.000 submit a\n7200.000 submit b\n\n"; !strings.HasPrefix(log.String(), want) {
		t.Errorf("got\n%swant it to start with\n%s", &log, want)
	}
}
