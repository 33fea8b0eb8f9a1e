package katib

import (
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

const training = `{name: main, image: i, command: [train, "${trialParameters.rate}"],
  resources: {limits: {nvidia.com/gpu: 2}}}`

// withTrialSpec puts the training container at the @ of an object.
func withTrialSpec(t *testing.T, object string) *experiment.Spec {
	t.Helper()
	object = strings.ReplaceAll(strings.ReplaceAll(object, "@", training), "\n", " ")
	spec, err := prepare(minimal + "    trialSpec: " + object)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAWorkflowsTrialIsItsTrainingStep(t *testing.T) {
	const argo, tekton = "{apiVersion: argoproj.io/v1alpha1, spec: ", "{apiVersion: tekton.dev/v1, spec: "
	for object, notes := range map[string]int{
		argo + "{parallelism: 4, templates: [{name: a, container: @}]}}":                               0,
		argo + "{templates: [{name: a, containerSet: {containers: [@]}}]}}":                            0,
		argo + "{templates: [{steps: [[{name: s}]]}, {script: {image: i}}, {name: b, container: @}]}}": 1,
		tekton + "{pipelineSpec: {tasks: [{taskSpec: {steps: [{name: get, image: i}, @]}}]}}}":         1,
	} {
		spec := withTrialSpec(t, object)
		got := spec.Template
		if got.Request.GPU() != 2*model.One || got.CommandFault != nil || got.Command[0] != "train" ||
			len(spec.Notes) != notes {
			t.Errorf("%s gave %+v with %q", object, got, spec.Notes)
		}
	}
	for _, object := range []string{
		argo + "{workflowTemplateRef: {name: w}}}",
		argo + `{templates: [{container: {command: [train, "{{inputs.parameters.n}}"]}}]}}`,
		argo + "{templates: [{script: {command: [python], source: pass}}]}}",
	} {
		fault := withTrialSpec(t, object).Template.CommandFault
		if fault == nil || !strings.Contains(fault.Error(), "Argo Workflows") {
			t.Errorf("%s gave %v", object, fault)
		}
	}
}

func TestTheShortestDeadlineIsKept(t *testing.T) {
	for object, want := range map[string]model.Time{
		"{spec: {template: {spec: {containers: [@]}}}}":                                                     0,
		"{spec: {activeDeadlineSeconds: 2, template: {spec: {containers: [@]}}}}":                           2,
		"{spec: {activeDeadlineSeconds: 9, template: {spec: {activeDeadlineSeconds: 3, containers: [@]}}}}": 3,
		"{spec: {runPolicy: {activeDeadlineSeconds: 4}, Master: {containers: [@]}}}":                        4,
		"{apiVersion: argoproj.io/v1, spec: {templates: [{activeDeadlineSeconds: 5, container: @}]}}":       5,
	} {
		if got := withTrialSpec(t, object).Template.Deadline; got != want*model.Second {
			t.Errorf("%s gave %v", object, got)
		}
	}
}

func TestParametersThatKatibCannotPairAreNoted(t *testing.T) {
	for _, c := range [][3]string{
		{"  trialTemplate:", "    - {name: mom, parameterType: int, feasibleSpace: {min: 1, max: 2}}\n  trialTemplate:",
			`no entry of trialParameters refers to the parameter "mom"`},
		{"reference: lr}", "reference: lr}, {name: rate, reference: lr}", "repeats a name or a reference"},
	} {
		spec, err := prepare(strings.Replace(minimal+job, c[0], c[1], 1))
		if err != nil || len(spec.Notes) != 1 || !strings.Contains(spec.Notes[0], c[2]) {
			t.Errorf("got %+v, %v, want %s", spec, err, c[2])
		}
	}
}

func TestLimitsCanBeLifted(t *testing.T) {
	text := strings.Replace(minimal+job, "  parameters:", "  maxFailedTrialCount: 3\n  parameters:", 1)
	for setting, want := range map[string]int{"tune.max_time=none": 3, "tune.max_failed=none": 0} {
		if spec, err := prepare(text, setting); err != nil || spec.MaxFailed != want || spec.MaxTime != 0 {
			t.Errorf("%s gave %+v, %v", setting, spec, err)
		}
	}
	schema := config.Defaults([]config.Section{&experiment.Overrides{}}).Schema()
	for _, key := range []string{"tune.max_failed", "tune.max_time", "tune.goal"} {
		if types := schema.Properties[key].Type; !slices.Contains(types, "string") {
			t.Errorf("the schema lets %s be only %v, and so not none", key, types)
		}
	}
}

func TestTheSearchsNotesArePassedOn(t *testing.T) {
	spec, err := prepare(minimal+job, "tune.algorithm=bayesianoptimization",
		"tune.bayesianoptimization.base_estimator=RF")
	if err != nil || len(spec.Notes) != 1 || !strings.Contains(spec.Notes[0], "base_estimator") {
		t.Errorf("got %+v, %v", spec, err)
	}
}
