package local

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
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
		words: override, env: spec.Template.Env, placeholders: spec.Template.Placeholders,
		trialDir: strings.TrimRight(spec.TrialDir(), "/"), metricsPath: spec.Collector.Path,
	}
	if len(override) == 0 {
		if err := spec.Template.CommandFault; err != nil {
			return nil, err
		}
		c.words = asKatibWould(spec.Template.Command)
	}
	c.script = scriptIndex(c.words)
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

// asKatibWould keeps what templates rely on, given that Katib joins a command
// with spaces for sh -c: operators, and several words in one. Any other command
// is run directly.
func asKatibWould(words []string) []string {
	operator := regexp.MustCompile(`^(&&|\|\|?|;|<|[12&]?>.*)$`)
	if i := scriptIndex(words); i >= 0 {
		if regexp.MustCompile(`\$\{?[0-9@*]`).MatchString(words[i]) {
			return words // the words after the script are its arguments
		}
		return append(slices.Clone(words[:i]), strings.Join(words[i:], " "))
	}
	if strings.ContainsAny(words[0], " \t\n") || slices.ContainsFunc(words, operator.MatchString) {
		return []string{"sh", "-c", strings.Join(words, " ")}
	}
	flagAndValue := regexp.MustCompile(`^--?[\w-]+ +[^ '"]+$`)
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

// scriptIndex finds the script of "sh -c SCRIPT", also behind a wrapper such as
// env and with other options, as in "bash -o pipefail -ec SCRIPT".
func scriptIndex(words []string) int {
	shell, wantsScript := false, false
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+") }
	for i, word := range words {
		switch {
		case !shell:
			shell = slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, path.Base(word))
		case isOption(word):
			wantsScript = wantsScript || !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
		case isOption(words[i-1]) && strings.HasSuffix(words[i-1], "o"):
			// the name of an option
		case wantsScript:
			return i
		default:
			shell = false
		}
	}
	return -1
}

// mentions reports whether the command or its environment holds a path.
func (c *command) mentions(path string) bool {
	return slices.ContainsFunc(c.words, func(w string) bool { return strings.Contains(w, path) }) ||
		slices.ContainsFunc(c.env, func(v experiment.Variable) bool { return strings.Contains(v.Value, path) })
}

// fill returns a trial's arguments and the variables to add to its environment.
func (c *command) fill(f filling) (args, env []string) {
	asIs := func(_, value string) string { return value }
	for _, v := range c.env {
		env = append(env, v.Name+"="+c.replace(v.Value, f, asIs))
	}
	// In a script, a value with any special character goes by way of a variable.
	// A shell does not parse what a variable expands to, so it stays text even
	// if the quoting around it is misjudged.
	byVariable := func(before, value string) string {
		if value != "" && strings.Trim(value, plainCharacters) == "" {
			return value
		}
		name := fmt.Sprintf("REHEARSE_VALUE_%d", len(env))
		env = append(env, name+"="+value)
		switch openQuote(before) {
		case '"':
			return "${" + name + "}"
		case '\'':
			return `'"${` + name + `}"'`
		}
		return `"${` + name + `}"`
	}
	for i, word := range c.words {
		if i == c.script {
			args = append(args, c.replace(word, f, byVariable))
		} else {
			args = append(args, c.replace(word, f, asIs))
		}
	}
	return args, append(env, "KATIB_TRIAL_NAME="+f.name,
		"REHEARSE_CHECKPOINT_DIR="+f.checkpoint, "REHEARSE_METRICS_FILE="+f.metrics)
}

const (
	nameCharacters  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	plainCharacters = nameCharacters + "+/,:@"
)

// replace fills the holes in one pass, so a value is never searched for more.
// write gets the template's text before the hole, and the value.
func (c *command) replace(text string, f filling, write func(before, value string) string) string {
	var out strings.Builder
	done := 0
	for _, span := range c.holes.FindAllStringIndex(text, -1) {
		start, end := span[0], span[1]
		hole := text[start:end]
		name, isPlaceholder := strings.CutPrefix(hole, experiment.PlaceholderPrefix)
		var value string
		switch {
		case isPlaceholder:
			value = f.valueOf(c.placeholders[strings.TrimSuffix(name, "}")])
		case start > 0 && strings.Contains(nameCharacters+"/", text[start-1:start]),
			end < len(text) && strings.Contains(nameCharacters, text[end:end+1]):
			continue // part of another path
		case hole == c.metricsPath:
			value = f.metrics
		default:
			value = f.checkpoint
		}
		out.WriteString(text[done:start] + write(text[:start], value))
		done = end
	}
	return out.String() + text[done:]
}

// openQuote returns the quote that is open at the end of a shell script, or 0.
func openQuote(script string) (quote byte) {
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == '#' && quote == 0 && (i == 0 || script[i-1] == ' ' || script[i-1] == '\n'):
			comment, _, _ := strings.Cut(script[i:], "\n")
			i += len(comment)
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	return quote
}
