package scale_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// busySite has more work than its maximums allow, with gangs, shares, holds and exclusive jobs.
func busySite(rng *rand.Rand) *model.Document {
	c := &model.Cluster{}
	for i, gpus := range []model.Amount{2, 4} {
		c.Types = append(c.Types, model.NodeType{
			Name: fmt.Sprint("type", i), Max: 4, Price: &model.Price{PerHour: model.Dollars(gpus)},
			Resources: model.Resources{CPU: 8 * model.One, GPU: gpus * model.One, Memory: model.Unlimited},
		})
	}
	var requests []*model.Request
	for range 20 {
		gpu := []model.Amount{0, model.One / 2, model.One, 2 * model.One}[rng.IntN(4)]
		b := model.Bundle{Count: []int{1, 1, 1, 3}[rng.IntN(4)]}
		b.CPU, b.GPU = model.Amount(1+rng.IntN(4))*model.One, gpu
		requests = append(requests, &model.Request{Bundles: []model.Bundle{b}, Exclusive: rng.IntN(10) == 0})
	}
	w, now := &model.Workload{}, model.Time(0)
	for i := range 60 {
		now += []model.Time{0, 0, 3, 20, 20, 200}[rng.IntN(6)] * model.Second
		j := model.Job{
			ID: fmt.Sprint(i), Submit: now, Duration: model.Time(rng.IntN(1500)) * model.Second,
			Request: requests[rng.IntN(len(requests))], Owner: model.Nobody,
		}
		if rng.IntN(8) == 0 {
			j.Extra = &model.Extra{Hold: model.Minute}
		}
		w.Jobs = append(w.Jobs, j)
	}
	return &model.Document{Cluster: c, Workload: w}
}

func TestTheViewFollowsTheEngine(t *testing.T) {
	rounds := scale.AuditRounds(t)
	rng := rand.New(rand.NewPCG(5, 5))
	for _, autoscaler := range []string{"ray-v1", "ray-v2", "cheapest"} {
		for _, policy := range []string{"fifo", "ray", "kubernetes", "slurm", "srtf", "elasticflow"} {
			s := scenario.New(nil).WithDocument(busySite(rng)).With(
				model.Setting{Key: "autoscaler", Value: autoscaler},
				model.Setting{Key: "autoscaler.idle_timeout", Value: "30s"},
				model.Setting{Key: "policy", Value: policy},
				model.Setting{Key: "faults.failure_rate", Value: "2"},
				model.Setting{Key: "site.cap.all.jobs", Value: "12"})
			*rounds = 0
			_, err := s.Simulate(context.Background(), scenario.Options{})
			if err != nil || *rounds == 0 {
				t.Errorf("%s under %s played %d rounds: %v", autoscaler, policy, *rounds, err)
			}
		}
	}
}

func TestReviewingFewClassesGivesTheReasonsOfReviewingAll(t *testing.T) {
	play := func() (results []string) {
		rng := rand.New(rand.NewPCG(6, 6))
		for _, autoscaler := range slices.Repeat([]string{"ray-v1", "ray-v2", "cheapest"}, 3) {
			for _, policy := range []string{"fifo", "kubernetes"} {
				s := scenario.New(nil).WithDocument(busySite(rng)).With(
					model.Setting{Key: "autoscaler", Value: autoscaler},
					model.Setting{Key: "autoscaler.idle_timeout", Value: "30s"},
					model.Setting{Key: "autoscaler.max_workers", Value: fmt.Sprint(5 + rng.IntN(4))},
					model.Setting{Key: "policy", Value: policy})
				res, err := s.Simulate(context.Background(), scenario.Options{})
				if err != nil {
					t.Fatal(err)
				}
				text, err := json.Marshal([]any{res, slices.Collect(res.Detail.ScalingLog)})
				if err != nil {
					t.Fatal(err)
				}
				results = append(results, string(text))
			}
		}
		return results
	}
	got := play()
	scale.ReviewEveryClass(t)
	for i, want := range play() {
		if got[i] != want {
			t.Errorf("run %d:\ngot  %s\nwant %s", i, got[i], want)
		}
	}
}
