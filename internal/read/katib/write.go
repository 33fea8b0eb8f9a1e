package katib

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/shell"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	containerName = "training"
	imageToSet    = "your-image"
	// checkpointPath is where PBT's trials find their checkpoints on a cluster.
	checkpointPath = "/var/log/katib/checkpoints/"
)

// Write returns a Katib Experiment that gives the same trials as one that was Typed and then
// prepared. The notes say what a cluster would need, or would do otherwise.
func Write(s *experiment.Spec) (text []byte, notes []string, err error) {
	if s.Template.CommandFault != nil {
		return nil, nil, s.Template.CommandFault
	}
	if s.Search.Seed > math.MaxInt {
		return nil, nil, input.Errorf("it is too large for %s", tune.SettingSeed).In("seed")
	}
	algorithm := withKatibsSettings(s.Search)
	var spec mapping
	spec.set("objective", objectiveOf(s))
	spec.set("algorithm", algorithmOf(algorithm))
	if s.Stopping.Name != "" {
		spec.set("earlyStopping", algorithmOf(s.Stopping))
	}
	setLimits(&spec, s)
	trialDir := algorithm.Settings[tune.SettingTrialDir]
	if trialDir != "" {
		spec.set("resumePolicy", "FromVolume")
	}
	spec.set("parameters", parametersOf(s))
	spec.set("metricsCollectorSpec", mapping{
		{"collector", mapping{{"kind", "StdOut"}}},
		{"source", mapping{{"filter", mapping{{"metricsFormat", []string{s.Collector.Patterns[0].String()}}}}}},
	})
	spec.set("trialTemplate", templateOf(s, trialDir))

	var out bytes.Buffer
	fmt.Fprintf(&out, "# For a cluster, replace %s with an image that holds the command.\n", imageToSet)
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(mapping{
		{"apiVersion", "kubeflow.org/v1beta1"}, {"kind", "Experiment"},
		{"metadata", mapping{{"name", s.Name}}}, {"spec", spec},
	})
	err = errors.Join(err, encoder.Close())
	return out.Bytes(), clusterNotes(s), err
}

func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func objectiveOf(s *experiment.Spec) mapping {
	m := mapping{{"type", string(s.Search.Direction)}, {"objectiveMetricName", s.Objective.Name}}
	if s.Goal != nil {
		m.set("goal", *s.Goal)
	}
	if s.Objective.Strategy != usualStrategy(s.Search.Direction) {
		m.set("metricStrategies", []mapping{{{"name", s.Objective.Name}, {"value", string(s.Objective.Strategy)}}})
	}
	return m
}

// withKatibsSettings adds the seed, and the settings for which Katib's own PBT has no default.
func withKatibsSettings(c tune.Config) tune.Algorithm {
	settings := map[string]string{}
	if c.Algorithm.Name != "sobol" { // which uses no seed, and in Katib takes none
		settings[tune.SettingSeed] = fmt.Sprint(c.Seed)
	}
	if c.Algorithm.Name == "pbt" {
		settings[tune.SettingTrialDir] = checkpointPath
		settings[tune.SettingPopulation] = "10"
		settings["truncation_threshold"] = "0.2"
	}
	maps.Copy(settings, c.Algorithm.Settings)
	return tune.Algorithm{Name: c.Algorithm.Name, Settings: settings}
}

func algorithmOf(a tune.Algorithm) mapping {
	m := mapping{{"algorithmName", a.Name}}
	var settings []mapping
	for _, name := range slices.Sorted(maps.Keys(a.Settings)) {
		settings = append(settings, mapping{{"name", name}, {"value", a.Settings[name]}})
	}
	if len(settings) > 0 {
		m.set("algorithmSettings", settings)
	}
	return m
}

// setLimits keeps the other counts within that of the trials, as Katib requires.
func setLimits(spec *mapping, s *experiment.Spec) {
	most := cmp.Or(s.MaxTrials, experiment.MaxTrials)
	spec.set("parallelTrialCount", min(s.Parallel, most))
	if s.MaxTrials > 0 {
		spec.set("maxTrialCount", s.MaxTrials)
	}
	if s.MaxFailed > 0 && s.MaxFailed <= most {
		spec.set("maxFailedTrialCount", s.MaxFailed)
	}
}

