package evidence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// job has its times in hours from the start of a Thursday.
type job struct {
	user               string
	gpus               int
	submit, start, end int
}

// logOf returns the record of some jobs on four nodes of 8 GPUs.
func logOf(t *testing.T, jobs []job) *evidence.Log {
	t.Helper()
	var table strings.Builder
	table.WriteString("user,gpus,submit,start,end\n")
	for _, j := range jobs {
		fmt.Fprintf(&table, "%s,%d,%dh,%dh,%dh\n", j.user, j.gpus, j.submit, j.start, j.end)
	}
	s := scenario.New(nil)
	for _, file := range []struct{ key, name, text string }{
		{"cluster", "nodes.yaml", "nodes:\n  - {name: a, count: 4, gpu: 8}\n"},
		{"workload", "log.csv", table.String()},
	} {
		path := filepath.Join(t.TempDir(), file.name)
		if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
			t.Fatal(err)
		}
		s = s.With(model.Setting{Key: file.key, Value: path})
	}
	setup, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return evidence.Recorded(&setup.Inputs)
}

func expect(t *testing.T, rules []evidence.Rule, want ...string) {
	t.Helper()
	var got []string
	for _, r := range rules {
		got = append(got, r.Says)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitingForAFullClusterHasNoRoom(t *testing.T) {
	jobs := append(slices.Repeat([]job{{"ann", 8, 0, 0, 1}}, 4), job{"bob", 8, 0, 4, 5})
	if got := logOf(t, jobs).RoomShare(); got != 0.75 {
		t.Errorf("%v of the waiting had room, want the last three of its four hours", got)
	}
}

func TestALogWithNoWaitingSpeaksForNoRule(t *testing.T) {
	log := logOf(t, []job{{"ann", 8, 0, 0, 1}, {"bob", 1, 9, 9, 10}})
	u := log.Unexplained()
	expect(t, slices.Concat(
		u.Caps(0, 3), u.Calendars(0, 3), u.Stops(true), u.NodeOutages(true), u.Absences(0, log), log.Delay(log)))
}

func TestAStopIsNeverForOneJob(t *testing.T) {
	jobs := []job{{"ann", 8, 0, 0, 1}, {"bob", 8, 2, 9, 10}}
	expect(t, logOf(t, jobs).Unexplained().Stops(false))
	jobs = append(jobs, job{"cy", 8, 3, 9, 10})
	expect(t, logOf(t, jobs).Unexplained().Stops(false), "no job starts from 2h to 9h")
}

// twoAtATime gives twelve days, on each of which a user's third job waits for the first two if the day is chosen.
func twoAtATime(chosen func(day int) bool) (jobs []job) {
	for day := range 12 {
		user, at := []string{"ann", "bob"}[day%2], 24*day
		third := job{user, 1, at + 1, at + 1, at + 2}
		if chosen(day) {
			third.submit = at
		}
		jobs = append(jobs, job{user, 8, at, at, at + 1}, job{user, 1, at, at, at + 1}, third, third)
	}
	return jobs
}

func TestACapExplainsTheWaitingOfHoldersAtTheirCeiling(t *testing.T) {
	u := logOf(t, twoAtATime(func(int) bool { return true })).Unexplained()
	caps := u.Caps(0, 3)
	expect(t, caps, "each user's jobs run at most 2 at a time")
	if left := u.Without(caps...).Share(); left != 0 {
		t.Errorf("%v of the waiting is left, want none", left)
	}
}

func TestACapTakesNoEvidenceFromTheHeldOutPart(t *testing.T) {
	jobs := twoAtATime(func(day int) bool { return evidence.HeldOut(day, 12) })
	expect(t, logOf(t, jobs).Unexplained().Caps(0, 3))
}

func TestACalendarIsHoursInWhichJobsCameAndDidNotStart(t *testing.T) {
	var jobs []job
	for day := range 36 {
		for hour := 8; hour < 24; hour++ {
			start := 24*day + max(hour, 18)
			jobs = append(jobs, job{"ann", 1, 24*day + hour, start, start + 1})
		}
	}
	expect(t, logOf(t, jobs).Unexplained().Calendars(0, 1), "jobs do not start mon-sun 08:00-18:00 (UTC)")
}

func TestNodesThatDrainedWereOutBeforeTheyFellIdle(t *testing.T) {
	jobs := slices.Repeat([]job{{"ann", 8, 0, 0, 2}}, 4)
	for i := range 10 { // two nodes work off what four could have
		start := 2 + i/2*2
		jobs = append(jobs, job{fmt.Sprint("u", i), 8, 2, start, start + 2})
	}
	u := logOf(t, jobs).Unexplained()
	expect(t, u.NodeOutages(false), "no job starts on a-[2-3] from 2h to 10h")
	expect(t, u.NodeOutages(true), "no job starts on a-[2-3] from 0s to 10h")
}
