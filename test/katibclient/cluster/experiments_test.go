//go:build linux

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	katibconfig "github.com/kubeflow/katib/pkg/apis/config/v1beta1"
	experiments "github.com/kubeflow/katib/pkg/apis/controller/experiments/v1beta1"
	"github.com/kubeflow/katib/pkg/controller.v1beta1/consts"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const smallPopulation = 5

// smallPBT is simple-pbt cut down to three small generations. Katib sends the service the
// trials of every earlier test with the same experiment name, which it must ignore.
func smallPBT(t *testing.T) *experiments.Experiment {
	e := example(t, "simple-pbt.yaml")
	e.Spec.MaxTrialCount = new(int32(3 * smallPopulation))
	set(e, "n_population", fmt.Sprint(smallPopulation))
	return e
}

func set(e *experiments.Experiment, setting, value string) {
	for i, s := range e.Spec.Algorithm.AlgorithmSettings {
		if s.Name == setting {
			e.Spec.Algorithm.AlgorithmSettings[i].Value = value
		}
	}
}

func asUser(id int64) *core.SecurityContext {
	return &core.SecurityContext{RunAsUser: &id, RunAsGroup: &id}
}

func TestSimplePBTRunsAcrossACrashAndIsResumed(t *testing.T) {
	install(t)
	e := example(t, "simple-pbt.yaml")
	// The example's two trials would not finish a generation, and Katib's webhook refuses so few.
	e.Spec.MaxTrialCount = new(int32(100))
	s := submit(t, e)
	s.runTrials(50)
	s.crashService()
	s.runToEnd()

	s.amend(func(spec *experiments.ExperimentSpec) { spec.MaxTrialCount = new(int32(120)) })
	s.runTrials(101)
	s.runToEnd()

	s.wantInheritance(40)
	if e.Status.TrialsSucceeded != 120 || s.starts != 3 {
		t.Errorf("%d trials succeeded under %d pods, want 120 under 3", e.Status.TrialsSucceeded, s.starts)
	}
}

// examplesOf returns Katib's examples of an algorithm, or else its example of random search, adapted.
func examplesOf(t *testing.T, algorithm string) []*experiments.Experiment {
	if algorithm == "pbt" {
		return []*experiments.Experiment{smallPBT(t)}
	}
	files, err := os.ReadDir(filepath.Join(katibSource, "examples/v1beta1/hp-tuning"))
	check(t, err)
	var found []*experiments.Experiment
	for _, file := range files {
		e := example(t, file.Name())
		if e.Spec.Algorithm.AlgorithmName == algorithm {
			found = append(found, e)
		}
	}
	if len(found) > 0 {
		return found
	}
	e := example(t, "random.yaml")
	e.Name = algorithm
	e.Spec.Algorithm.AlgorithmName = algorithm
	return []*experiments.Experiment{e}
}

// Only pbt has a volume here, so the others lose their state in the crash.
func TestEveryAlgorithmRunsAcrossACrash(t *testing.T) {
	install(t, consts.DefaultKatibNamespace, "all")
	for _, algorithm := range tune.Algorithms() {
		for _, e := range examplesOf(t, algorithm) {
			t.Run(e.Name, func(t *testing.T) {
				if algorithm != "grid" { // which has only so many points
					e.Spec.MaxTrialCount = new(int32(16)) // past the random start of the algorithms that learn
				}
				s := submit(t, e)
				s.runTrials(5)
				s.crashService()
				s.runToEnd()
				if e.Status.TrialsSucceeded != *e.Spec.MaxTrialCount {
					t.Errorf("only %d trials succeeded", e.Status.TrialsSucceeded)
				}
				if algorithm == "pbt" {
					s.wantInheritance(smallPopulation)
				}
			})
		}
	}
}

func wantNoRepeats(t *testing.T, s *submission) {
	byValues := map[string]string{}
	for _, trial := range s.trials() {
		values := fmt.Sprint(trial.Spec.ParameterAssignments)
		if other, repeated := byValues[values]; repeated {
			t.Errorf("%s and %s both tried %s", other, trial.Name, values)
		}
		byValues[values] = trial.Name
	}
}

func TestTrialsThatFailOrReportNothingAreReplaced(t *testing.T) {
	install(t)
	e := smallPBT(t)
	editTrials(t, e, func(c *core.Container) {
		c.Env = []core.EnvVar{{Name: "FAIL", Value: "-1"}, {Name: "SILENT", Value: "-7"}}
	})
	s := submit(t, e)
	s.runToEnd()
	s.wantInheritance(smallPopulation)
	if e.Status.TrialsFailed != 1 || e.Status.TrialMetricsUnavailable != 1 {
		t.Errorf("%d trials failed and %d had no metrics", e.Status.TrialsFailed, e.Status.TrialMetricsUnavailable)
	}
}

func TestATrialWithNoMetricsIsNotForgottenInACrash(t *testing.T) {
	install(t, consts.DefaultKatibNamespace, "all")
	for _, file := range []string{"grid.yaml", "random.yaml", "sobol.yaml"} {
		t.Run(file, func(t *testing.T) {
			e := example(t, file)
			e.Name += "-silent" // or the service would adopt a namesake's trial in the missing one's place
			e.Spec.MaxTrialCount = new(int32(10))
			editTrials(t, e, func(c *core.Container) { c.Env = []core.EnvVar{{Name: "SILENT", Value: "-1"}} })
			s := submit(t, e)
			s.runUntil("a trial with no metrics", func() bool { return e.Status.TrialMetricsUnavailable > 0 })
			s.crashService()
			s.runToEnd()
			wantNoRepeats(t, s)
		})
	}
}

