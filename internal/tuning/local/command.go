package local

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/shell"
)

// command is the template of a trial's process.
type command struct {
	words []string
	// script is the index of the word that a shell will parse, or -1.
	script int
	env    []experiment.Variable
	// holes matches what is replaced: placeholders, and the container's paths
	// for the checkpoint and the metrics file.
	holes                 *regexp.Regexp
	trialDir, metricsPath string
	placeholders          map[string]experiment.Placeholder
}

// filling is what one trial puts in the holes.
type filling struct {
	name, checkpoint, metrics string
	values                    map[string]string // by parameter
}

func (f filling) valueOf(p experiment.Placeholder) string {
	switch {
	case p.TrialName:
		return f.name
	case p.Parameter != "":
		return f.values[p.Parameter]
	}
	return p.Text
}

func newCommand(spec *experiment.Spec, override []string) (*command, error) {
	c := &command{
		words: override, env: spec.Template.Env, placeholders: placeholdersOf(spec),
		trialDir: strings.TrimRight(spec.TrialDir(), "/"), metricsPath: spec.Collector.Path,
	}
	if len(override) == 0 {
		if err := spec.Template.CommandFault; err != nil {
			return nil, err
		}
		c.words = spec.Template.Command
		if !spec.Template.Verbatim {
			c.words = asKatibWould(c.words)
		}
	}
	c.script = shell.ScriptIndex(c.words)
	for _, word := range override {
		for _, name := range experiment.PlaceholdersIn(word) {
			if _, ok := c.placeholders[name]; !ok {
				known := slices.Sorted(maps.Keys(c.placeholders))
				return nil, input.Unknown("trial parameter", name, known).In("the command after --")
			}
		}
	}
	pattern := regexp.QuoteMeta(experiment.PlaceholderPrefix) + `[^}]*\}`
	for _, p := range []string{c.metricsPath, c.trialDir} {
		if p != "" {
			pattern += "|" + regexp.QuoteMeta(p)
		}
	}
	var err error
	c.holes, err = regexp.Compile(pattern)
	if err != nil {
		return nil, input.Errorf("the checkpoint or metrics path is not usable text").At(spec.File, 0)
	}
	c.holes.Longest()
	return c, nil
}

// placeholdersOf lets a parameter go by its own name too, unless the file gives that another meaning.
func placeholdersOf(spec *experiment.Spec) map[string]experiment.Placeholder {
	all := map[string]experiment.Placeholder{}
	for _, p := range spec.Search.Parameters {
		all[p.Name] = experiment.Placeholder{Parameter: p.Name}
	}
	maps.Copy(all, spec.Template.Placeholders)
	return all
}

var flagAndValue = regexp.MustCompile(`^--?[\w-]+ +[^ '"]+$`)

// asKatibWould keeps what templates rely on, given that Katib joins a command
// with spaces for sh -c: operators, and several words in one. Any other command
// is run directly.
func asKatibWould(words []string) []string {
	operator := regexp.MustCompile(`^(&&|\|\|?|;|<|[12&]?>.*)$`)
	if i := shell.ScriptIndex(words); i >= 0 {
		if regexp.MustCompile(`\$\{?[0-9@*]`).MatchString(words[i]) {
			return words // the words after the script are its arguments
		}
		return append(slices.Clone(words[:i]), strings.Join(words[i:], " "))
	}
	if strings.ContainsAny(words[0], " \t\n") || slices.ContainsFunc(words, operator.MatchString) {
		return []string{"sh", "-c", strings.Join(words, " ")}
	}
	var split []string
	for _, word := range words {
		if flagAndValue.MatchString(word) {
			split = append(split, strings.Fields(word)...)
		} else {
			split = append(split, word)
		}
	}
	return split
}

// mentions reports whether the command or its environment holds a path.
func (c *command) mentions(path string) bool {
	return slices.ContainsFunc(c.words, func(w string) bool { return strings.Contains(w, path) }) ||
		slices.ContainsFunc(c.env, func(v experiment.Variable) bool { return strings.Contains(v.Value, path) })
}

// passes reports whether the command or its environment holds a parameter's value.
func (c *command) passes(parameter string) bool {
	for name, p := range c.placeholders {
		if p.Parameter == parameter && c.mentions(experiment.PlaceholderFor(name)) {
			return true
		}
	}
	return false
}

// fill returns a trial's arguments and the variables to add to its environment.
func (c *command) fill(f filling) (args, env []string) {
	for _, v := range c.env {
		env = append(env, v.Name+"="+c.replace(v.Value, f))
	}
	for i, word := range c.words {
		if i != c.script {
			args = append(args, c.replace(word, f))
			continue
		}
		holes := c.holesIn(word, f)
		for k := range holes {
			if h := &holes[k]; !shell.IsPlain(h.Text) {
				h.Variable = fmt.Sprintf("REHEARSE_VALUE_%d", len(env))
				env = append(env, h.Variable+"="+h.Text)
			}
		}
		args = append(args, shell.Fill(word, holes))
	}
	return args, append(env, "KATIB_TRIAL_NAME="+f.name,
		experiment.CheckpointVariable+"="+f.checkpoint, "REHEARSE_METRICS_FILE="+f.metrics)
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

// holesIn returns each hole with its value.
func (c *command) holesIn(text string, f filling) (holes []shell.Hole) {
	for _, span := range c.holes.FindAllStringIndex(text, -1) {
		h := shell.Hole{Start: span[0], End: span[1]}
		name, isPlaceholder := strings.CutPrefix(text[h.Start:h.End], experiment.PlaceholderPrefix)
		switch {
		case isPlaceholder:
			h.Text = f.valueOf(c.placeholders[strings.TrimSuffix(name, "}")])
		case h.Start > 0 && strings.Contains(nameCharacters+"/", text[h.Start-1:h.Start]),
			h.End < len(text) && strings.Contains(nameCharacters, text[h.End:h.End+1]):
			continue // part of another path
		case name == c.metricsPath:
			h.Text = f.metrics
		default:
			h.Text = f.checkpoint
		}
		holes = append(holes, h)
	}
	return holes
}

// replace fills the holes in one pass, so a value is never searched for more.
func (c *command) replace(text string, f filling) string {
	var out strings.Builder
	done := 0
	for _, h := range c.holesIn(text, f) {
		out.WriteString(text[done:h.Start] + h.Text)
		done = h.End
	}
	return out.String() + text[done:]
}
