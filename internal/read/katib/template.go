package katib

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/quantity"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// pod is the containers that run together, and how many times over.
type pod struct {
	spec       yamldoc.Value
	containers []yamldoc.Value
	replicas   yamldoc.Value // absent means 1
}

func (r *reader) template(v yamldoc.Value, namespace string) {
	t := &r.Spec.Template
	r.Fail(v.Only("primaryContainerName", "trialParameters", "trialSpec", "configMap", "retain",
		"primaryPodLabels", "successCondition", "failureCondition"))
	object := r.trialSpec(v)
	r.placeholders(v.Get("trialParameters"), object, namespace)
	apiVersion, _ := object.Get("apiVersion").Text()
	for _, w := range workflows {
		if strings.HasPrefix(apiVersion, w.apiGroup) {
			r.workflow(w, v, object)
			return
		}
	}
	pods := r.pods(object, yamldoc.Value{})
	if len(pods) == 0 {
		r.lacksContainers(v, "the trial template lists no containers, or is in a ConfigMap that is not in this file")
		return
	}
	r.deadline(object.Get("spec"), object.Get("spec", "runPolicy"))
	primary := r.Text(v.Get("primaryContainerName"))
	var names []string
	for _, p := range pods {
		for _, c := range p.containers {
			name := r.Text(c.Get("name"))
			if !slices.Contains(names, name) && (name == primary || len(names) == 0 && (primary == "" || name == "")) {
				r.container(c)
				r.primaryPod(p.spec)
				primary = name
			}
			names = append(names, name)
		}
		t.RequestFault = cmp.Or(t.RequestFault, r.request(p))
	}
	if !slices.Contains(names, primary) {
		r.Fail(v.Get("primaryContainerName").Wrap(input.Unknown("container", primary, names)))
	}
	if len(names) > 1 || t.Request.Size() > 1 {
		r.noteOnTrials("A local trial is one process of the primary container; " +
			"other containers and replicas are not started.")
	}
}

func (r *reader) lacksContainers(template yamldoc.Value, why string) {
	t := &r.Spec.Template
	t.CommandFault = template.Errorf("%s", why).Fix("give the command after --")
	t.RequestFault = template.Errorf("%s", why).Fix("set trial.gpus, trial.cpus or trial.memory")
}

func (r *reader) primaryPod(spec yamldoc.Value) {
	r.deadline(spec)
	if spec.Get("initContainers").Exists() {
		r.noteOnTrials("The pod's initContainers are not run.")
	}
}

// deadline keeps the shortest activeDeadlineSeconds.
func (r *reader) deadline(specs ...yamldoc.Value) {
	t := &r.Spec.Template
	for _, spec := range specs {
		v := spec.Get("activeDeadlineSeconds")
		seconds, err := yamldoc.As(v, parse.Count, 0)
		limit := model.Second.Scale(float64(seconds))
		switch {
		case err != nil:
			r.note("The activeDeadlineSeconds on line %d is not a fixed number, so it is ignored.", v.Line())
		case limit > 0 && (t.Deadline == 0 || limit < t.Deadline):
			t.Deadline = limit
		}
	}
}

// trialSpec returns the Kubernetes object that a trial creates, if the file has it.
func (r *reader) trialSpec(v yamldoc.Value) yamldoc.Value {
	from := v.Get("configMap")
	for _, m := range r.configMaps {
		text := m.Get("data", r.Text(from.Get("templatePath")))
		if !from.Exists() || !text.Exists() || r.Text(m.Get("metadata", "name")) != r.Text(from.Get("configMapName")) {
			continue
		}
		// The blank lines make line numbers those of the file.
		object, err := yamldoc.Parse(v.File, strings.Repeat("\n", text.Line())+r.Text(text))
		r.Fail(err)
		return object
	}
	return v.Get("trialSpec")
}

