// Package katib reads a Kubeflow Katib Experiment (kubeflow.org/v1beta1). It also makes
// one from a command line, and writes that out.
package katib

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// File is an experiment and the places in which its parts were written.
type File struct {
	// Spec is not yet checked as a whole, since settings may still replace the
	// algorithm. Use Prepare.
	Spec   experiment.Spec
	places map[string]yamldoc.Value // by the column of a package tune error
}

// Match reports whether one of the documents is an Experiment.
func Match(docs []yamldoc.Value) bool { return slices.ContainsFunc(docs, isExperiment) }

func isExperiment(doc yamldoc.Value) bool {
	kind, _ := doc.Get("kind").Text()
	return kind == "Experiment"
}

// Load reads the Experiment in a file, or in stdin if the path is "-". Other
// Kubernetes objects may stand beside it.
func Load(path string, stdin io.Reader) (*File, error) {
	text, err := source.ReadAll(path, stdin)
	if err != nil {
		return nil, err
	}
	return Parse(source.NameOf(path), text)
}

// Parse is Load for text in memory.
func Parse(name, text string) (*File, error) {
	docs, err := yamldoc.ParseAll(name, text)
	if err != nil {
		return nil, err
	}
	r := &reader{File: File{places: map[string]yamldoc.Value{}}}
	var found []yamldoc.Value
	var kinds []string
	for _, o := range r.Objects(docs) {
		kind, _ := o.Get("kind").Text()
		if kind != "" {
			kinds = append(kinds, kind)
		}
		if isExperiment(o) {
			found = append(found, o)
		} else if kind == "ConfigMap" {
			r.configMaps = append(r.configMaps, o)
		}
	}
	if len(found) == 0 && len(kinds) > 0 {
		misspelt, _ := input.Nearest("Experiment", kinds)
		held := parse.Quote(cmp.Or(misspelt, kinds[0]))
		return nil, input.Errorf("the file holds a %s, but no object of kind Experiment", held).
			At(name, 0).Fix("give a Katib Experiment")
	}
	if len(found) != 1 {
		return nil, input.Errorf("the file holds %d objects of kind Experiment", len(found)).At(name, 0).
			Fix("give one Katib Experiment")
	}
	r.experiment(found[0])
	if r.Err != nil {
		return nil, r.Err
	}
	return &r.File, nil
}

// Prepare applies the user's settings to a copy of the experiment and checks it.
func (f *File) Prepare(o experiment.Overrides, seed random.Seed) (*experiment.Spec, error) {
	spec := o.Apply(f.Spec)
	spec.Search.Seed = seed
	run, err := experiment.New(&spec)
	if err != nil {
		fault := input.From(err)
		if place, ok := f.places[fault.Column]; ok && !o.Gives(fault.Column) {
			fault.Line = place.Line()
		}
		if fault.Column == "algorithmName" && f.Spec.File != "" {
			fault.Remedy += "; --set tune.algorithm=NAME replaces the file's"
		}
		return nil, fault
	}
	spec.Notes = append(spec.Notes, run.Search.Notes...)
	return &spec, nil
}

// reader builds a File.
type reader struct {
	yamldoc.Reader
	File
	configMaps []yamldoc.Value
}

func (r *reader) note(format string, args ...any) {
	r.Spec.Notes = append(r.Spec.Notes, fmt.Sprintf(format, args...))
}

