package scenario

import (
	"math"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

func TestMMcAgreesWithErlangC(t *testing.T) {
	const servers, load, service, jobs = 8, 0.75, 100.0, 600_000
	rng := random.Seed(1).Stream("M/M/c")
	request := &model.Request{Bundles: []model.Bundle{{Count: 1, Resources: model.Resources{GPU: model.One}}}}
	w, now := &model.Workload{Jobs: make([]model.Job, jobs)}, 0.0
	for i := range w.Jobs {
		now += rng.ExpFloat64() * service / (servers * load)
		w.Jobs[i] = model.Job{
			Submit: model.Seconds(now), Duration: model.Seconds(service * rng.ExpFloat64()), Request: request,
			Owner: model.Nobody,
		}
	}
	res := simulate(t, New(nil).WithDocument(&model.Document{Workload: w}), "nodes.n.count", "4", "nodes.n.gpu", "2")

	blocking := 1.0 // Erlang B, by its recurrence
	for n := 1.0; n <= servers; n++ {
		blocking = servers * load * blocking / (n + servers*load*blocking)
	}
	chance := blocking / (1 - load*(1-blocking))
	drain := servers * (1 - load) / service
	waited := 0.0
	for _, rec := range res.Detail.Records {
		if rec.Wait > 0 {
			waited++
		}
	}
	for _, c := range []struct {
		what      string
		got, want float64
	}{
		{"chance of waiting", waited / jobs, chance},
		{"mean wait", res.Wait.Mean, chance / drain},
		{"p95 wait", res.Wait.P95, math.Log(chance/0.05) / drain},
		{"allocation", res.GPUAllocation, load},
	} {
		t.Logf("%s: %.4f, theory %.4f", c.what, c.got, c.want)
		if math.Abs(c.got/c.want-1) > 0.04 {
			t.Errorf("%s is more than 4%% from theory", c.what)
		}
	}
}