func (r *reader) placeholders(list, object yamldoc.Value, namespace string) {
	t := &r.Spec.Template
	t.Placeholders = map[string]experiment.Placeholder{}
	metadata := regexp.MustCompile(`^\$\{trialSpec\.(Labels|Annotations)\[(.+)\]\}$`)
	var parameters []string
	for _, p := range r.Spec.Search.Parameters {
		parameters = append(parameters, p.Name)
	}
	for _, item := range r.List(list) {
		r.Fail(item.Only("name", "reference", "description"))
		var p experiment.Placeholder
		switch reference := r.required(item.Get("reference")); {
		case slices.Contains(parameters, reference):
			p.Parameter = reference
		case reference == "${trialSpec.Name}":
			p.TrialName = true
		case reference == "${trialSpec.Namespace}":
			p.Text = namespace
		case reference == "${trialSpec.Kind}":
			p.Text = r.Text(object.Get("kind"))
		case reference == "${trialSpec.APIVersion}":
			p.Text = r.Text(object.Get("apiVersion"))
		case metadata.MatchString(reference):
			m := metadata.FindStringSubmatch(reference)
			p.Text = r.required(object.Get("metadata", strings.ToLower(m[1]), m[2]))
		default:
			r.Fail(item.Get("reference").Wrap(input.Unknown("parameter", reference, parameters)))
		}
		t.Placeholders[r.required(item.Get("name"))] = p
	}
	if list.Exists() {
		r.checkReferences(list, parameters)
	} else if object.Exists() { // as in a file that is only for simulation, where this does not matter
		r.noteOnTrials("Katib would refuse this file, because it has no trialParameters.")
	}
	if _, err := tune.NewSpace(r.Spec.Search.Parameters); err != nil {
		fault := input.From(err)
		r.Fail(fault.At(r.Spec.File, r.places[fault.Column].Line()))
	}
	used := map[string]bool{}
	r.walk(object, func(v yamldoc.Value) {
		for _, name := range experiment.PlaceholdersIn(v.Node.Value) {
			used[name] = true
			if _, ok := t.Placeholders[name]; !ok {
				r.Fail(v.Wrap(input.Unknown("trial parameter", name, slices.Sorted(maps.Keys(t.Placeholders)))))
			}
		}
	})
	for _, name := range slices.Sorted(maps.Keys(t.Placeholders)) {
		if object.Exists() && !used[name] {
			r.note("Katib would refuse this file, because its template never uses the trial parameter %s.",
				parse.Quote(name))
		}
	}
}

// checkReferences notes where trial parameters and parameters do not pair off, as Katib needs them to.
func (r *reader) checkReferences(list yamldoc.Value, parameters []string) {
	names, references := map[string]bool{}, map[string]bool{}
	for _, item := range r.List(list) {
		name, reference := r.Text(item.Get("name")), r.Text(item.Get("reference"))
		if names[name] || references[reference] {
			r.note("Katib would refuse this file, because the trial parameter %s repeats a name or a reference.",
				parse.Quote(name))
		}
		names[name], references[reference] = true, true
	}
	for _, name := range parameters {
		if !references[name] {
			r.note("Katib would create no trial from this file, "+
				"because no entry of trialParameters refers to the parameter %s.", parse.Quote(name))
		}
	}
}

// walk visits every scalar under v.
func (r *reader) walk(v yamldoc.Value, visit func(yamldoc.Value)) {
	if v.Exists() && !v.IsMapping() && !v.IsList() {
		visit(v)
	}
	for _, child := range r.children(v) {
		r.walk(child, visit)
	}
}

func (r *reader) children(v yamldoc.Value) []yamldoc.Value {
	if v.IsList() {
		return r.List(v)
	}
	var values []yamldoc.Value
	if v.IsMapping() {
		for _, f := range r.Fields(v) {
			values = append(values, f.Value)
		}
	}
	return values
}

// pods finds the pod templates of a Job, PyTorchJob, TFJob, MPIJob, TrainJob or
// any other kind that nests them under a count of replicas.
func (r *reader) pods(v, replicas yamldoc.Value) []pod {
	for _, key := range []string{"replicas", "parallelism"} {
		if v.Get(key).Exists() {
			replicas = v.Get(key)
		}
	}
	if list := v.Get("containers"); list.IsList() {
		return []pod{{v, r.List(list), replicas}}
	}
	if trainer := v.Get("trainer"); trainer.IsMapping() {
		return []pod{{v, []yamldoc.Value{trainer}, trainer.Get("numNodes")}}
	}
	var pods []pod
	for _, child := range r.children(v) {
		pods = append(pods, r.pods(child, replicas)...)
	}
	return pods
}

