package katib

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// workflow is a system whose trials are steps that run in turn, not pods that run together.
type workflow struct {
	name, apiGroup string
	// variables begin what the system itself fills in.
	variables []string
}

var workflows = []workflow{
	{"Argo Workflows", "argoproj.io/", []string{"{{"}},
	{"Tekton", "tekton.dev/", []string{"$(params", "$(tasks.", "$(results.", "$(workspaces.", "$(context."}},
}

// step is one container of a workflow.
type step struct {
	name             string
	owner, container yamldoc.Value
}

// workflow takes the step that trains for the whole trial.
func (r *reader) workflow(w workflow, template, object yamldoc.Value) {
	t := &r.Spec.Template
	steps := r.steps(object)
	if len(steps) == 0 {
		r.lacksContainers(template, "the trial is run by "+w.name+", and none of its steps' containers is in this file")
		return
	}
	s := slices.MaxFunc(steps, func(a, b step) int { return r.likeness(a, template) - r.likeness(b, template) })
	r.container(s.container)
	r.deadline(object.Get("spec"), s.owner)
	t.RequestFault = r.request(pod{spec: s.owner, containers: []yamldoc.Value{s.container}})
	if len(steps) > 1 {
		r.note("Of the trial's %d steps in %s, only %s is run or simulated.", len(steps), w.name, parse.Quote(s.name))
	}
	command := strings.Join(t.Command, " ")
	isUsed := func(variable string) bool { return strings.Contains(command, variable) }
	hasScript := s.container.Get("source").Exists() || s.container.Get("script").Exists()
	if hasScript || slices.ContainsFunc(w.variables, isUsed) {
		t.CommandFault = s.container.Errorf("only %s can complete this step's command", w.name).
			Fix("give the command after --, or add --simulate")
	}
}

// steps finds Argo's container, script and containerSet templates, and the steps of Tekton's tasks.
func (r *reader) steps(v yamldoc.Value) (steps []step) {
	for _, c := range []yamldoc.Value{v.Get("container"), v.Get("script")} {
		if c.IsMapping() {
			steps = append(steps, step{r.Text(v.Get("name")), v, c})
		}
	}
	for _, list := range []yamldoc.Value{v.Get("steps"), v.Get("containerSet", "containers")} {
		for _, c := range r.children(list) {
			if c.Get("image").Exists() {
				steps = append(steps, step{r.Text(c.Get("name")), v, c})
			}
		}
	}
	for _, child := range r.children(v) {
		steps = append(steps, r.steps(child)...)
	}
	return steps
}

// likeness is greatest for the step that trains: by its labels, then its name, then its getting values.
func (r *reader) likeness(s step, template yamldoc.Value) (likeness int) {
	labels := r.Fields(template.Get("primaryPodLabels"))
	differs := func(f yamldoc.Field) bool { return r.Text(s.owner.Get("metadata", "labels", f.Key)) != r.Text(f.Value) }
	if len(labels) > 0 && !slices.ContainsFunc(labels, differs) {
		likeness += 4
	}
	name := r.Text(s.container.Get("name"))
	if primary := r.Text(template.Get("primaryContainerName")); primary == name || primary == "step-"+name {
		likeness += 2
	}
	getsValues := false
	r.walk(s.container, func(v yamldoc.Value) {
		getsValues = getsValues || strings.Contains(v.Node.Value, experiment.PlaceholderPrefix)
	})
	if getsValues {
		likeness++
	}
	return likeness
}
