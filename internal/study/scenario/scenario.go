// Package scenario turns settings into a run.
//
// A Scenario is what the user said. Resolve reads its files and gives a Setup, in
// which later sources win: defaults, what the input files imply, the scenario file,
// flags. Setup.Start wires a Run from the components of package catalog.
package scenario

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// Defaults returns every key, with nothing set. It is built on first use, to keep start-up short.
var Defaults = sync.OnceValue(func() *config.Values { return config.Defaults(catalog.All.Sections()) })

// Scenario is a list of settings. It is never changed, so it is safe for
// concurrent use, and those derived from it share the files that it has read.
type Scenario struct {
	given   []model.Setting
	sources assemble.Sources
	custom  Custom
	nodes   *yaml.Node // the list that sources.Nodes was read from
}

// Custom is components that are not in the catalogue. Each that is not nil replaces the named one.
type Custom struct {
	Policy    *control.Policy
	Placement *control.Placement
	// More is policies that settings may name, besides the catalogue's.
	More []*control.Policy
}

// New returns an empty scenario. The path "-" reads stdin.
func New(stdin io.Reader) *Scenario {
	return &Scenario{sources: assemble.Sources{Files: &assemble.Files{Stdin: stdin}}}
}

// With returns the scenario with more settings, which override earlier ones.
func (s Scenario) With(more ...model.Setting) *Scenario {
	s.given = slices.Concat(s.given, more)
	return &s
}

// WithDocument returns the scenario with a cluster or workload that is in
// memory, for use where no file is given.
func (s Scenario) WithDocument(doc *model.Document) *Scenario {
	s.sources.BuiltIn = doc
	return &s
}

// WithExperiment is WithDocument for an experiment.
func (s Scenario) WithExperiment(f *katib.File) *Scenario {
	s.sources.Experiment = f
	return &s
}

// WithCustom returns the scenario with other custom components.
func (s Scenario) WithCustom(c Custom) *Scenario {
	s.custom = c
	return &s
}

// Custom returns the scenario's custom components.
func (s Scenario) Custom() Custom { return s.custom }

// NodeList returns the node types that a scenario file listed, as it wrote them, or nil.
func (s Scenario) NodeList() *yaml.Node { return s.nodes }

// WithFile returns the scenario with the settings of a scenario file. A Katib
// Experiment stands for the one setting that names it.
func (s Scenario) WithFile(path string) (*Scenario, error) {
	doc, err := yamldoc.Load(path, s.sources.Files.Stdin)
	if err != nil {
		return nil, err
	}
	if kind, _ := doc.Get("kind").Text(); kind == "Experiment" && path != "-" {
		return s.With(model.Setting{Key: "experiment", Value: path}), nil
	}
	file, err := Defaults().ReadFile(doc)
	if err != nil {
		return nil, err
	}
	if list, listed := file.Lists[assemble.NodesKey]; listed {
		s.nodes = list.Node
		s.sources.Nodes, err = native.Nodes(list.File, list.Node)
	}
	next := s.With(file.Settings...)
	_, settingsErr := next.Asked()
	return next, cmp.Or(err, settingsErr)
}

func (s Scenario) parse(implied []model.Setting) (*config.Values, error) {
	return config.Parse(catalog.All.Sections(), implied, s.given)
}

// Asked returns the settings of the inputs as the user gave them, without reading any file.
func (s Scenario) Asked() (*assemble.Settings, error) {
	values, err := s.parse(nil)
	if err != nil {
		return nil, err
	}
	return config.Get[assemble.Settings](values), nil
}

// Check reports a wrong key, value or name of a component, without reading any file.
func (s Scenario) Check() error {
	_, _, err := s.decide(nil)
	return err
}

func (s Scenario) decide(implied []model.Setting) (*config.Values, control.Choice, error) {
	values, err := s.parse(implied)
	if err != nil {
		return nil, control.Choice{}, err
	}
	components := *catalog.All
	components.Policies = slices.Concat(components.Policies, s.custom.More)
	chosen, err := components.Choose(values)
	chosen.Policy = cmp.Or(s.custom.Policy, chosen.Policy)
	chosen.Placement = cmp.Or(s.custom.Placement, chosen.Placement)
	return values, chosen, err
}

// Setup is a scenario with its files read and every setting decided.
type Setup struct {
	assemble.Inputs
	control.Choice
	timing control.Timing
}

// Resolve reads the files, once however often it is called, and decides every setting.
func (s Scenario) Resolve() (*Setup, error) {
	asked, _, err := s.decide(nil) // a mistake is reported before a long read
	if err != nil {
		return nil, err
	}
	documents, err := s.sources.Read(config.Get[assemble.Settings](asked))
	if err != nil {
		return nil, err
	}
	values, chosen, err := s.decide(documents.Implied)
	if err != nil {
		return nil, err
	}
	inputs, err := documents.Assemble(values, chosen.Amendments())
	if err != nil {
		return nil, err
	}
	return &Setup{Inputs: *inputs, Choice: chosen}, nil
}

// ResolveAt is Resolve for a forecast: exports are read only up to an instant, and unknown run
// times are left so. It returns the new jobs as the site's settings would change their requests.
func (s Scenario) ResolveAt(at model.Time, newJobs []model.Job) (*Setup, []model.Job, error) {
	s.sources.AsOf, s.sources.NewJobs = at, newJobs
	setup, err := s.Resolve()
	if err != nil {
		return nil, nil, err
	}
	old := len(setup.Jobs) - len(newJobs)
	setup.Jobs, newJobs = setup.Jobs[:old:old], setup.Jobs[old:]
	return setup, newJobs, setup.Check()
}

// Fingerprint is that of the scenario's inputs.
func (s Scenario) Fingerprint() (string, error) {
	setup, err := s.Resolve()
	if err != nil {
		return "", err
	}
	return setup.Fingerprint()
}

// Experiment returns the experiment under its tune.* settings and seed, or nil if there is none.
func (s Scenario) Experiment() (*experiment.Spec, error) {
	values, err := s.parse(nil)
	if err != nil {
		return nil, err
	}
	return s.sources.PrepareExperiment(values)
}

// Inspect reads any one file under the scenario's settings for reading.
func (s Scenario) Inspect(path string) (*model.Document, error) {
	asked, err := s.Asked()
	if err != nil {
		return nil, err
	}
	return s.sources.Files.Inspect(config.Path(path), asked)
}
