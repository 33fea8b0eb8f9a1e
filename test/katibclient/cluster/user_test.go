//go:build linux

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	katibconfig "github.com/kubeflow/katib/pkg/apis/config/v1beta1"
	experiments "github.com/kubeflow/katib/pkg/apis/controller/experiments/v1beta1"
	suggestions "github.com/kubeflow/katib/pkg/apis/controller/suggestions/v1beta1"
	trials "github.com/kubeflow/katib/pkg/apis/controller/trials/v1beta1"
	"github.com/kubeflow/katib/pkg/controller.v1beta1/consts"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var configKey = client.ObjectKey{Namespace: consts.DefaultKatibNamespace, Name: consts.KatibConfigMapName}

func readYAML[T any](t *testing.T, path ...string) *T {
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	value := new(T)
	check(t, yaml.UnmarshalStrict(text, value))
	return value
}

// stockConfig is the configuration that Katib comes with.
func stockConfig(t *testing.T) *katibconfig.KatibConfig {
	return readYAML[katibconfig.KatibConfig](t, katibSource, "manifests/v1beta1/installs/katib-standalone",
		"katib-config.yaml")
}

// deployedConfig is the stock configuration with the entries of deploy/katib/katib-config.yaml.
func deployedConfig(t *testing.T) *katibconfig.KatibConfig {
	ours := readYAML[katibconfig.KatibConfig](t, repository, "deploy/katib/katib-config.yaml")
	config := stockConfig(t)
	config.RuntimeConfig.SuggestionConfigs = ours.RuntimeConfig.SuggestionConfigs
	for i := range config.RuntimeConfig.SuggestionConfigs {
		config.RuntimeConfig.SuggestionConfigs[i].Image = serviceImage
	}
	return config
}

// entry returns an algorithm's part of a configuration, to read or change.
func entry(t *testing.T, config *katibconfig.KatibConfig, algorithm string) *katibconfig.SuggestionConfig {
	for i, e := range config.RuntimeConfig.SuggestionConfigs {
		if e.AlgorithmName == algorithm {
			return &config.RuntimeConfig.SuggestionConfigs[i]
		}
	}
	t.Fatalf("katib-config has no entry for %s", algorithm)
	return nil
}

func configure(t *testing.T, config *katibconfig.KatibConfig) {
	text, err := yaml.Marshal(config)
	check(t, err)
	m := &core.ConfigMap{
		ObjectMeta: meta.ObjectMeta{Namespace: configKey.Namespace, Name: configKey.Name},
		Data:       map[string]string{consts.LabelKatibConfigTag: string(text)},
	}
	check(t, client.IgnoreNotFound(plane.Delete(t.Context(), m)))
	check(t, plane.Create(t.Context(), m))
	currentConfig(t)
}

// currentConfig returns the configuration once Katib's controllers can see it.
func currentConfig(t *testing.T) *katibconfig.KatibConfig {
	var stored, seen core.ConfigMap
	check(t, plane.Get(t.Context(), configKey, &stored))
	await(t, "Katib to see its configuration", func() bool {
		check(t, client.IgnoreNotFound(plane.cache.Get(t.Context(), configKey, &seen)))
		return seen.ResourceVersion == stored.ResourceVersion
	})
	config := &katibconfig.KatibConfig{}
	check(t, yaml.UnmarshalStrict([]byte(stored.Data[consts.LabelKatibConfigTag]), config))
	return config
}

// install runs the patch script on a stock Katib.
func install(t *testing.T, args ...string) {
	configure(t, stockConfig(t))
	check(t, plane.patch(append([]string{serviceImage}, args...)...))
	currentConfig(t)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(poll)
	}
}

// example reads one of the experiments that come with Katib's module.
func example(t *testing.T, file string) *experiments.Experiment {
	return readYAML[experiments.Experiment](t, katibSource, "examples/v1beta1/hp-tuning", file)
}

// editTrials changes the container that an experiment's trials run.
func editTrials(t *testing.T, e *experiments.Experiment, edit func(*core.Container)) {
	template := e.Spec.TrialTemplate.TrialSpec
	var job batch.Job
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(template.Object, &job))
	edit(&job.Spec.Template.Spec.Containers[0])
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&job)
	check(t, err)
	template.Object = object
}

// submission is an experiment in a namespace of its own, and the kubelet that serves it.
type submission struct {
	kubelet
	// experiment is brought up to date at each step.
	experiment *experiments.Experiment
}

var submissions int

// submit creates the experiment. Nothing runs until the test waits for something.
func submit(t *testing.T, e *experiments.Experiment) *submission {
	submissions++
	namespace := &core.Namespace{ObjectMeta: meta.ObjectMeta{
		Name:   fmt.Sprint("test-", submissions),
		Labels: map[string]string{"katib.kubeflow.org/metrics-collector-injection": "enabled"},
	}}
	check(t, plane.Create(t.Context(), namespace))
	e.Namespace = namespace.Name
	check(t, plane.Create(t.Context(), e))
	s := &submission{
		kubelet:    kubelet{t: t, namespace: e.Namespace, volumeMode: 0o755, jobsRun: map[types.UID]bool{}},
		experiment: e,
	}
	t.Cleanup(func() {
		s.killService()
		if t.Failed() {
			t.Logf("the experiment's conditions: %v\nKatib's warnings:\n%s", e.Status.Conditions, s.warnings())
		}
	})
	return s
}