// noteOnTrials adds a note that matters only where trials really run.
func (r *reader) noteOnTrials(format string, args ...any) {
	r.Spec.Template.Notes = append(r.Spec.Template.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) required(v yamldoc.Value) string {
	text := r.Text(v)
	if text == "" {
		r.Fail(v.Errorf("this is missing"))
	}
	return text
}

// choice returns one of the options, or fallback if v is absent.
func (r *reader) choice(v yamldoc.Value, fallback string, options ...string) string {
	text := cmp.Or(r.Text(v), fallback)
	if !slices.Contains(options, text) {
		r.Fail(v.Wrap(input.Unknown("value", text, options)))
	}
	return text
}

func (r *reader) count(v yamldoc.Value, fallback, least, most int) int {
	n := yamldoc.Read(r, v, parse.Count, fallback)
	if v.Exists() && (n < least || n > most) {
		r.Fail(v.Errorf("%d is not from %d to %d", n, least, most))
	}
	return n
}

// legalName is looser than Kubernetes, but keeps a name safe as a directory's.
var legalName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,199}$`)

func (r *reader) experiment(doc yamldoc.Value) {
	s, spec := &r.Spec, doc.Get("spec")
	r.choice(doc.Get("apiVersion"), "kubeflow.org/v1beta1", "kubeflow.org/v1beta1")
	s.File = doc.File
	s.Name = strings.TrimRight(r.Text(doc.Get("metadata", "generateName")), "-")
	if name := doc.Get("metadata", "name"); name.Exists() || s.Name == "" {
		s.Name = r.required(name)
	}
	if !legalName.MatchString(s.Name) {
		r.Fail(doc.Get("metadata", "name").Errorf("%s is not a legal name", parse.Quote(s.Name)).
			Fix("use letters, digits and hyphens"))
	}
	r.Fail(spec.Only("objective", "algorithm", "earlyStopping", "parameters", "parallelTrialCount", "maxTrialCount",
		"maxFailedTrialCount", "resumePolicy", "trialTemplate", "metricsCollectorSpec", "nasConfig"))
	if nas := spec.Get("nasConfig"); nas.Exists() {
		r.Fail(nas.Errorf("architecture search is not supported"))
	}
	r.choice(spec.Get("resumePolicy"), "Never", "Never", "LongRunning", "FromVolume")
	r.objective(spec.Get("objective"))
	s.Search.Algorithm = r.algorithm(spec.Get("algorithm"), "algorithmName")
	if v := spec.Get("earlyStopping"); v.Exists() {
		s.Stopping = r.algorithm(v, "earlyStopping")
	}
	r.parameters(spec.Get("parameters"))
	r.limits(spec)
	r.collector(spec.Get("metricsCollectorSpec"))
	r.template(spec.Get("trialTemplate"), cmp.Or(r.Text(doc.Get("metadata", "namespace")), "default"))
}

func (r *reader) limits(spec yamldoc.Value) {
	s := &r.Spec
	s.Parallel = r.count(spec.Get("parallelTrialCount"), 3, 1, experiment.MaxParallel)
	s.MaxTrials = r.count(spec.Get("maxTrialCount"), 0, 1, experiment.MaxTrials)
	if v := spec.Get("maxFailedTrialCount"); v.Exists() {
		s.MaxFailed = max(r.count(v, 0, 0, experiment.MaxTrials), 1) // 0 allows none, just as 1 does
	}
	if s.MaxTrials > 0 && max(s.Parallel, s.MaxFailed) > s.MaxTrials {
		r.note("Katib would refuse this file, " +
			"because parallelTrialCount or maxFailedTrialCount is above maxTrialCount.")
	}
}

func (r *reader) objective(v yamldoc.Value) {
	s := &r.Spec
	r.Fail(v.Only("type", "goal", "objectiveMetricName", "additionalMetricNames", "metricStrategies"))
	r.required(v.Get("type"))
	s.Search.Direction = tune.Direction(r.choice(v.Get("type"), "", "minimize", "maximize"))
	if v.Get("goal").Exists() {
		s.Goal = new(yamldoc.Read(r, v.Get("goal"), parse.Signed, 0))
	}
	usual := usualStrategy(s.Search.Direction)
	strategies := map[string]experiment.Strategy{}
	for _, item := range r.List(v.Get("metricStrategies")) {
		r.Fail(item.Only("name", "value"))
		name := r.required(item.Get("name"))
		strategies[name] = experiment.Strategy(r.choice(item.Get("value"), "", "min", "max", "latest"))
	}
	metric := func(name string) experiment.Metric {
		return experiment.Metric{Name: name, Strategy: cmp.Or(strategies[name], usual)}
	}
	s.Objective = metric(r.required(v.Get("objectiveMetricName")))
	for _, name := range r.Texts(v.Get("additionalMetricNames")) {
		if name != s.Objective.Name {
			s.Others = append(s.Others, metric(name))
		}
	}
}

func usualStrategy(d tune.Direction) experiment.Strategy {
	if d == tune.Maximize {
		return experiment.Max
	}
	return experiment.Min
}

func (r *reader) algorithm(v yamldoc.Value, place string) tune.Algorithm {
	r.Fail(v.Only("algorithmName", "algorithmSettings"))
	r.places[place] = v.Get("algorithmName")
	a := tune.Algorithm{Name: r.required(v.Get("algorithmName")), Settings: map[string]string{}}
	for _, item := range r.List(v.Get("algorithmSettings")) {
		r.Fail(item.Only("name", "value"))
		name := r.required(item.Get("name"))
		if _, twice := a.Settings[name]; twice {
			r.Fail(item.Errorf("the setting %s is given twice", parse.Quote(name)))
		}
		a.Settings[name] = r.Text(item.Get("value"))
		r.places[name] = item
	}
	return a
}

func (r *reader) parameters(v yamldoc.Value) {
	r.places["parameters"] = v
	for _, item := range r.List(v) {
		space := item.Get("feasibleSpace")
		r.Fail(item.Only("name", "parameterType", "feasibleSpace"))
		r.Fail(space.Only("min", "max", "step", "list", "distribution"))
		p := tune.ParameterSpec{
			Name: r.required(item.Get("name")), Kind: tune.Kind(r.required(item.Get("parameterType"))),
			Min: r.Text(space.Get("min")), Max: r.Text(space.Get("max")), Step: r.Text(space.Get("step")),
			List: r.Texts(space.Get("list")), Distribution: tune.Distribution(r.Text(space.Get("distribution"))),
		}
		r.Spec.Search.Parameters = append(r.Spec.Search.Parameters, p)
		r.places["parameters."+p.Name] = item
	}
}

func (r *reader) collector(v yamldoc.Value) {
	c, from := &r.Spec.Collector, v.Get("source")
	r.Fail(v.Only("collector", "source"))
	r.Fail(from.Only("fileSystemPath", "filter", "httpGet"))
	r.Fail(from.Get("fileSystemPath").Only("path", "kind", "format"))
	r.Fail(from.Get("filter").Only("metricsFormat"))
	kinds := []string{"StdOut", "File", "TensorFlowEvent", "PrometheusMetric", "Custom", "Push", "None"}
	kind := r.choice(v.Get("collector", "kind"), "StdOut", kinds...)
	switch kind {
	case "StdOut":
	case "File":
		c.Path = cmp.Or(r.Text(from.Get("fileSystemPath", "path")), "/var/log/katib/metrics.log")
		c.JSON = r.choice(from.Get("fileSystemPath", "format"), "TEXT", "TEXT", "JSON") == "JSON"
	default:
		c.Fault = v.Get("collector", "kind").Errorf("the %s collector is not supported for local trials", kind).
			Fix("use StdOut or File, or add --simulate")
	}
	formats := from.Get("filter", "metricsFormat")
	for _, text := range r.Texts(formats) {
		pattern, err := regexp.Compile(text)
		if err == nil && pattern.NumSubexp() < 2 {
			err = input.Errorf("%s has fewer than two groups", parse.Quote(text)).
				Fix("capture the name and then the value")
		}
		r.Fail(formats.Wrap(err))
		c.Patterns = append(c.Patterns, pattern)
	}
	name := r.Spec.Objective.Name
	if c.Fault == nil && !c.JSON && c.Patterns == nil && regexp.MustCompile(`[^\w|-]`).MatchString(name) {
		c.Fault = v.Errorf("Katib's usual name=value pattern can never match the metric %s", parse.Quote(name)).
			Fix("use only letters, digits, _, - and | in its name, or set source.filter.metricsFormat")
	}
}