func parametersOf(s *experiment.Spec) (list []mapping) {
	for _, p := range s.Search.Parameters {
		space := mapping{{"min", p.Min}, {"max", p.Max}, {"step", p.Step}, {"distribution", string(p.Distribution)}}
		space = slices.DeleteFunc(space, func(e entry) bool { return e.value == "" })
		if len(p.List) > 0 {
			space.set("list", p.List)
		}
		list = append(list, mapping{{"name", p.Name}, {"parameterType", string(p.Kind)}, {"feasibleSpace", space}})
	}
	return list
}

func templateOf(s *experiment.Spec, trialDir string) mapping {
	var references []mapping
	for _, p := range s.Search.Parameters {
		references = append(references, mapping{{"name", p.Name}, {"reference", p.Name}})
	}
	command, variables := commandForKatib(s)
	if trialDir != "" {
		variables = append(variables, experiment.Variable{Name: experiment.CheckpointVariable, Value: trialDir})
	}
	container := mapping{{"name", containerName}, {"image", imageToSet}, {"command", command}}
	var env []mapping
	for _, v := range variables {
		env = append(env, mapping{{"name", v.Name}, {"value", v.Value}})
	}
	if len(env) > 0 {
		container.set("env", env)
	}
	if s.Template.GPUs > 0 {
		container.set("resources", mapping{{"limits", mapping{{"nvidia.com/gpu", s.Template.GPUs}}}})
	}
	pod := mapping{{"restartPolicy", "Never"}, {"containers", []mapping{container}}}
	job := mapping{
		{"apiVersion", "batch/v1"}, {"kind", "Job"},
		{"spec", mapping{{"backoffLimit", 0}, {"template", mapping{{"spec", pod}}}}},
	}
	return mapping{{"primaryContainerName", containerName}, {"trialParameters", references}, {"trialSpec", job}}
}

func clusterNotes(s *experiment.Spec) (notes []string) {
	if s.MaxTime > 0 {
		notes = append(notes, "Katib has no time limit for an experiment, so tune.max_time is left out.")
	}
	if s.Stopping.Name == "asha" {
		notes = append(notes, "Katib has no early-stopping rule asha, so only Rehearse can run this file.")
	}
	unsafe := func(value string) bool {
		return strings.ContainsAny(value, "\"\\\n\t") || strings.Contains(value, "$$")
	}
	for _, p := range s.Search.Parameters {
		if i := slices.IndexFunc(p.List, unsafe); i >= 0 {
			notes = append(notes, fmt.Sprintf("Katib pastes values into a trial's JSON unescaped, "+
				"so %s would not reach the command on a cluster.", parse.Quote(p.List[i])))
		}
	}
	return notes
}

var placeholder = regexp.MustCompile(regexp.QuoteMeta(experiment.PlaceholderPrefix) + `([^}]*)\}`)

// commandForKatib returns a command that survives Katib's joining its words, unquoted, for a
// shell. Values that are not plain reach it through the variables.
func commandForKatib(s *experiment.Spec) (command []string, env []experiment.Variable) {
	variables := map[string]string{} // by parameter
	for i, p := range s.Search.Parameters {
		if slices.ContainsFunc(p.List, func(value string) bool { return !shell.IsPlain(value) }) {
			variables[p.Name] = fmt.Sprint("REHEARSE_PARAMETER_", i+1)
			env = append(env, experiment.Variable{Name: variables[p.Name], Value: experiment.PlaceholderFor(p.Name)})
		}
	}
	byVariables := func(script string) string {
		var holes []shell.Hole
		for _, m := range placeholder.FindAllStringSubmatchIndex(script, -1) {
			variable := variables[script[m[2]:m[3]]]
			holes = append(holes, shell.Hole{Start: m[0], End: m[1], Variable: variable, Text: script[m[0]:m[1]]})
		}
		return shell.Fill(script, holes)
	}
	isWord := func(word string) bool { return shell.IsWord(placeholder.ReplaceAllString(word, "0")) }
	words := slices.Clone(s.Template.Command)
	script := shell.ScriptIndex(words)
	if script < 0 && len(env) == 0 && !slices.ContainsFunc(words, func(word string) bool { return !isWord(word) }) {
		return words, nil
	}
	if script >= 0 {
		words[script] = byVariables(words[script])
	}
	for i, word := range words {
		if !isWord(word) {
			words[i] = shell.Quote(word)
		}
	}
	return []string{"sh", "-c", byVariables(strings.Join(words, " "))}, env
}
