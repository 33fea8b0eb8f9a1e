package scenario

import (
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// fileVersion is the newest version of the scenario file. A file without a
// version is version 1.
const fileVersion = 1

// WithFile returns the scenario with the settings of a scenario file. Keys may
// be nested or joined by dots. A `nodes:` list stands in for a cluster file.
// A Katib Experiment stands for the one setting that names it.
func (s *Scenario) WithFile(path string) (*Scenario, error) {
	doc, err := yamldoc.Load(path, s.files.stdin)
	if err != nil {
		return nil, err
	}
	if kind, _ := doc.Get("kind").Text(); kind == "Experiment" && path != "-" {
		return s.With(model.Setting{Key: "experiment", Value: path}), nil
	}
	if !doc.IsMapping() || doc.Get("jobs").IsList() {
		return nil, doc.Errorf("this is not a scenario file, which holds settings such as `policy: fifo`").
			Fix("give a workload as --workload FILE and a cluster as --cluster FILE")
	}
	version, err := yamldoc.As(doc.Get("version"), parse.Count, fileVersion)
	if err != nil {
		return nil, err
	}
	if version < 1 || version > fileVersion {
		return nil, doc.Get("version").Errorf("this Rehearse reads scenario files of version %d, not %d", fileVersion, version).Fix("upgrade Rehearse")
	}
	next := s.With()
	if err := next.flatten(doc, ""); err != nil {
		return nil, err
	}
	_, err = next.Peek()
	return next, err
}

func (s *Scenario) flatten(v yamldoc.Value, prefix string) error {
	fields, err := v.Fields()
	for _, f := range fields {
		key := prefix + f.Key
		switch {
		case key == "version":
		case key == "nodes" && f.IsList():
			s.nodes, err = native.Nodes(f.File, f.Node)
		case !f.Exists():
			err = f.Errorf("the setting has no value").Fix("give it one, or remove the line")
		case f.IsMapping() && !takesPairs(key):
			err = s.flatten(f.Value, key+".")
		default:
			var text string
			text, err = valueText(f.Value)
			s.given = append(s.given, model.Setting{Key: key, Value: text, File: f.File, Line: f.Line()})
		}
		if err != nil {
			break
		}
	}
	return err
}

// takesPairs reports whether a key's value is written k=v,k=v on a command line.
func takesPairs(key string) bool {
	onNode := strings.HasPrefix(key, nodesPrefix) && strings.Count(key, ".") > 1
	return key == "workload.columns" || onNode && (strings.HasSuffix(key, ".labels") || strings.HasSuffix(key, ".resources"))
}

// valueText writes a value as --set would take it.
func valueText(v yamldoc.Value) (string, error) {
	if !v.IsMapping() {
		items, err := v.Texts()
		return strings.Join(items, ","), err
	}
	fields, err := v.Fields()
	var pairs []string
	for _, f := range fields {
		text, err := f.Text()
		if err != nil {
			return "", err
		}
		pairs = append(pairs, f.Key+"="+text)
	}
	return strings.Join(pairs, ","), err
}
