// Package assemble turns the documents that were read into the inputs of a run:
// the cluster after its settings, the jobs after shaping, and an experiment's
// trials. It knows no policy, so every row of a comparison plays the same jobs.
package assemble

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// Inputs is what a run plays. Runs share it, and only read it.
type Inputs struct {
	*Settings
	// Values is all the settings, the components' included.
	Values *config.Values
	Files  *Files
	// Documents is what was read, cluster first.
	Documents []*model.Document
	// Nodes is the cluster, after the nodes.* settings.
	Nodes model.Cluster
	// FiledTypes is its node types before those, which is what a record was made on.
	FiledTypes []model.NodeType
	// Manifests is the standing Kubernetes objects of all the files.
	Manifests model.Manifests
	// Jobs is the workload after shaping, in order of submission.
	Jobs []model.Job
	// Past is the recorded jobs that had ended before the first of Jobs, if the workload was cut there.
	Past []model.Job
	// Window is the part of the run that is measured, on the workload's axis, or nil for all.
	Window *model.Period
	// Trials is nil without an experiment.
	Trials *Trials
	// Capacity is the workload's requests to the autoscaler, in order of time.
	Capacity []model.CapacityRequest
	// Typical is the demand that placements may know in advance.
	Typical []demand.Tally
	Skipped []model.Skip
	Notes
	// Random names what the seed decides.
	Random []string
	// Added and LeftOut count the jobs by which the demand differs from the workload's own.
	Added, LeftOut int
	// ForForecast is set if the jobs are as they were read, for a forecast to divide into past and present.
	ForForecast bool
	// AsOf is the instant of that forecast.
	AsOf model.Time
	// Dated is set if times count from the Unix epoch, and Untimed if jobs have none.
	Dated, Untimed bool

	asked []model.Job // Jobs with the requests that their owners made
}

// Notes is what the user is told was assumed or left out.
type Notes []string

// Notef adds a note, once.
func (n *Notes) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// Draws declares that the seed decides something, such as "the arrivals".
func (in *Inputs) Draws(what string) {
	if !slices.Contains(in.Random, what) {
		in.Random = append(slices.Clip(in.Random), what)
	}
}

// Step changes inputs that are being assembled.
type Step func(*Inputs) error

// Assemble makes the inputs. The amendments are the components' own steps.
func (d *Documents) Assemble(values *config.Values, amendments []Step) (*Inputs, error) {
	in := &Inputs{
		Settings: config.Get[Settings](values), Values: values,
		Files: d.sources.Files, Documents: d.all, Manifests: d.manifests, Notes: slices.Clone(d.notes),
		ForForecast: d.sources.AsOf > 0, AsOf: d.sources.AsOf,
	}
	// The experiment is first, since on its own it brings a cluster.
	nodes, err := in.takeExperiment(d)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(in.takeNodes(nodes), in.takeJobs(d.jobs)); err != nil {
		return nil, err
	}
	if err := in.rankPods(); err != nil {
		return nil, err
	}
	in.expectTrials()
	in.drawDeadlines()
	in.Jobs = append(slices.Clip(in.Jobs), d.sources.NewJobs...)
	in.asked = in.Jobs
	in.settle(nodes)
	// Overhead is found by type, so it goes before nodes are taken out of theirs.
	in.deductOverhead()
	in.dropUnlisted()
	in.singleOutNamedNodes()
	in.alignResizes()
	in.countPods()
	demand, err := in.changeOwners()
	if err != nil {
		return nil, err
	}
	if err := in.changeDemand(demand); err != nil {
		return nil, err
	}
	for _, amend := range amendments {
		if err := amend(in); err != nil {
			return nil, err
		}
	}
	in.noteUnlimited()
	return in, cmp.Or(in.checkNodeNames(), in.takeWindow())
}

// Check reports a missing cluster or workload.
func (in *Inputs) Check() error {
	switch {
	case len(in.Nodes.Types) == 0:
		return input.Errorf("there is no cluster").Fix("give one with --cluster FILE, or try `rehearse demo`")
	case len(in.Jobs) == 0 && in.Trials == nil:
		return input.Errorf("there is no workload").
			Fix("give one with --workload FILE, or make one with `rehearse generate`")
	}
	return nil
}

// Origins lists those of all the files of nodes and jobs.
func (in *Inputs) Origins() (all []model.Origin) {
	for _, doc := range in.Documents {
		all = append(all, doc.Origins()...)
	}
	return all
}

// EveryJob visits the workload's jobs, and then one that stands for the trials.
func (in *Inputs) EveryJob(yield func(*model.Job) bool) {
	for i := range in.Jobs {
		if !yield(&in.Jobs[i]) {
			return
		}
	}
	if in.Trials != nil {
		yield(new(in.Trials.Job("", in.Trials.Duration)))
	}
}

// Owners lists those who submit jobs, each once, in order of first submission.
func (in *Inputs) Owners() (owners []*model.Owner) {
	seen := map[*model.Owner]bool{}
	for j := range in.EveryJob {
		if !seen[j.Owner] {
			seen[j.Owner] = true
			owners = append(owners, j.Owner)
		}
	}
	return owners
}

// TypesWhere names the node types that pass a test.
func (in *Inputs) TypesWhere(test func(*model.NodeType) bool) (names []string) {
	for i := range in.Nodes.Types {
		if t := &in.Nodes.Types[i]; test(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// RewriteRequests replaces each request that change alters. It is for a Step.
func (in *Inputs) RewriteRequests(change func(r model.Request, queue string) (_ model.Request, altered bool)) {
	type asked struct {
		request *model.Request
		queue   string
	}
	if in.Trials != nil {
		if r, altered := change(*in.Trials.Request, in.Trials.Owner.Queue); altered {
			in.Trials.Request = &r
		}
	}
	var shared model.Requests
	changed, copied := map[asked]*model.Request{}, false
	for i, j := range in.Jobs {
		key := asked{j.Request, j.Owner.Queue}
		if changed[key] == nil {
			changed[key] = j.Request
			if r, altered := change(*j.Request, key.queue); altered {
				changed[key] = shared.Intern(r)
			}
		}
		if changed[key] == j.Request {
			continue
		}
		if !copied { // other runs share the jobs as they were read
			in.Jobs, copied = slices.Clone(in.Jobs), true
		}
		in.Jobs[i].Request = changed[key]
	}
}
