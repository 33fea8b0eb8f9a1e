package runtimes

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func job(user string, limit, ran model.Time, fate model.Fate) model.Job {
	return model.Job{
		Duration: ran * model.Minute, TimeLimit: limit * model.Minute, Request: &model.Request{},
		Owner: &model.Owner{User: user}, Extra: &model.Extra{Recorded: &model.Recorded{Fate: fate}},
	}
}

func TestRunTimesFollowTheirUserAndLimit(t *testing.T) {
	var history []model.Job
	for range 20 {
		history = append(history, job("ann", 100, 10, model.Ended), job("bob", 100, 90, model.Ended),
			job("cat", 100, 5, model.Ended), job("cat", 100, 80, model.Ended),
			job("cat", 100, 50, model.StillRunning), job("cat", 100, 50, model.StillRunning))
	}
	m := Learn(history)
	for _, c := range []struct {
		why, user        string
		limit, ran, want model.Time
		p                float64
	}{
		{"her own jobs", "ann", 100, 0, 10, 0.5},
		{"the same share of another limit", "ann", 200, 0, 20, 0.5},
		{"his own jobs", "bob", 100, 0, 90, 0.5},
		{"a quarter end early", "cat", 100, 0, 5, 0.2},
		{"those still running are not among them", "cat", 100, 0, 80, 0.3},
		{"one that has outlived the early end", "cat", 100, 6, 80, 0.2},
		{"one that has outlived all", "ann", 100, 98, 99, 0.5},
	} {
		j := job(c.user, c.limit, 0, model.StillPending)
		if got := m.Of(&j).Quantile(c.p, c.ran*model.Minute); got != c.want*model.Minute {
			t.Errorf("%s: got %v, want %d min", c.why, got, c.want)
		}
	}
}
