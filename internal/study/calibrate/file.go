package calibrate

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/doubt"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// checkPaths refuses an input that the calibrated scenario could not name.
func checkPaths(values *config.Values) error {
	for _, e := range values.Given {
		if paths, _ := e.Paths(); slices.Contains(paths, "-") {
			return input.Errorf("the calibrated scenario must name its files, so none can be standard input").
				In(e.Key).Fix("save it to a file first")
		}
	}
	return nil
}

// scenarioFile writes the scenario's own settings, those that were found, and the waits that give what-ifs their range.
func (c *Calibration) scenarioFile(base *scenario.Scenario, values *config.Values) ([]byte, error) {
	top := &yaml.Node{Kind: yaml.MappingNode}
	put(top, "version", text("1"), "Written by rehearse calibrate. Each rule is an inference from the log: "+
		"check it against what you know of the site, and change it as you like.")
	if nodes := base.NodeList(); nodes != nil {
		put(top, assemble.NodesKey, nodes, "")
	}
	if err := putGiven(top, values.Given); err != nil {
		return nil, err
	}
	for _, f := range c.Findings {
		f.put(top)
	}
	put(top, doubt.RecordedKey, summaryNode(c.All.Recorded), "The real waits and this scenario's own. They change "+
		"no run, but give what-ifs a range for the waiting that is still unexplained.")
	put(top, doubt.ReplayedKey, summaryNode(c.All.After), "")
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(top), encoder.Close())
	// A blank line before each comment keeps a rule and its evidence together.
	return commentStart.ReplaceAll(b.Bytes(), []byte("$1\n#")), err
}

var commentStart = regexp.MustCompile(`(?m)^([^#\n].*\n)#`)

// putGiven adds the last value of each key. Paths are made absolute, so that the file works from any folder.
func putGiven(top *yaml.Node, given []config.Entry) error {
	for i, e := range given {
		again := func(later config.Entry) bool { return later.Canonical() == e.Canonical() }
		if slices.ContainsFunc(given[i+1:], again) || e.Key == doubt.RecordedKey || e.Key == doubt.ReplayedKey {
			continue
		}
		paths, namesFiles := e.Paths()
		var absolute []string
		for _, path := range paths {
			whole, err := filepath.Abs(string(path))
			if err != nil {
				return err
			}
			absolute = append(absolute, whole)
		}
		switch {
		case e.TakesPaths():
			e.Value = parse.Join(absolute)
		case namesFiles:
			e.Value = strings.Join(absolute, "")
		}
		put(top, e.Key, text(e.Value), "")
	}
	return nil
}

func (f *Finding) put(top *yaml.Node) {
	comment := fmt.Sprintf("%s. Evidence: %s.", capital(f.Says), f.Evidence)
	if !f.Dated {
		comment += fmt.Sprintf(" With it the misfit goes from %.3f to %.3f in the fitted part, "+
			"and from %.3f to %.3f in the held-out part.",
			f.Without.Fitted, f.With.Fitted, f.Without.HeldOut, f.With.HeldOut)
	}
	fields := top
	if f.key != "" {
		fields = &yaml.Node{Kind: yaml.MappingNode}
		put(top, f.key, fields, comment)
		comment = ""
	}
	for _, s := range f.fields {
		if has(fields, s.Key) { // guesses that go together agree on the keys that they share
			continue
		}
		put(fields, s.Key, text(s.Value), comment)
		comment = ""
	}
}

// capital is for our own sentences, which begin with an ASCII word.
func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

func summaryNode(s result.Summary) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	add := func(name string, seconds float64) { put(n, name, text(model.Seconds(seconds).String()), "") }
	add("mean", s.Mean)
	add("p50", s.P50)
	add("p95", s.P95)
	add("max", s.Max)
	return n
}

// text is a value that is read back as it is. Only one that YAML would take for no value needs its type.
func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	if n.ShortTag() == "!!null" {
		n.Tag = "!!str"
	}
	return n
}

func has(mapping *yaml.Node, key string) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return true
		}
	}
	return false
}

func put(mapping *yaml.Node, key string, value *yaml.Node, comment string) {
	name := text(key)
	name.HeadComment = wrap(comment)
	mapping.Content = append(mapping.Content, name, value)
}

// wrap breaks a comment into lines. A user's name cannot end one, since it keeps no control character.
func wrap(comment string) string {
	const width = 100
	var lines []string
	for _, word := range strings.FieldsFunc(comment, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, "# "+word)
		}
	}
	return strings.Join(lines, "\n")
}
