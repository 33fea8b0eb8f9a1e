package katib

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Typed is an experiment as a command line gives it.
type Typed struct {
	Parameters []string // each NAME=VALUES
	Metric     string
	Direction  tune.Direction
	// Command has {NAME} where a value goes. It may be empty, if nothing is to be run.
	Command []string
	// GPUs is how many were listed. Each runs a trial; with none, one trial runs at a time.
	GPUs int
}

// File returns the experiment as if it had been read from one.
func (t Typed) File() (*File, error) {
	if strings.TrimSpace(t.Metric) != t.Metric || t.Metric == "" || !isText(t.Metric) {
		return nil, input.Errorf("%s is not the name of a metric", parse.Quote(t.Metric)).
			Fix("give the name that the command prints, as loss is in loss=0.25")
	}
	s := experiment.Spec{
		Name:      nameFor(t.Command),
		Search:    tune.Config{Direction: t.Direction, Algorithm: tune.Algorithm{Name: tune.Default}},
		Objective: experiment.Metric{Name: t.Metric, Strategy: usualStrategy(t.Direction)},
		Parallel:  max(t.GPUs, 1),
		Collector: experiment.Collector{Patterns: []*regexp.Regexp{patternFor(t.Metric)}},
		Template:  experiment.Template{Verbatim: true, Placeholders: map[string]experiment.Placeholder{}},
	}
	if t.GPUs > 0 {
		s.Template.GPUs = 1
		s.Template.Request.Bundles = []model.Bundle{{Resources: model.Resources{GPU: model.One}, Count: 1}}
	}
	if !isText(strings.Join(slices.Concat(t.Parameters, t.Command), " ")) {
		return nil, input.Errorf("the command line is not all UTF-8 text")
	}
	for _, text := range t.Parameters {
		p, err := parseParameter(text)
		if err != nil {
			return nil, err
		}
		if _, twice := s.Template.Placeholders[p.Name]; twice {
			return nil, input.Errorf("the parameter %s is given twice", parse.Quote(p.Name)).In("--param")
		}
		s.Search.Parameters = append(s.Search.Parameters, p)
		s.Template.Placeholders[p.Name] = experiment.Placeholder{Parameter: p.Name}
	}
	if len(t.Command) == 0 {
		s.Template.CommandFault = input.Errorf("there is no command to run").
			Fix("give it after --, with {NAME} where each value goes")
		return &File{Spec: s}, nil
	}
	if err := setCommand(&s, t.Command); err != nil {
		return nil, err
	}
	return &File{Spec: s}, nil
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

// patternFor matches the whole of one name, whatever it holds, and not the end of train/NAME.
// It passes over colours, which some loggers write even to a file.
func patternFor(metric string) *regexp.Regexp {
	const (
		colour = `\x1b\[[\d;]*m`
		before = `(?:^|[^\w|/.@-]|\W[/.@])(?:` + colour + `)*`
		gap    = `(?:\s|` + colour + `)*`
	)
	return regexp.MustCompile(before + `(` + regexp.QuoteMeta(metric) + `)` + gap + `=` + gap + experiment.ValuePattern)
}

var (
	scriptName = regexp.MustCompile(`([\w-]+)\.(?:py|sh|R|jl|go|js|lua|rb|pl)\b`)
	notInName  = regexp.MustCompile(`^[^a-z]+|[^a-z0-9]+`)
)

// nameFor names an experiment after its command's script, module or program, within Katib's rules.
func nameFor(command []string) string {
	const longest = 40
	name := ""
	module := slices.Index(command, "-m") + 1
	switch script := scriptName.FindStringSubmatch(strings.Join(command, " ")); {
	case script != nil:
		name = script[1]
	case module > 0 && module < len(command) && strings.Contains(command[0], "python"):
		name = command[module]
	case len(command) > 0:
		program, _, _ := strings.Cut(command[0], " ")
		name = strings.TrimSuffix(path.Base(strings.ReplaceAll(program, `\`, "/")), ".exe")
	}
	name = strings.TrimLeft(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), longest)], "-"), "unnamed")
}

// braces matches {NAME}, its escape {{NAME}}, and a shell's ${NAME}.
var braces = regexp.MustCompile(`\{\{` + namePattern + `\}\}|\$?\{` + namePattern + `\}`)

// setCommand turns each {NAME} into a placeholder. A command that is one word with spaces is a script.
func setCommand(s *experiment.Spec, words []string) error {
	if len(words) == 1 && strings.ContainsFunc(words[0], unicode.IsSpace) {
		words = []string{"sh", "-c", words[0]}
	}
	var names, used []string
	for _, p := range s.Search.Parameters {
		names = append(names, p.Name)
	}
	for _, word := range words {
		word, err := withPlaceholders(s, word, names)
		if err != nil {
			return err
		}
		s.Template.Command = append(s.Template.Command, word)
		used = append(used, experiment.PlaceholdersIn(word)...)
	}
	for _, name := range used {
		if !slices.Contains(names, name) {
			return input.Unknown("parameter", name, names).In("the command after --")
		}
	}
	for _, name := range names {
		if !slices.Contains(used, name) {
			return input.Errorf("the command never uses the parameter %s", parse.Quote(name)).
				Fix("write {%s} where its value goes, or leave out its --param", name)
		}
	}
	return nil
}

func withPlaceholders(s *experiment.Spec, word string, names []string) (string, error) {
	var out strings.Builder
	done := 0
	for _, span := range braces.FindAllStringIndex(word, -1) {
		before, text, after := word[:span[0]], word[span[0]:span[1]], word[span[1]:]
		switch name := text[1 : len(text)-1]; {
		case text[0] == '$':
		case name[0] == '{':
			text = name
		case slices.Contains(names, name):
			text = experiment.PlaceholderFor(name)
		case standsForValue(before, after):
			fault := input.Unknown("parameter", name, names).In("the command after --")
			return "", fault.Fix("%s; for the text %s, write {%[2]s}", fault.Remedy, text)
		default:
			note := fmt.Sprintf("%s in the command is not a parameter, so it is left as text.", text)
			if !slices.Contains(s.Template.Notes, note) {
				s.Template.Notes = append(s.Template.Notes, note)
			}
		}
		out.WriteString(word[done:span[0]] + text)
		done = span[1]
	}
	return out.String() + word[done:], nil
}

// standsForValue reports whether braces are a whole argument, or all that follows its =. Those
// in a file's name or in quoted code, as in model-{epoch}.pt or print(f"{x}"), are the program's own.
func standsForValue(before, after string) bool {
	begins := before == "" || strings.HasSuffix(before, " ") || strings.HasSuffix(before, "=")
	ends := after == "" || strings.ContainsAny(after[:1], " ;\n")
	return begins && ends && !strings.ContainsAny(before, `"'(`)
}
