package katib

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const minimal = `kind: Experiment
metadata: {name: e}
spec:
  objective: {type: maximize, objectiveMetricName: acc}
  algorithm:
    algorithmName: pbt
    algorithmSettings:
      - {name: n_population, value: 6}
      - {name: random_state, value: 3}
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: 0.1, max: 1}}
  trialTemplate:
    primaryContainerName: main
    trialParameters: [{name: rate, reference: lr}]
`

const job = `    trialSpec:
      kind: PyTorchJob
      spec:
        pytorchReplicaSpecs:
          Master:
            template: {spec: {containers: [
              {name: proxy, resources: {limits: {cpu: 500m}}},
              {name: main, command: [train, "$(B)"], args: ["${trialParameters.rate}"],
               env: [{name: A, value: a}, {name: B, value: "$(A)b"}],
               resources: {limits: {cpu: 8, nvidia.com/gpu: 2}, requests: {cpu: 4}}}]}}
          Worker:
            replicas: 3
            template: {spec: {containers: [
              {name: main, resources: {limits: {memory: 1073741824000m, nvidia.com/gpu: 1}}}]}}
`

func prepare(text string, pairs ...string) (*experiment.Spec, error) {
	var given []model.Setting
	for _, s := range pairs {
		key, value, _ := strings.Cut(s, "=")
		given = append(given, model.Setting{Key: key, Value: value})
	}
	values, err := config.Parse([]config.Section{&experiment.Overrides{}}, nil, given)
	if err != nil {
		return nil, err
	}
	o := *config.Get[experiment.Overrides](values)
	f, err := Parse("e.yaml", text)
	if err != nil {
		return nil, err
	}
	return f.Prepare(o, 1)
}

func TestKatibsExamplesParseOrSayWhatIsUnsupported(t *testing.T) {
	unsupported := map[string]string{
		"custom-metrics-collector.yaml": "Custom collector is not supported",
	}
	files, _ := filepath.Glob(testkit.Data(t, "samples", "katib", "*", "*.yaml"))
	if len(files) < 17 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		spec, err := prepare(string(text))
		if err == nil {
			if err = spec.Collector.Fault; spec.Template.Command[0] != "python3" {
				t.Errorf("%s: the command is %v", file, spec.Template.Command)
			}
		}
		want, refused := unsupported[filepath.Base(file)]
		if refused != (err != nil) || refused && (!strings.Contains(err.Error(), want) || input.From(err).Line == 0) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestADistributedTemplate(t *testing.T) {
	spec, err := prepare(minimal + job)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		spec.Template.Command, spec.Template.Request.String(), spec.Template.GPUs, spec.Parallel,
		spec.Objective.Strategy,
	}
	want := []any{
		[]string{"train", "ab", "${trialParameters.rate}"}, "1 x (2 GPU, 4.5 CPU) + 3 x (1 GPU, 1 GiB)", 2, 3,
		experiment.Max,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestATemplateInAConfigMap(t *testing.T) {
	text := minimal + "    configMap: {configMapName: m, templatePath: t.yaml}\n"
	spec, err := prepare(text)
	if err != nil || spec.Template.CommandFault == nil || spec.Template.RequestFault == nil {
		t.Errorf("with the ConfigMap absent got %+v, %v", spec, err)
	}
	text += "---\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  t.yaml: |\n    containers:\n      - name: main\n" +
		"        command:\n          - run ${trialParameters.rate}\n"
	if spec, err := prepare(text); err != nil || spec.Template.Command[0] != "run ${trialParameters.rate}" {
		t.Errorf("got %+v, %v", spec, err)
	}
}

func TestFaultsArePlaced(t *testing.T) {
	for _, c := range [][3]string{
		{"value: 6", "value: six", "e.yaml:8: n_population"},
		{"min: 0.1", "min: 2", "e.yaml:11: parameters.lr: min 2 is above max 1"},
		{"  parameters:", "  paralelTrialCount: 2\n  parameters:", `did you mean "parallelTrialCount"`},
		{"  parameters:", "  parallelTrialCount: 0\n  parameters:", "e.yaml:10: spec.parallelTrialCount"},
		{"maximize", "max", "e.yaml:4: spec.objective.type"},
		{"reference: lr", "reference: rate", "e.yaml:14:"},
		{"trialParameters.rate", "trialParameters.lr", `unknown trial parameter "lr"`},
		{"primaryContainerName: main", "primaryContainerName: mian", `did you mean "main"`},
		{"name: e}", "name: ../e}", "not a legal name"},
		{"kind: Experiment", "kind: Pod", "no object of kind Experiment"},
	} {
		_, err := prepare(strings.Replace(minimal+job, c[0], c[1], 1))
		if !input.IsBad(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestSettingsReplaceTheAlgorithm(t *testing.T) {
	spec, err := prepare(minimal+job, "tune.algorithm=asha", "tune.asha.grace_period=2", "tune.population=8",
		"tune.goal=-1", "tune.parallel=9")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		spec.Method(), spec.Search.Algorithm.Settings, spec.Stopping.Settings, *spec.Goal, spec.Parallel,
		len(spec.Notes),
	}
	want := []any{
		"random with asha", map[string]string{"random_state": "3"}, map[string]string{"grace_period": "2"}, -1.0, 9, 1,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	for _, bad := range []string{
		"tune.algorithm=pb2", "tune.parallel=0", "tune.population=2", "tune.pbt.size=9", "tune.paralel=2",
	} {
		if _, err := prepare(minimal+job, bad); !input.IsBad(err) {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(minimal + job)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := prepare(text); err != nil && !input.IsBad(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}

func TestEveryAlgorithmCanBeSet(t *testing.T) {
	keys := config.Defaults([]config.Section{&experiment.Overrides{}})
	for key, names := range map[string][]string{"algorithm": tune.Algorithms(), "early_stopping": tune.Stoppers()} {
		for _, name := range names {
			if !slices.Contains(keys.Find("tune."+key).Choices, name) {
				t.Errorf("tune.%s does not take %s", key, name)
			}
		}
	}
}