func (s *submission) runUntil(what string, done func() bool) {
	s.t.Helper()
	await(s.t, what, func() bool {
		s.step()
		check(s.t, plane.Get(s.t.Context(), client.ObjectKeyFromObject(s.experiment), s.experiment))
		return done()
	})
}

func (s *submission) amend(edit func(*experiments.ExperimentSpec)) {
	before := s.experiment.DeepCopy()
	edit(&s.experiment.Spec)
	check(s.t, plane.Patch(s.t.Context(), s.experiment, client.MergeFrom(before)))
}

// runTrials returns once n trials in all have been run.
func (s *submission) runTrials(n int) {
	s.t.Helper()
	s.runUntil(fmt.Sprint(n, " trials"), func() bool { return len(s.jobsRun) >= n || s.experiment.IsFailed() })
}

// runToEnd wants the experiment to succeed by using up its trials, and Katib then to remove the service.
func (s *submission) runToEnd() {
	s.t.Helper()
	s.runTrials(int(*s.experiment.Spec.MaxTrialCount))
	s.runUntil("the experiment to end", s.experiment.IsCompleted)
	// Katib makes one more trial for each that had no metrics.
	if !s.experiment.IsSucceeded() || s.experiment.Status.Trials < *s.experiment.Spec.MaxTrialCount {
		s.t.Fatalf("the experiment ended after %d trials: %s", s.experiment.Status.Trials, s.suggestionStatus())
	}
	s.runUntil("the service to be removed", func() bool { return s.service == nil })
}

// crashService kills the service, and starts a new pod once Katib has called the dead one.
func (s *submission) crashService() {
	s.t.Helper()
	s.killService()
	s.holdService = true
	s.runUntilWarning("connection refused")
	s.holdService = false
}

func (s *submission) runUntilWarning(mention string) {
	s.t.Helper()
	s.runUntil("a warning of "+mention, func() bool {
		return strings.Contains(s.warnings(), mention) || s.experiment.IsCompleted()
	})
	if s.experiment.IsCompleted() {
		s.t.Fatalf("the experiment ended with no warning of %s", mention)
	}
}

// warnings returns what kubectl describe shows of the Suggestion's events.
func (s *submission) warnings() string {
	var events core.EventList
	// The test's own context is over by the time that it cleans up.
	check(s.t, plane.List(context.Background(), &events, client.InNamespace(s.namespace),
		client.MatchingFields{"involvedObject.kind": "Suggestion", "type": core.EventTypeWarning}))
	var text strings.Builder
	for _, event := range events.Items {
		fmt.Fprintln(&text, event.Message)
	}
	return text.String()
}

// suggestionStatus returns the message of the Suggestion's last condition.
func (s *submission) suggestionStatus() string {
	var suggestion suggestions.Suggestion
	check(s.t, plane.Get(s.t.Context(), client.ObjectKeyFromObject(s.experiment), &suggestion))
	conditions := suggestion.Status.Conditions
	return conditions[len(conditions)-1].Message
}

func (s *submission) trials() []trials.Trial {
	var list trials.TrialList
	check(s.t, plane.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	return list.Items
}

// lineage returns the trials that trained the weights in a trial's directory, oldest first.
func (s *submission) lineage(trial string) []string {
	volume := s.claimDir(s.experiment.Name + "-pbt")
	text, err := os.ReadFile(filepath.Join(volume, s.experiment.Name, trial, "training.ckpt"))
	check(s.t, err)
	var checkpoint struct{ Lineage []string }
	check(s.t, json.Unmarshal(text, &checkpoint))
	// A trial that Katib deleted and made again may have trained twice.
	return slices.Compact(checkpoint.Lineage)
}

// wantInheritance checks that each trial that succeeded trained on from the parent that it is
// labelled with, and that only the first population began from nothing.
func (s *submission) wantInheritance(population int) {
	s.t.Helper()
	founders := 0
	for _, trial := range s.trials() {
		if !trial.IsSucceeded() {
			continue
		}
		want := []string{trial.Name}
		if parent := trial.Labels["pbt.suggestion.katib.kubeflow.org/parent"]; parent != "" {
			want = append(s.lineage(parent), trial.Name)
		} else {
			founders++
		}
		if got := s.lineage(trial.Name); !slices.Equal(got, want) {
			s.t.Errorf("the weights of %s were trained by %v, want %v", trial.Name, got, want)
		}
	}
	if founders == 0 || founders > population {
		s.t.Errorf("%d trials began from nothing, in a population of %d", founders, population)
	}
}
