package slurm

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

type startLog []string

func (l *startLog) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started {
		*l = append(*l, fmt.Sprint(v.Now(), ev.Job.ID(), ev.Job.Slots()[0].Node))
	}
}

func TestShortcutsStartTheSameJobs(t *testing.T) {
	for seed := range uint64(8) {
		jobs := slices.Collect(synth.Jobs(synth.Spec{Jobs: 400, GPUs: 80, Load: 1.3, Seed: 1}))
		preempts := seed >= 6
		for i := 0; preempts && i < len(jobs); i++ {
			jobs[i].Owner = &model.Owner{QOS: []string{"normal", "low"}[i%2]}
		}
		starts := func(exhaustive bool) startLog {
			cfg := *config.Get[Config](config.Defaults(Policy.Settings))
			cfg.BFMaxJobTest, cfg.BFMaxJobUser = []int{500, 8}[seed%2], []int{0, 0, 2}[seed%3]
			cfg.WeightAge, cfg.WeightFairshare = 1000, int(seed/3)*1000
			if preempts {
				cfg.Preempt, cfg.PreemptMode = preemptByQOS, modeRequeue
				cfg.PreemptExemptTime = Minutes(seed%2) * Minutes(model.Hour)
				cfg.QOS = map[string]QOS{"normal": {Preempt: "low"}}
			}
			ledger := cluster.New([]model.NodeType{synth.Node(10)})
			e, err := engine.New(ledger, jobs, nil)
			if err != nil {
				t.Fatal(err)
			}
			random := rand.New(rand.NewPCG(seed, 0))
			s, err := New(&cfg, Site{Clock: e.World().Clock(), Cluster: ledger.Cluster(), Random: random})
			if err != nil {
				t.Fatal(err)
			}
			s.exhaustive = exhaustive
			e.Stages = engine.Stages{Admitter: s, Scheduler: s}
			var log startLog
			e.Watch(&log)
			e.Watch(s)
			if err := e.Run(context.Background(), nil); err != nil {
				t.Fatal(err)
			}
			return log
		}
		if quick, plain := starts(false), starts(true); len(plain) < len(jobs) || !slices.Equal(quick, plain) {
			t.Errorf("seed %d: the %d starts with shortcuts differ from the %d without", seed, len(quick), len(plain))
		}
	}
}

func TestSweepAgreesWithTheReservations(t *testing.T) {
	const nodes, window = 70, 100
	random := rand.New(rand.NewPCG(1, 2))
	all, free := make(nodeSet, 2), make(nodeSet, 2)
	for n := range cluster.NodeID(nodes) {
		all.add(n)
	}
	var p plan
	var w sweep
	for range 200 {
		p.reset(0, window, all, nodes)
		var taken [nodes][window]bool
		for range random.IntN(40) {
			n, from := cluster.NodeID(random.IntN(nodes)), random.IntN(window)
			to := from + 1 + random.IntN(30)
			p.reserve([]cluster.NodeID{n}, promise{from: model.Time(from)}, model.Time(to))
			for at := from; at < min(to, window); at++ {
				taken[n][at] = true
			}
		}
		w.begin(&p, all)
		for from, limit := 0, random.IntN(60); from < window; from += random.IntN(9) {
			w.free(free, model.Time(from), model.Time(from+limit))
			for n := range cluster.NodeID(nodes) {
				if want := !slices.Contains(taken[n][from:min(from+limit+1, window)], true); free.has(n) != want {
					t.Fatalf("node %d from %d for %d: free is %v", n, from, limit, !want)
				}
			}
		}
	}
}

// Every user of an account that has had less than its share outranks every user
// of one that has had more, however little that user has used.
func TestFairTreeRanksAccountsBeforeUsers(t *testing.T) {
	tree, err := newFairTree(&Config{
		Accounts: map[string]Association{
			"big": {Shares: 3}, "small": {Shares: 1}, "part": {Parent: "big", Shares: ParentShares},
		},
		Users: map[string]Association{
			"big/heavy": {Shares: 1, Usage: 90}, "part/light": {Shares: 1, Usage: 10},
			"small/idle": {Shares: 1}, "small/also-idle": {Shares: 1}, "small/busy": {Shares: 1, Usage: 50},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	tree.rank(0)
	for name, want := range map[string]float64{
		"part/light": 1, "big/heavy": 0.8, "small/idle": 0.6, "small/also-idle": 0.6, "small/busy": 0.2,
	} {
		if got := tree.users[name].factor; got != want {
			t.Errorf("%s has the factor %v, want %v", name, got, want)
		}
	}
}

func TestUsageHalvesInAHalfLife(t *testing.T) {
	tree, _ := newFairTree(&Config{DecayHalfLife: Minutes(model.Day)})
	user := tree.user("a", "u")
	tree.charge(user, 0, 4)
	tree.charge(user, model.Second, -4)
	tree.advance(user, model.Second+2*model.Day)
	if user.usage < 0.9999 || user.usage > 1 {
		t.Errorf("4 billing-seconds are %v after two half-lives", user.usage)
	}
}