func TestLoweringAndRaisingParallelismLosesNoLineage(t *testing.T) {
	install(t)
	e := smallPBT(t)
	e.Spec.MaxTrialCount = new(int32(30))
	e.Spec.ParallelTrialCount = new(int32(4))
	s := submit(t, e)
	s.runTrials(8)
	s.amend(func(spec *experiments.ExperimentSpec) { spec.ParallelTrialCount = new(int32(1)) })
	s.runTrials(14)
	s.amend(func(spec *experiments.ExperimentSpec) { spec.ParallelTrialCount = new(int32(4)) })
	s.runToEnd()
	s.wantInheritance(smallPopulation)
}

func TestPrivateCheckpointsAreInherited(t *testing.T) {
	const user = 1000
	deployed := entry(t, deployedConfig(t), "pbt").SecurityContext
	for name, c := range map[string]struct {
		service    *core.SecurityContext
		volumeMode os.FileMode
	}{
		"by root with the capabilities in katib-config.yaml": {deployed, 0o755},
		"by the trials' own user on an open volume":          {asUser(user), 0o777},
	} {
		t.Run(name, func(t *testing.T) {
			config := deployedConfig(t)
			entry(t, config, "pbt").SecurityContext = c.service
			configure(t, config)
			e := smallPBT(t)
			editTrials(t, e, func(c *core.Container) { c.SecurityContext = asUser(user) })
			s := submit(t, e)
			s.volumeMode = c.volumeMode
			s.runToEnd()
			s.wantInheritance(smallPopulation)
		})
	}
}

func TestAnUnreadableCheckpointIsShownAndTheExperimentGoesOnOnceMended(t *testing.T) {
	config := deployedConfig(t)
	entry(t, config, "pbt").SecurityContext = asUser(65532)
	configure(t, config)
	s := submit(t, smallPBT(t))
	s.volumeMode = 0o777
	s.runUntilWarning("user 65532, who lacks access in /opt/katib/data: cannot read the checkpoint")

	// Katib does not update a Deployment, but makes a missing one anew.
	configure(t, deployedConfig(t))
	check(t, plane.DeleteAllOf(t.Context(), &apps.Deployment{}, client.InNamespace(s.namespace)))
	s.runToEnd()
	s.wantInheritance(smallPopulation)
}

func TestWithoutAVolumeAnyUserWillDo(t *testing.T) {
	config := deployedConfig(t)
	entry(t, config, "random").SecurityContext = asUser(1234)
	configure(t, config)
	s := submit(t, example(t, "random.yaml"))
	s.runToEnd()
	if failed := s.experiment.Status.TrialsFailed; failed != 0 {
		t.Errorf("%d trials failed", failed)
	}
}

func TestWhatCannotWorkFailsWithItsReason(t *testing.T) {
	type change func(*experiments.Experiment, *katibconfig.KatibConfig)
	for reason, spoil := range map[string]change{
		"n_population": func(e *experiments.Experiment, _ *katibconfig.KatibConfig) {
			set(e, "n_population", "few")
		},
		"user 65532, who lacks access": func(_ *experiments.Experiment, config *katibconfig.KatibConfig) {
			entry(t, config, "pbt").SecurityContext = asUser(65532)
		},
		"set resumePolicy: FromVolume": func(e *experiments.Experiment, _ *katibconfig.KatibConfig) {
			e.Spec.ResumePolicy = experiments.NeverResume
		},
		"volumeMountPath": func(_ *experiments.Experiment, config *katibconfig.KatibConfig) {
			entry(t, config, "pbt").VolumeMountPath = "/elsewhere"
		},
		"readOnlyRootFilesystem": func(e *experiments.Experiment, config *katibconfig.KatibConfig) {
			*e = *example(t, "random.yaml")
			entry(t, config, "random").SecurityContext = &core.SecurityContext{ReadOnlyRootFilesystem: new(true)}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			e := smallPBT(t)
			config := deployedConfig(t)
			spoil(e, config)
			configure(t, config)
			s := submit(t, e)
			s.runTrials(1)
			if got := s.suggestionStatus(); !e.IsFailed() || !strings.Contains(got, reason) {
				t.Errorf("the Suggestion says %q after %d trials", got, e.Status.Trials)
			}
		})
	}
}

func TestThePatchChangesOnlyWhatItIsAsked(t *testing.T) {
	before := stockConfig(t)
	entry(t, before, "sobol").AlgorithmName = "someone-elses"
	configure(t, before)
	err := plane.patch(serviceImage, consts.DefaultKatibNamespace, "tpe", "darts")
	if err == nil || !strings.Contains(err.Error(), "does not serve darts") {
		t.Errorf("an algorithm that is not served gave %v", err)
	}
	check(t, plane.patch(serviceImage, consts.DefaultKatibNamespace, "pbt", "sobol"))

	want := before.DeepCopy()
	entry(t, want, "pbt").Image = serviceImage
	added := entry(t, deployedConfig(t), "sobol")
	want.RuntimeConfig.SuggestionConfigs = append(want.RuntimeConfig.SuggestionConfigs, *added)
	if got := currentConfig(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