func (r *reader) container(c yamldoc.Value) {
	t := &r.Spec.Template
	var references []string // Kubernetes expands $(NAME) from the variables before it
	for _, item := range r.List(c.Get("env")) {
		name := r.required(item.Get("name"))
		if item.Get("valueFrom").Exists() {
			r.noteOnTrials("The variable %s comes from the cluster; trials get it from your environment.",
				parse.Quote(name))
			continue
		}
		value := strings.NewReplacer(references...).Replace(r.Text(item.Get("value")))
		if len(value) > 1<<20 {
			r.Fail(item.Errorf("the value is longer than 1 MiB"))
			return
		}
		t.Env = append(t.Env, experiment.Variable{Name: name, Value: value})
		references = append([]string{"$(" + name + ")", value}, references...)
	}
	for _, word := range append(r.Texts(c.Get("command")), r.Texts(c.Get("args"))...) {
		t.Command = append(t.Command, strings.NewReplacer(references...).Replace(word))
	}
	if len(r.Texts(c.Get("command"))) == 0 {
		t.CommandFault = c.Errorf("the container has no command of its own, and its image is not read").
			Fix("give the command after --")
	}
	for _, key := range []string{"envFrom", "volumeMounts", "workingDir"} {
		if c.Get(key).Exists() {
			r.noteOnTrials("The container's %s is ignored; trials run in your directory and environment.", key)
		}
	}
	if asked, err := resources(c); err == nil {
		t.GPUs = int((asked.GPU + model.One - 1) / model.One)
	}
}

// request adds a pod to the trial's gang.
func (r *reader) request(p pod) error {
	count, err := yamldoc.As(p.replicas, parse.Count, 1)
	if err != nil || count == 0 {
		return err
	}
	request := &r.Spec.Template.Request
	if request.Size()+count > input.MaxBundles {
		return p.replicas.Errorf("a trial may have at most %d pods", input.MaxBundles)
	}
	var containers model.Request
	for _, c := range p.containers {
		asked, err := resources(c)
		if err != nil {
			return input.From(err).Fix("give a fixed amount, or set trial.gpus, trial.cpus or trial.memory")
		}
		containers.Bundles = append(containers.Bundles, model.Bundle{Resources: asked, Count: 1})
	}
	if p.spec.Get("nodeSelector").Exists() || p.spec.Get("affinity").Exists() {
		r.note("The trial's nodeSelector and affinity are not modelled; " +
			"to simulate one kind of GPU, set trial.gpu_model.")
	}
	request.Bundles = append(request.Bundles, model.Bundle{Resources: containers.Sum(), Count: count})
	return nil
}

// resources reads a container's requests, for which its limits stand in.
func resources(c yamldoc.Value) (model.Resources, error) {
	var r yamldoc.Reader
	var asked model.Resources
	for _, v := range []yamldoc.Value{c.Get("resourcesPerNode"), c.Get("resources")} {
		for _, f := range slices.Concat(r.Fields(v.Get("limits")), r.Fields(v.Get("requests"))) {
			switch {
			case f.Key == "cpu":
				asked.CPU = yamldoc.Read(&r, f.Value, quantity.Amount, 0)
			case f.Key == "memory":
				asked.Memory = yamldoc.Read(&r, f.Value, quantity.Whole[model.Bytes], 0)
			case strings.HasSuffix(f.Key, "/gpu"):
				asked.GPU = yamldoc.Read(&r, f.Value, quantity.Amount, 0)
			case strings.Contains(f.Key, "/"): // an extended resource, not storage or huge pages
				asked = asked.WithNamed(f.Key, yamldoc.Read(&r, f.Value, quantity.Amount, 0))
			}
		}
	}
	if collect.CheckGPU(asked.GPU) != nil {
		r.Fail(c.Errorf("%v GPUs is neither a whole number nor a share of one", asked.GPU))
	}
	return asked, r.Err
}
