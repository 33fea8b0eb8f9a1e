package rehearse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse"
	"github.com/rehearse/rehearse/policy"
)

// script gives each reply once, at the first turn at its time, and keeps what it is told.
type script struct {
	replies map[float64]policy.Reply
	told    []string
}

func (s *script) Schedule(turn policy.Turn) (policy.Reply, error) {
	if turn.Version != 0 {
		return s.replies[-1], nil
	}
	for _, e := range turn.Events {
		line := fmt.Sprint(e.At, " ", e.Kind, " ", e.Job, e.Nodes)
		if e.Request != nil && e.Remaining != nil {
			line += fmt.Sprint(" ", *e.Remaining)
		}
		s.told = append(s.told, line)
	}
	reply := s.replies[turn.Now]
	delete(s.replies, turn.Now)
	return reply, nil
}

func written(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// twoNodes has four GPUs on each, and a job of four at 0, 10 and 20 s.
func twoNodes(t *testing.T, s policy.Scheduler) *rehearse.Scenario {
	jobs := written(t, "jobs.csv", "id,submit,duration,gpus\na,0,100,4\nb,10,100,4\nc,20,100,4\n")
	return rehearse.New().Set("nodes.n.count", "2").Set("nodes.n.gpu", "4").Set("workload", jobs).
		Set("preemption.cost", "5s").WithScheduler(func() policy.Scheduler { return s })
}

func do(action policy.Action, job int, nodes ...int) policy.Decision {
	return policy.Decision{Do: action, Job: job, Nodes: nodes}
}

func reply(wake float64, decisions ...policy.Decision) policy.Reply {
	return policy.Reply{Wake: wake, Decisions: decisions}
}

func TestASchedulerHasEveryPower(t *testing.T) {
	s := &script{replies: map[float64]policy.Reply{
		-1:  {RunTimes: true},
		0:   reply(4, do(policy.Start, 0, 1)),
		4:   reply(0, do(policy.Move, 0, 0)),
		10:  reply(0, do(policy.Preempt, 0), do(policy.Start, 1, 0)),
		20:  reply(0, do(policy.Reject, 2)),
		110: reply(0, do(policy.Start, 0)),
	}}
	res, err := twoNodes(t, s).Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// By 10 s job a has worked for 5 s, and the preemption takes that back.
	const want = "0 waiting 0 [] 100, 0 started 0 [1], 4 started 0 [0], 10 waiting 1 [] 100, " +
		"10 waiting 0 [] 100, 10 started 1 [0], 20 waiting 2 [] 100, 20 withdrawn 2 [], 110 ended 1 []"
	if got := strings.Join(s.told, ", "); got != want {
		t.Errorf("it was told\n%s, want\n%s", got, want)
	}
	notes := strings.Join(res.Notes, " ")
	if res.Makespan != 210 || res.Jobs.Rejected != 1 || !strings.Contains(notes, "used true run times") {
		t.Errorf("got %+v", res)
	}
}

func TestAWakeIsNeverEarly(t *testing.T) {
	s := &script{replies: map[float64]policy.Reply{0: reply(1.0 / 3), 0.333334: reply(0, do(policy.Start, 0))}}
	if res, err := twoNodes(t, s).Run(t.Context()); err != nil || res.Jobs.Completed != 1 {
		t.Errorf("got %v and %+v", err, res)
	}
}

func TestAWrongDecisionIsBadInput(t *testing.T) {
	for want, wrong := range map[string]policy.Reply{
		"job 9 is neither waiting nor running": reply(0, do(policy.Start, 9)),
		"job 0 is running already":             reply(0, do(policy.Start, 0)),
		"job 1 is not running":                 reply(0, do(policy.Preempt, 1)),
		"node 0 has no room for 4 GPU":         reply(0, do(policy.Start, 1, 0)),
		"which is 1 node and not 2":            reply(0, do(policy.Start, 1, 1, 1)),
		"which is 1 node and not 0":            reply(0, do(policy.Move, 0)),
		"there is no node -1":                  reply(0, do(policy.Move, 0, -1)),
		`"do":"begin"`:                         reply(0, do("begin", 1)),
		"later than now":                       reply(10),
		"no run lasts that long":               reply(1e30),
	} {
		s := &script{replies: map[float64]policy.Reply{0: reply(0, do(policy.Start, 0, 0)), 10: wrong}}
		_, err := twoNodes(t, s).Run(t.Context())
		if !rehearse.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type fidget struct{}

func (fidget) Schedule(turn policy.Turn) (policy.Reply, error) {
	if turn.Version != 0 {
		return policy.Reply{}, nil
	}
	return reply(0, do(policy.Start, 0), do(policy.Preempt, 0)), nil
}

func TestASchedulerCannotStopTheClock(t *testing.T) {
	_, err := twoNodes(t, fidget{}).Run(t.Context())
	if !rehearse.IsBadInput(err) || !strings.Contains(err.Error(), "keeps undoing") {
		t.Errorf("got %v", err)
	}
}

// eager starts every job that it knows to be waiting, which is an error if it has missed an event.
type eager struct {
	waiting   []int
	withdrawn int
}

func (s *eager) Schedule(turn policy.Turn) (r policy.Reply, _ error) {
	for _, e := range turn.Events {
		s.waiting = slices.DeleteFunc(s.waiting, func(job int) bool { return job == e.Job })
		switch e.Kind {
		case policy.Waiting:
			s.waiting = append(s.waiting, e.Job)
		case policy.Withdrawn:
			s.withdrawn++
		}
	}
	for _, job := range s.waiting {
		r.Decisions = append(r.Decisions, do(policy.Start, job))
	}
	return r, nil
}

func TestASchedulerIsToldOfKueuesEvictions(t *testing.T) {
	const history = "internal/study/scenario/testdata/kueue/timed/reclaim/history.jsonl.gz"
	s := &eager{}
	res, err := rehearse.New().Set("cluster", history).Set("workload", history).
		WithScheduler(func() policy.Scheduler { return s }).Run(t.Context())
	if err != nil || res.Jobs.Completed != 200 || s.withdrawn == 0 {
		t.Errorf("got %v, %+v and %d withdrawals", err, res, s.withdrawn)
	}
}

// auditor is an eager scheduler that checks what is free against the jobs that it takes to be running.
type auditor struct {
	eager
	t     *testing.T
	types []policy.NodeType
	nodes map[int][]int // by job
}

func (s *auditor) Schedule(turn policy.Turn) (policy.Reply, error) {
	for _, e := range turn.Events {
		s.nodes[e.Job] = e.Nodes
	}
	for _, n := range turn.Nodes {
		for job, nodes := range s.nodes {
			if n.CPU == s.types[n.Type].CPU && slices.Contains(nodes, n.Node) {
				s.t.Errorf("at %v s, job %d seems to run on node %d, which is empty", turn.Now, job, n.Node)
			}
		}
	}
	s.types = append(s.types, turn.Types...)
	return s.eager.Schedule(turn)
}

func TestASchedulerIsToldOfKarpentersEvictions(t *testing.T) {
	scenario, err := rehearse.Load("examples/karpenter/scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var s *auditor
	_, err = scenario.WithScheduler(func() policy.Scheduler {
		s = &auditor{t: t, nodes: map[int][]int{}}
		return s
	}).Run(t.Context())
	if err != nil || s.withdrawn == 0 {
		t.Errorf("got %v and %d withdrawals", err, s.withdrawn)
	}
}

func TestAJobWithNoEndMayBeMovedOftenAtAnyCost(t *testing.T) {
	const moves = 20
	s := &script{replies: map[float64]policy.Reply{0: reply(1, do(policy.Start, 0, 0))}}
	for i := 1; i <= moves; i++ {
		s.replies[float64(i)] = reply(float64(i+1), do(policy.Move, 0, i%2))
	}
	s.replies[100] = reply(0, do(policy.Reject, 1))
	jobs := written(t, "endless.csv", "id,submit,duration,gpus\na,0,never,4\nb,100,1,4\n")
	_, err := twoNodes(t, s).Set("workload", jobs).Set("preemption.cost", "never").Run(t.Context())
	if err != nil || len(s.replies) > 0 {
		t.Errorf("got %v, with %d replies to go", err, len(s.replies))
	}
}
