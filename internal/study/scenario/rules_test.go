package scenario

import (
	"context"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

const pairOfNodes = "nodes: [{name: n, gpu: 8, count: 2}]"

func TestSiteRulesDelayTheRightJobs(t *testing.T) {
	const header = "id,submit,duration,time_limit,gpus,user,account\n"
	const friday = "2026-03-06T"
	for _, c := range []struct {
		name, jobs string
		rules      []string
		waits      []model.Time // in hours
	}{
		{"a cap on each user's GPUs", "a,0,2h,2h,4,ann,x\nb,0,2h,2h,4,ann,x\nc,0,2h,2h,4,bo,x\nd,0,2h,2h,2,ann,x",
			[]string{"site.cap.c.gpus", "6"}, []model.Time{0, 2, 0, 0}},
		{"a cap on one account's jobs", "a,0,2h,2h,1,ann,x\nb,0,2h,2h,1,bo,x\nc,0,2h,2h,1,cy,y\nd,0,2h,2h,1,cy,y",
			[]string{"site.cap.c.jobs", "1", "site.cap.c.per", "account", "site.cap.c.account", "x"},
			[]model.Time{0, 2, 0, 0}},
		{"a job over the cap runs alone", "a,0,2h,2h,1,ann,x\nb,0,2h,2h,8,ann,x",
			[]string{"site.cap.c.gpus", "4"}, []model.Time{0, 2}},
		{"long jobs wait for the night", "a," + friday + "10:00,1h,5h,1,ann,x\nb," + friday + "10:00,1h,4h,1,ann,x",
			[]string{"site.calendar.c.closed", "mon-fri 08:00-18:00", "site.calendar.c.time_over", "4h",
				"workload.time_zone", "Asia/Tokyo"}, []model.Time{8, 0}},
		{"a job that misses the night waits for the next, and holds up nobody",
			"a," + friday + "05:00,5h,5h,8,ann,x\nb," + friday + "05:00,5h,5h,8,ann,x\n" +
				"c," + friday + "06:00,1h,5h,8,ann,x\nd," + friday + "09:00,1h,1h,8,ann,x",
			[]string{"site.calendar.c.closed", "08:00-18:00", "site.calendar.c.time_over", "4h"},
			[]model.Time{0, 0, 12, 1}},
		{"an absent node", "a,0,2h,2h,8,ann,x\nb,0,2h,2h,8,ann,x",
			[]string{"site.outage.o.nodes", "n-[1]"}, []model.Time{0, 2}},
		{"an outage lets running jobs go on", "a,0,5h,5h,1,ann,x\nb,3h,1h,1h,1,ann,x",
			[]string{"site.outage.o.from", "2h", "site.outage.o.to", "6h"}, []model.Time{0, 3}},
		{"a planned outage drains the cluster", "a,0,1h,5h,1,ann,x\nb,0,1h,1h,1,ann,x",
			[]string{"site.outage.o.from", "2h", "site.outage.o.to", "6h", "site.outage.o.planned", "true"},
			[]model.Time{6, 0}},
		{"a start-up delay", "a,0,1h,1h,1,ann,x", []string{"site.start_delay", "3h"}, []model.Time{3}},
	} {
		for _, policy := range []string{"fifo", "easy", "slurm", "kubernetes", "sjf"} {
			t.Run(c.name+"/"+policy, func(t *testing.T) {
				res := played(t, with(fromTexts(t, pairOfNodes, header+c.jobs, c.rules...), "policy", policy))
				for i, rec := range res.Detail.Records {
					want, ticks := c.waits[i]*model.Hour, 2*model.Minute
					if rec.Wait < want || rec.Wait > want+ticks || rec.End == model.Never {
						t.Errorf("job %d waited %v and is %v, want %v", i, rec.Wait, rec.State, want)
					}
				}
			})
		}
	}
}

// ruleWatcher keeps its own books of the rules that the property sets.
type ruleWatcher struct {
	t       *rapid.T
	running map[string]int // by user
}

func (w *ruleWatcher) Observe(v engine.View, ev engine.Event) {
	if ev.Kind.Stopped() {
		w.running[ev.Job.Owner().User]--
	}
	if ev.Kind != engine.Started {
		return
	}
	j, user := ev.Job, ev.Job.Owner().User
	w.running[user]++
	first := j.Preemptions() == 0 && j.Moves() == 0
	minute := time.UnixMicro(int64(v.Now())).UTC().Minute()
	switch {
	case w.running[user] > 2:
		w.t.Fatalf("%q runs %d jobs at %v", user, w.running[user], v.Now())
	case first && v.Now() < j.Eligible()+5*model.Second:
		w.t.Fatalf("job %s started within the delay", j.ID())
	case first && j.Owner().Queue == "x" && v.Now() < model.Hour && minute >= 3 && minute < 20:
		w.t.Fatalf("job %s started at %v", j.ID(), v.Now())
	}
}

func TestEveryPolicyObeysTheSiteRules(t *testing.T) {
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(drawScenario(t), "policy", name, "site.cap.c.jobs", "2", "site.start_delay", "5s",
				"site.calendar.c.closed", "00:03-00:20", "site.calendar.c.queue", "x",
				"site.outage.o.from", "30m", "site.outage.o.to", "40m", "site.outage.o.planned", "true")
			audited(t, s, func(run *Run) { run.Watch(&ruleWatcher{t, map[string]int{}}) })
		}))
	}
}

func TestAJobHeldByASiteRuleBuysNoNode(t *testing.T) {
	jobs := "id,submit,duration,gpus,user\n" + strings.Repeat("a,0,1h,8,ann\n", 6)
	for _, policy := range []string{"ray", "slurm"} {
		res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 8, count: 0, max: 9}]", jobs,
			"policy", policy, "site.cap.c.nodes", "2"))
		if res.NodesLaunched["n"] != 2 || res.Jobs.Completed != 6 {
			t.Errorf("%s launched %v for %+v, want 2 nodes", policy, res.NodesLaunched, res.Jobs)
		}
	}
}

func TestAWrongSiteRuleIsRefused(t *testing.T) {
	for want, rules := range map[string][]string{
		"not a time of the week": {"site.calendar.c.closed", "mon-fry"},
		"the whole week":         {"site.calendar.c.closed", "mon-sun"},
		"never closed":           {"site.calendar.c.time_over", "4h"},
		"ends before it begins":  {"site.outage.o.from", "2h", "site.outage.o.to", "1h"},
		"out for ever":           {"site.outage.o.from", "2h"},
		"the workload has none":  {"site.outage.o.to", "2026-01-01"},
		"can be planned":         {"site.outage.o.nodes", "n-0", "site.outage.o.planned", "true"},
	} {
		s := fromTexts(t, pairOfNodes, "id,submit,duration,gpus\na,0,1,1", rules...)
		_, err := s.Simulate(context.Background(), Options{})
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", rules, err, want)
		}
	}
}
