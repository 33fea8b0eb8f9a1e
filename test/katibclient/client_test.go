// Package katibclient drives the suggestion service with the client from Katib's
// own controller. It is a module of its own to keep Kubernetes out of the main one.
package katibclient

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	common "github.com/kubeflow/katib/pkg/apis/controller/common/v1beta1"
	experiments "github.com/kubeflow/katib/pkg/apis/controller/experiments/v1beta1"
	suggestions "github.com/kubeflow/katib/pkg/apis/controller/suggestions/v1beta1"
	trials "github.com/kubeflow/katib/pkg/apis/controller/trials/v1beta1"
	"github.com/kubeflow/katib/pkg/controller.v1beta1/suggestion/suggestionclient"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/rehearse/rehearse/internal/tuning/katib"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts the service on loopback and makes every name resolve to it.
func serve(t *testing.T, dir string) (stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	loopback := manual.NewBuilderWithScheme("loopback")
	loopback.InitialState(resolver.State{Addresses: []resolver.Address{{Addr: listener.Addr().String()}}})
	resolver.Register(loopback)
	resolver.SetDefaultScheme("loopback")
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- katib.Serve(ctx, listener, katib.Options{DataDir: dir, Log: io.Discard}) }()
	return func() {
		cancel()
		check(t, <-done)
	}
}

func experiment(population string) (*experiments.Experiment, *suggestions.Suggestion) {
	e, s := &experiments.Experiment{}, &suggestions.Suggestion{}
	e.Name, e.Namespace, s.Name, s.Namespace = "climb", "test", "climb", "test"
	e.Spec = experiments.ExperimentSpec{
		ParallelTrialCount: new(int32(3)), MaxTrialCount: new(int32(120)),
		Objective: &common.ObjectiveSpec{Type: common.ObjectiveTypeMaximize, ObjectiveMetricName: "height"},
		Algorithm: &common.AlgorithmSpec{AlgorithmName: "pbt", AlgorithmSettings: []common.AlgorithmSetting{
			{Name: "suggestion_trial_dir", Value: "/checkpoint"},
			{Name: "n_population", Value: population},
			{Name: "truncation_threshold", Value: "0.25"},
		}},
		Parameters: []experiments.ParameterSpec{{
			Name: "stride", ParameterType: experiments.ParameterTypeInt,
			FeasibleSpace: experiments.FeasibleSpace{Min: "1", Max: "20"},
		}},
	}
	e.SetDefault()
	s.Spec.Algorithm = e.Spec.Algorithm
	return e, s
}

func TestValidationReachesTheController(t *testing.T) {
	defer serve(t, t.TempDir())()
	e, s := experiment("few")
	err := suggestionclient.New().ValidateAlgorithmSettings(s, e)
	if err == nil || !strings.Contains(err.Error(), "n_population") {
		t.Errorf("got %v, want a refusal that names n_population", err)
	}
}

// Each trial adds its stride to the height in its checkpoint. Along the way one
// reports no metrics, one an empty value, one fails, and the service restarts.
func TestAWholeExperiment(t *testing.T) {
	dir, client := t.TempDir(), suggestionclient.New()
	stop := serve(t, dir)
	defer func() { stop() }()
	e, s := experiment("8")
	check(t, client.ValidateAlgorithmSettings(s, e))

	var all []trials.Trial
	heights, best := map[string]int{}, 0
	for finished := range 120 {
		s.Spec.Requests = int32(min(finished+3, 120))
		check(t, client.SyncAssignments(s, e, all))
		for _, a := range s.Status.Suggestions[len(all):] {
			trial := trials.Trial{Spec: trials.TrialSpec{Objective: e.Spec.Objective,
				ParameterAssignments: a.ParameterAssignments}}
			trial.Name, trial.Labels = a.Name, a.Labels
			trial.MarkTrialStatusRunning("", "")
			all = append(all, trial)
		}
		trial := &all[finished]
		file := filepath.Join(dir, e.Name, trial.Name, "height")
		text, _ := os.ReadFile(file) // the first generation has none
		height, _ := strconv.Atoi(string(text))
		if parent := trial.Labels["pbt.suggestion.katib.kubeflow.org/parent"]; height != heights[parent] {
			t.Fatalf("%s starts at %d, but its parent %q reached %d", trial.Name, height, parent, heights[parent])
		}
		stride, err := strconv.Atoi(trial.Spec.ParameterAssignments[0].Value)
		check(t, err)
		check(t, os.WriteFile(file, fmt.Append(nil, height+stride), 0o644))
		heights[trial.Name], best = height+stride, max(best, height+stride)

		value := strconv.Itoa(height + stride)
		switch finished {
		case 10:
			trial.MarkTrialStatusMetricsUnavailable("", "")
			continue
		case 20:
			trial.MarkTrialStatusFailed("", "")
			continue
		case 30:
			value = ""
		case 40:
			stop()
			stop = serve(t, dir)
		}
		trial.Status.Observation = &common.Observation{Metrics: []common.Metric{{Name: "height", Min: value, Max: value,
			Latest: value}}}
		trial.MarkTrialStatusSucceeded("True", "", "")
	}
	// Fifteen generations of the longest stride would reach 300, and of a random one about 160.
	last := 0
	for _, trial := range all[112:] {
		last += heights[trial.Name]
	}
	if best < 250 || last/8 < 230 {
		t.Errorf("the best height is %d and the last generation's mean %d", best, last/8)
	}
}
