package assemble

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

func isGRES(n model.Named) bool { return n.CountsShares() || n.CountsModel() }

func modelCount(gpuModel string) string { return model.ModelPrefix + strings.ToLower(gpuModel) }

// settleGRES has jobs use up the GPUs of their own model where a node has several, and
// turns shards into the share of a GPU that they are.
func (s *settler) settleGRES() {
	type asked struct {
		request *model.Request
		queue   string
		own     *model.NodeType
	}
	counted, settled := s.countModels(), map[asked]*model.Request{}
	settle := func(a asked) *model.Request {
		if settled[a] == nil {
			settled[a] = s.withModelCounts(s.withShares(a.request, a.queue, a.own), counted)
		}
		return settled[a]
	}
	for i, j := range s.jobs {
		a := asked{request: j.Request, queue: j.Owner.Queue}
		if !hasNamed(j.Request, isGRES) && len(counted) == 0 {
			continue
		}
		if nodes := s.ownNodes(j); len(nodes) > 0 {
			a.own = s.typeOf[nodes[0]]
		}
		if r := settle(a); r != j.Request {
			s.edit(i).Request = r
		}
	}
	s.Typical = slices.Clone(s.Typical)
	for i, tally := range s.Typical {
		s.Typical[i].Request = settle(asked{request: tally.Request, queue: tally.Queue})
	}
	if s.Trials != nil {
		s.Trials.Request = settle(asked{request: s.Trials.Request, queue: s.Trials.Owner.Queue})
	}
}

func hasNamed(r *model.Request, test func(model.Named) bool) bool {
	return slices.ContainsFunc(r.Bundles, func(b model.Bundle) bool { return slices.ContainsFunc(b.Named, test) })
}

// countModels returns the named resources that count the GPUs of one model. It gives
// them to every type that has the model, since a job that asks for one may go to any.
func (s *settler) countModels() map[string]bool {
	counted := map[string]bool{}
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		if !slices.ContainsFunc(t.Resources.Named, model.Named.CountsModel) {
			continue
		}
		var sum model.Amount
		for gpuModel := range strings.SplitSeq(t.GPUModel, "|") {
			sum += t.Resources.NamedAmount(modelCount(gpuModel))
		}
		if sum != t.Resources.GPU {
			t.Resources = t.Resources.OfAnyModel()
			s.Notef("The GPUs of each model on %s do not add up to its GPUs, so a job may get any of them; "+
				"set nodes.%[1]s.resources=%sMODEL=N,... to match.", t.Name, model.ModelPrefix)
		}
		for _, n := range t.Resources.Named {
			if n.CountsModel() {
				counted[n.Name] = true
				s.Notef("Some nodes have GPUs of several models. A job that names none, or several, " +
					"is taken to get those that other jobs do not need.")
			}
		}
	}
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		if slices.ContainsFunc(t.Resources.Named, model.Named.CountsModel) {
			continue
		}
		for gpuModel := range strings.SplitSeq(t.GPUModel, "|") {
			if name := modelCount(gpuModel); counted[name] {
				t.Resources = t.Resources.WithNamed(name, t.Resources.GPU)
			}
		}
	}
	return counted
}

// withModelCounts has a request ask for the counts that the nodes keep, and for no others.
func (s *settler) withModelCounts(r *model.Request, counted map[string]bool) *model.Request {
	stated := hasNamed(r, model.Named.CountsModel)
	if !stated && (len(r.Models) != 1 || !counted[modelCount(r.Models[0])]) {
		return r
	}
	return s.withBundles(r, func(b model.Resources) model.Resources {
		if !stated {
			return b.WithNamed(modelCount(r.Models[0]), b.GPU)
		}
		uncounted := func(n model.Named) bool { return n.CountsModel() && !counted[n.Name] }
		b.Named = slices.DeleteFunc(slices.Clone(b.Named), uncounted)
		return b
	})
}

// withShares adds to a request for shards the share of a GPU that they are, which keeps
// whole-GPU jobs off that GPU. own is the type that the job ran on, or nil.
func (s *settler) withShares(r *model.Request, queue string, own *model.NodeType) *model.Request {
	if !hasNamed(r, model.Named.CountsShares) {
		return r
	}
	return s.withBundles(r, func(b model.Resources) model.Resources {
		i := slices.IndexFunc(b.Named, model.Named.CountsShares)
		if i < 0 || b.GPU > 0 {
			return b
		}
		want := b.Named[i]
		perGPU := s.sharesPerGPU(want.Name, r, queue, own)
		if perGPU == 0 {
			s.Notef("Jobs ask for %s, but none of their nodes has any in the cluster file, so they take no GPU.",
				want.Name)
			return b.WithNamed(want.Name, 0)
		}
		s.Notef("A job that asks for %s takes the share of a GPU that those are.", want.Name)
		gpus := min(want.Amount.Float()/perGPU, input.MaxGPUsPerNode+1)
		b.GPU = max(1, model.Amount(gpus*float64(model.One))) // rounded down, so that a GPU holds all its shards
		if b.GPU > model.One {
			b.GPU = model.Units(math.Ceil(gpus))
		}
		return b
	})
}

// sharesPerGPU returns how many of a kind of share make one GPU on a job's own type, or else
// the most on any that it may use. It is 0 if none of them has that kind.
func (s *settler) sharesPerGPU(kind string, r *model.Request, queue string, own *model.NodeType) float64 {
	var onOwn, most float64
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		if t.Resources.GPU == 0 || !Serves(t, r, queue) {
			continue
		}
		each := t.Resources.NamedAmount(kind).Float() / t.Resources.GPU.Float()
		if each > 0 && most > 0 && each != most {
			s.Notef("Node types differ in their %s to a GPU. A job takes the same share of a GPU on all: "+
				"that which it had, or else the smallest.", kind)
		}
		most = max(most, each)
		if own != nil && own.Name == t.Name {
			onOwn = each
		}
	}
	return cmp.Or(onOwn, most)
}

func (s *settler) withBundles(r *model.Request, change func(model.Resources) model.Resources) *model.Request {
	changed := *r
	changed.Bundles = slices.Clone(r.Bundles)
	for i, b := range r.Bundles {
		changed.Bundles[i].Resources = change(b.Resources)
	}
	return s.shared.Intern(changed)
}
