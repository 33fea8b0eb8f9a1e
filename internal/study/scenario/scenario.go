// Package scenario turns settings into a wired engine.
//
// A Scenario is what the user said. Resolve reads its files and gives a Setup,
// in which later sources win: defaults, what the input files imply, the scenario
// file, flags. Setup.Start wires a Run. The names of policies and placements
// are in policies.go and placements.go, and the keys in settings.go.
package scenario

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/trials"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
)

// Scenario is a list of settings. It is never changed, so it is safe for
// concurrent use, and those derived from it share the files that it has read.
type Scenario struct {
	given      []model.Setting
	nodes      []model.NodeType // listed in the scenario file
	builtIn    *model.Document  // stands in for files that are not given
	experiment *katib.File      // stands in for the setting of that name
	plugins    Plugins
	files      *files
}

// New returns an empty scenario. The path "-" reads stdin.
func New(stdin io.Reader) *Scenario { return &Scenario{files: &files{stdin: stdin}} }

// With returns the scenario with more settings, which override earlier ones.
func (s *Scenario) With(more ...model.Setting) *Scenario {
	next := *s
	next.given = slices.Concat(s.given, more)
	return &next
}

// WithDocument returns the scenario with a cluster or workload that is in
// memory, for use where no file is given.
func (s *Scenario) WithDocument(doc *model.Document) *Scenario {
	next := *s
	next.builtIn = doc
	return &next
}

// Setup is a scenario with its files read and every setting decided.
type Setup struct {
	Settings
	// Nodes is the cluster, after the nodes.* settings. It is this Setup's own.
	Nodes model.Cluster
	// Jobs is the workload after shaping, in order of submission. Setups share it.
	Jobs []model.Job
	// Typical is the demand that placements may know in advance.
	Typical []demand.Tally
	// Documents is what was read, cluster first.
	Documents []*model.Document
	Skipped   []model.Skip
	Notes     []string
	// Dated is set if times count from the Unix epoch.
	Dated bool

	trials   *trials.Plan // nil without an experiment
	untimed  bool
	capacity []model.CapacityRequest
	given    []model.Setting
	scenario *Scenario
}

// Gave reports whether the user, and not a default or an input file, set a key.
func (s *Setup) Gave(key string) bool {
	want := Keys().Find(key)
	return slices.ContainsFunc(s.given, func(g model.Setting) bool { return Keys().Find(g.Key) == want })
}

// Peek returns the settings as the user gave them, without reading any file.
func (s *Scenario) Peek() (Settings, error) { return decide(s.given) }

// Check is Peek, but also reports a name of a policy or the like that is wrong.
func (s *Scenario) Check() (Settings, error) {
	asked, err := s.Peek()
	if err != nil {
		return asked, err
	}
	return asked, checkNames(&asked)
}

func decide(list []model.Setting) (Settings, error) {
	decided := Keys().Defaults()
	for _, setting := range list {
		if strings.HasPrefix(setting.Key, nodesPrefix) || decided.Tune.Claim(setting) {
			continue
		}
		named, err := decided.Slurm.setNamed(setting)
		if !named {
			err = Keys().Set(&decided, setting)
		}
		if err != nil {
			return decided, err
		}
	}
	return decided, nil
}

// Resolve reads the files, once however often it is called, and decides every
// setting.
func (s *Scenario) Resolve() (*Setup, error) {
	asked, err := s.Check() // before a long read
	if err != nil {
		return nil, err
	}
	setup := &Setup{given: s.given, scenario: s}
	nodes, jobs, err := s.readBoth(setup, &asked)
	if err != nil {
		return nil, err
	}
	var all []model.Setting
	for _, doc := range setup.Documents {
		all = append(all, doc.Settings...)
		setup.Notes = append(setup.Notes, doc.Notes...)
	}
	all = append(all, s.given...)
	setup.Settings, err = decide(all)
	if err != nil {
		return nil, err
	}
	nodes, err = setup.takeExperiment(nodes, jobs, all)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(setup.takeNodes(nodes, all), setup.takeJobs(jobs)); err != nil {
		return nil, err
	}
	setup.expectTrials()
	if err := setup.Speed.Models.Apply(setup.Nodes.Types); err != nil {
		return nil, err
	}
	setup.drawDeadlines()
	setup.deductOverhead()
	setup.singleOutNamedNodes()
	setup.alignResizes()
	setup.startAtMinimums()
	setup.noteUnlimited()
	countPods(setup)
	takeWholeNodes(setup)
	return setup, nil
}

// readBoth finds the cluster and the workload. Either may be nil. One file may
// hold both, as an SWF log does.
func (s *Scenario) readBoth(setup *Setup, asked *Settings) (nodes *model.Cluster, jobs *model.Workload, err error) {
	var clusterDoc, workloadDoc *model.Document
	if asked.Cluster != "" {
		clusterDoc, err = s.files.cluster(asked.Cluster, &asked.Workload, asked.exports())
		if err != nil {
			return nil, nil, err
		}
	}
	if asked.Workload.File != "" {
		workloadDoc, err = s.files.workload(asked.Workload.File, asked.Workload)
		if err != nil {
			return nil, nil, err
		}
	}
	if s.nodes != nil && clusterDoc == nil {
		clusterDoc = &model.Document{Cluster: &model.Cluster{Types: s.nodes}}
	} else if s.nodes != nil {
		setup.Notef("The cluster file is used in place of the scenario's list of nodes; to add a type to it, set nodes.NAME.count and nodes.NAME.gpu.")
	}
	if asked.Cluster == "" && asked.exports() != "" {
		return nil, nil, input.Errorf("slurm.exports and workload.shares are read along with a cluster file").Fix("give one with --cluster FILE")
	}
	for _, doc := range []*model.Document{clusterDoc, workloadDoc, s.builtIn} {
		if doc != nil && !slices.Contains(setup.Documents, doc) {
			setup.Documents = append(setup.Documents, doc)
			nodes, jobs = cmp.Or(nodes, doc.Cluster), cmp.Or(jobs, doc.Workload)
		}
	}
	if workloadDoc != nil {
		jobs = workloadDoc.Workload
	}
	return nodes, jobs, nil
}

// checkInputs reports a missing cluster or workload.
func (s *Setup) checkInputs() error {
	switch {
	case len(s.Nodes.Types) == 0:
		return input.Errorf("there is no cluster").Fix("give one with --cluster FILE, or try `rehearse demo`")
	case len(s.Jobs) == 0 && s.trials == nil:
		return input.Errorf("there is no workload").Fix("give one with --workload FILE, or make one with `rehearse generate`")
	}
	return nil
}
