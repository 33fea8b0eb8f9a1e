package assemble

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// settler completes the requests that have a meaning only on a given cluster.
type settler struct {
	*Inputs
	// filed is the node types before any setting, so that a what-if does not change what the record
	// is taken to show. It is a copy, and typeOf has its types by the names of their nodes.
	filed  []model.NodeType
	typeOf map[string]*model.NodeType
	shared model.Requests
	copied bool // Jobs and Past are no longer those that other runs share
}

// settle takes the cluster as its file has it, which may be nil.
func (in *Inputs) settle(filed *model.Cluster) {
	s := &settler{Inputs: in}
	fromSlurm := slices.ContainsFunc(in.Origins(), func(o model.Origin) bool { return o.Scheduler == "Slurm" })
	withGRES := in.TypesWhere(func(t *model.NodeType) bool { return slices.ContainsFunc(t.Resources.Named, isGRES) })
	if filed == nil || !fromSlurm && len(withGRES) == 0 {
		return
	}
	s.filed, s.typeOf = slices.Clone(filed.Types), map[string]*model.NodeType{}
	for i := range s.filed {
		for _, m := range s.filed[i].Members {
			s.typeOf[m.Name] = &s.filed[i]
		}
	}
	if fromSlurm {
		s.restorePartitions()
		s.trustOwnNodes()
		s.trustOwnMemory()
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

// restorePartitions gives a partition that the cluster file lacks, as after a renaming,
// the types of the nodes on which its jobs ran. Jobs that name none get theirs too, since an
// export that leaves out the partition does not mean the default one.
func (s *settler) restorePartitions() {
	declared := map[string]bool{}
	for _, t := range slices.Concat(s.filed, s.Nodes.Types) {
		for _, queue := range t.Queues {
			declared[queue] = true
		}
	}
	if len(declared) == 0 {
		return
	}
	for _, j := range s.jobs {
		if j.Owner.Queue != "" && declared[j.Owner.Queue] {
			continue
		}
		for _, name := range s.ownNodes(j) {
			s.restoreQueue(s.typeOf[name], j.Owner.Queue)
		}
	}
}

// restoreQueue opens one of the filed types to a queue, and the type of that name that the run has.
func (s *settler) restoreQueue(filed *model.NodeType, queue string) {
	if takesQueue(filed, queue) {
		return
	}
	filed.Queues = append(slices.Clip(filed.Queues), queue)
	for i := range s.Nodes.Types {
		if t := &s.Nodes.Types[i]; t.Name == filed.Name && !takesQueue(t, queue) {
			t.Queues = append(slices.Clip(t.Queues), queue)
		}
	}
	if queue == "" {
		s.Notef("Where the export names no partition, jobs may use the types of node that such jobs ran on.")
	} else {
		s.Notef("The cluster file has no partition %q, so its jobs may use the types of node that they ran on.", queue)
	}
}

func takesQueue(t *model.NodeType, queue string) bool {
	return len(t.Queues) == 0 || slices.Contains(t.Queues, queue)
}

// trustOwnMemory lowers a job's memory to all that its real nodes have. Where Slurm
// does not count memory, it records whatever was asked.
func (s *settler) trustOwnMemory() {
	least, lowered := model.Bytes(model.Unlimited), 0
	for _, t := range s.filed {
		least = min(least, t.Resources.Memory)
	}
	for i, j := range s.jobs {
		if j.Request.Bundles[0].Memory <= least {
			continue
		}
		nodes := s.ownNodes(j)
		var all model.Bytes
		for _, name := range nodes {
			all = min(all+s.typeOf[name].Resources.Memory, model.Unlimited)
		}
		if len(nodes) != j.Request.Size() || j.Request.Sum().Memory <= all {
			continue
		}
		s.edit(i).Request = s.withBundles(j.Request, func(b model.Resources) model.Resources {
			b.Memory = min(b.Memory, all/model.Bytes(len(nodes)))
			return b
		})
		lowered++
	}
	if lowered > 0 {
		s.Notef("Jobs that had more memory than the cluster file gives their nodes (%d) take all that it gives.",
			lowered)
	}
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

// Serves reports whether a type's nodes may take a request from a queue, if they have the room.
func Serves(t *model.NodeType, r *model.Request, queue string) bool {
	return takesQueue(t, queue) && r.AcceptsLabels(t.Labels) && r.AcceptsModel(t.GPUModel)
}
