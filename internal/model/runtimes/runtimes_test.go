package runtimes

import (
	"slices"
	"strconv"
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

func TestAnArrayIsOneJobToAllButItsOwnTasks(t *testing.T) {
	var history []model.Job
	for i := range 20 {
		history = append(history, job("ann", 100, model.Time(40+i), model.Ended))
	}
	task := job("ann", 100, 5, model.Ended)
	task.Extra.Array = &model.Array{ID: "1"}
	m := Learn(append(history, slices.Repeat([]model.Job{task}, 50)...))
	other := job("ann", 100, 0, model.StillPending)
	if got := m.Of(&other).Quantile(0.1, 0); got < 40*model.Minute {
		t.Errorf("another job's p10 is %v, want 40 min or more", got)
	}
	if got := m.Of(&task).Quantile(0.9, 0); got != 5*model.Minute {
		t.Errorf("a task's p90 is %v, want 5 min", got)
	}
}

func TestAUsersOneJobCountsOnlyWhereUsersRepeatThemselves(t *testing.T) {
	p90 := func(ran func(user, turn int) int) model.Time {
		var history []model.Job
		for i := range 100 {
			history = append(history, job(strconv.Itoa(i%10), 100, model.Time(ran(i%10, i/10)), model.Ended))
		}
		newcomer := job("ann", 100, 5, model.Ended)
		return Learn(append(history, newcomer)).Of(&newcomer).Quantile(0.9, 0)
	}
	if got := p90(func(user, _ int) int { return 10 + 9*user }); got != 5*model.Minute {
		t.Errorf("where each user has one run time: got %v, want 5 min", got)
	}
	if got := p90(func(user, turn int) int { return 10 + 9*((user+turn)%10) }); got < 70*model.Minute {
		t.Errorf("where all users have the same spread: got %v, want 70 min or more", got)
	}
}
