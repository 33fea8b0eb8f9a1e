package katib

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	namePattern   = `[A-Za-z_][\w.-]*`
	parameterHelp = "write NAME=0..1, NAME=log:1e-4..1, NAME=int:2..8 or NAME=a,b,c"
)

var (
	parameterName = regexp.MustCompile(`^` + namePattern + `$`)
	rangePrefix   = regexp.MustCompile(`^([A-Za-z]+):`)
)

// parseParameter reads NAME=[log:][int:]LOW..HIGH[:STEP] or NAME=A,B,C.
func parseParameter(text string) (tune.ParameterSpec, error) {
	name, values, found := strings.Cut(text, "=")
	p := tune.ParameterSpec{Name: name}
	var err error
	switch {
	case !found || strings.TrimSpace(values) == "":
		err = input.Errorf("it has no values").Fix(parameterHelp)
	case !parameterName.MatchString(name):
		err = input.Errorf("%s is not a legal name", parse.Quote(name)).
			Fix("begin with a letter, and use letters, digits, _, - and dots")
	case strings.Contains(values, ","):
		err = setList(&p, values)
	default:
		err = setRange(&p, values)
	}
	if err == nil {
		_, err = tune.NewSpace([]tune.ParameterSpec{p})
	}
	if err != nil {
		return p, input.From(err).In("--param " + parse.Quote(text))
	}
	return p, nil
}

func setRange(p *tune.ParameterSpec, text string) error {
	if !strings.Contains(text, "..") {
		return input.Errorf("it is neither a range nor a list").Fix(parameterHelp)
	}
	p.Kind = tune.Double
	for rangePrefix.MatchString(text) {
		var prefix string
		prefix, text, _ = strings.Cut(text, ":")
		switch prefix {
		case "log":
			p.Distribution = tune.LogUniform
		case "int":
			p.Kind = tune.Int
		default:
			return input.Unknown("kind of range", prefix, []string{"log", "int"})
		}
	}
	ends, step, hasStep := strings.Cut(strings.ReplaceAll(text, " ", ""), ":")
	p.Min, p.Max, _ = strings.Cut(ends, "..")
	p.Step = step
	if p.Min == "" || p.Max == "" || hasStep && step == "" || strings.Contains(ends, "...") {
		return input.Errorf("this is not LOW..HIGH or LOW..HIGH:STEP").Fix(parameterHelp)
	}
	if p.Kind == tune.Int {
		return spellOut(&p.Min, &p.Max, &p.Step)
	}
	return nil
}

// spellOut rewrites whole numbers such as 1e3 as digits, which is all that Katib's services read.
func spellOut(texts ...*string) error {
	for _, text := range texts {
		if *text == "" {
			continue
		}
		value := tune.ParseScore(*text)
		if value != math.Trunc(value) {
			return input.Errorf("%s is not a whole number", parse.Quote(*text)).Fix("mend it, or leave out int:")
		}
		*text = formatNumber(value)
	}
	return nil
}

// setList makes a list of numbers discrete, so that the search knows their order.
func setList(p *tune.ParameterSpec, text string) (err error) {
	if strings.HasPrefix(text, "log:") || strings.HasPrefix(text, "int:") {
		return input.Errorf("%s takes a range, not a list", text[:len("log:")]).Fix(parameterHelp)
	}
	p.List, err = parse.List(text)
	if err != nil {
		return err
	}
	p.Kind = tune.Discrete
	for i, value := range p.List {
		if slices.Contains(p.List[:i], value) {
			return input.Errorf("the value %s is listed twice", parse.Quote(value))
		}
		if value == "" && !strings.Contains(text, `""`) {
			return input.Errorf("a value is empty").Fix(`remove the spare comma, or write "" if that is meant`)
		}
		if math.IsNaN(tune.ParseScore(value)) {
			p.Kind = tune.Categorical
		}
	}
	return nil
}
