package assemble

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// settler completes the requests that have a meaning only on a given cluster.
type settler struct {
	*Inputs
	// filed is the node types before any setting, so that a what-if does not change
	// what the record is taken to show. typeOf has them by the names of their nodes.
	filed  []model.NodeType
	typeOf map[string]*model.NodeType
	shared model.Requests
	copied bool // Jobs and Past are no longer those that other runs share
}

// settle takes the cluster as its file has it, which may be nil.
func (in *Inputs) settle(filed *model.Cluster) {
	in.splitMachine()
	s := &settler{Inputs: in}
	fromSlurm := slices.ContainsFunc(in.Documents, func(d *model.Document) bool { return d.Scheduler == "Slurm" })
	hasGRES := in.TypesWhere(func(t *model.NodeType) bool { return slices.ContainsFunc(t.Resources.Named, isGRES) })
	if filed == nil || !fromSlurm && hasGRES == nil {
		return
	}
	s.filed, s.typeOf = filed.Types, map[string]*model.NodeType{}
	for i := range s.filed {
		for _, m := range s.filed[i].Members {
			s.typeOf[m.Name] = &s.filed[i]
		}
	}
	if fromSlurm {
		s.trustOwnNodes()
		s.cutToOwnNodes()
		s.cutToPartitions()
	}
	s.settleGRES()
}

// jobs visits the jobs and the past ones. The position is for edit.
func (s *settler) jobs(yield func(position int, j *model.Job) bool) {
	for i := range len(s.Jobs) + len(s.Past) {
		if !yield(i, s.job(i)) {
			return
		}
	}
}

func (s *settler) job(position int) *model.Job {
	if position < len(s.Jobs) {
		return &s.Jobs[position]
	}
	return &s.Past[position-len(s.Jobs)]
}

// edit returns a job whose own fields may be changed.
func (s *settler) edit(position int) *model.Job {
	if !s.copied {
		s.Jobs, s.Past, s.copied = slices.Clone(s.Jobs), slices.Clone(s.Past), true
	}
	return s.job(position)
}

// ownNodes returns where a job really ran, or nil unless the cluster has all those nodes.
func (s *settler) ownNodes(j *model.Job) []string {
	if !j.ReallyRan() {
		return nil
	}
	nodes := j.Recorded().Nodes
	if slices.ContainsFunc(nodes, func(name string) bool { return s.typeOf[name] == nil }) {
		return nil
	}
	return nodes
}

// trustOwnNodes drops a GPU model or a constraint that a job's real nodes do not meet. Features
// change over time, listings leave them out, and plugins rewrite what was submitted.
func (s *settler) trustOwnNodes() {
	overruled := 0
	for i, j := range s.jobs {
		if len(j.Request.Models)+len(j.Request.Where) == 0 {
			continue
		}
		r := *j.Request
		for _, name := range s.ownNodes(j) {
			t := s.typeOf[name]
			if !r.AcceptsLabels(t.Labels) {
				r.Where = nil
			}
			if t.Resources.GPU > 0 && !r.AcceptsModel(t.GPUModel) && allHaveGPUs(&r) {
				r.Models = nil
			}
		}
		if len(r.Models) != len(j.Request.Models) || len(r.Where) != len(j.Request.Where) {
			s.edit(i).Request = s.shared.Intern(r)
			overruled++
		}
	}
	if overruled > 0 {
		s.Notef("Jobs that ran on nodes to which the cluster file does not give the GPU model or the features "+
			"that they asked for (%d) are taken not to need those.", overruled)
	}
}

// allHaveGPUs is false for a gang of which some bundles ignore its models.
func allHaveGPUs(r *model.Request) bool {
	return !slices.ContainsFunc(r.Bundles, func(b model.Bundle) bool { return b.GPU == 0 && len(b.Named) == 0 })
}

// serves reports whether a type's nodes may take a request from a queue, if they have the room.
func serves(t *model.NodeType, r *model.Request, queue string) bool {
	return (len(t.Queues) == 0 || slices.Contains(t.Queues, queue)) && r.AcceptsLabels(t.Labels) &&
		r.AcceptsModel(t.GPUModel)
}

// splitMachine gives each processor of an SWF log's machine a node of its own. The settings
// come first, so nodes.machine.cpu is still the size of the machine, and its price that of the whole.
//
// Only Slurm's backfill, which reserves whole nodes, can tell the difference. Any other
// policy gives the same waits either way, and is up to a hundred times as fast on one node.
func (in *Inputs) splitMachine() {
	if len(in.Documents) == 0 || in.Documents[0].Format != "swf" || in.Documents[0].Cluster == nil {
		return
	}
	policy := ""
	for _, e := range in.Values.Entries {
		if e.Key == "policy" {
			policy = e.Value
		}
	}
	t := &in.Nodes.Types[0]
	if !strings.EqualFold(policy, "slurm") || !in.isPoolOfProcessors(t) {
		return
	}
	processors := int(t.Resources.CPU / model.One)
	t.Count, t.Resources.CPU = t.Count*processors, model.One
	if t.Price != nil {
		t.Price = &model.Price{PerHour: t.Price.PerHour / model.Dollars(processors)}
	}
	in.Notef("Backfill reserves whole nodes, so each of the machine's %d processors is a node.", t.Count)
}

// isPoolOfProcessors reports false if the settings describe real nodes, or say what befalls a node.
func (in *Inputs) isPoolOfProcessors(t *model.NodeType) bool {
	r := t.Resources
	sized := slices.ContainsFunc(in.nodeSettings(), func(e config.Entry) bool { return e.Field == "cpu" })
	fails := slices.ContainsFunc(in.Values.Entries, func(e config.Entry) bool { return e.Matches("faults.") })
	onlyCPUs := r.GPU == 0 && r.Memory == model.Unlimited && len(r.Named) == 0
	canSplit := r.CPU > model.One && r.CPU%model.One == 0 && r.CPU.Float()*float64(t.Count) <= input.MaxNodes
	return onlyCPUs && canSplit && !fails && t.Max == 0 && (t.Count == 1 || !sized)
}
