package scenario

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/read"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/testkit"
)

// FuzzSettings runs a small scenario with any policy and any two settings. Each
// must be refused as bad input, or give a run that ends or can be interrupted.
func FuzzSettings(f *testing.F) {
	testkit.MinimiseBriefly(f)
	doc, err := read.File("-", read.Options{Stdin: strings.NewReader(`
nodes: [{name: a, count: 2, cpu: 8, gpu: 4, gpu_model: a100, price: 1}]
jobs:
  - {count: 3, duration: 10m, time_limit: 1h, resources: {GPU: 3}}
  - {submit: 1m, duration: 1m, priority: 5, bundles: [{GPU: 2, count: 3}]}
  - {submit: 2m, duration: 1h, resources: {CPU: 1, GPU: 0.5}}`)})
	if err != nil {
		f.Fatal(err)
	}
	keys := []string{"slurm.partition.p.max_time", "slurm.account.a.shares", "tune.pbt.n_population"}
	for _, k := range Defaults().Keys() {
		if !k.NamesFile() {
			keys = append(keys, k.Name)
		}
	}
	for _, field := range native.NodeFields {
		keys = append(keys, "nodes.a."+field)
	}
	values := []string{"0", "1", "never", "1e9", "0.000001", "360000d", "0.5-1.5", "a100=2", "1s/2s/3s", "1:2", "true"}
	for i := range keys {
		f.Add(uint8(i), uint16(i), values[i%len(values)], uint16(i), values[i%len(values)])
	}
	policies := catalog.All.Policies
	f.Fuzz(func(t *testing.T, policy uint8, key uint16, value string, otherKey uint16, otherValue string) {
		pairs := []string{
			"slurm.timings", "1", "policy", policies[int(policy)%len(policies)].Name,
			keys[int(key)%len(keys)], value, keys[int(otherKey)%len(keys)], otherValue,
		}
		t.Logf("%q", pairs)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := with(New(nil).WithDocument(doc), pairs...).Simulate(ctx, Options{})
		if err != nil && !input.IsBad(err) && !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	})
}

func FuzzScenarioFile(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add("version: 1\nworkload: {file: a.csv, columns: {submit: A}, rows: '1:2'}\npolicy: sjf\n" +
		"nodes: {a: {count: 3, labels: {b: c}}}\n")
	f.Add("nodes: [{name: a, count: 1, gpu: 8}]\nslurm: {partition: {p: &p {max_time: 1h}, q: *p}, exports: [a, b]}\n" +
		"tune.pbt.n_population: 5\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := New(strings.NewReader(text)).WithFile("-")
		if err == nil {
			err = s.Check()
		}
		if err != nil && !input.IsBad(err) {
			t.Fatal(err)
		}
	})
}
