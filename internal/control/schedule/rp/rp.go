// Package rp is the reserving half of reserving-and-packing (Weng et al., NSDI
// 2022). Demanding jobs go through the GPU tiers from the best down, and others
// from the weakest up; each timeout that a job has waited opens one more.
package rp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy is reserving, with gpu-packing for the other half.
var Policy = &control.Policy{
	Name: "rp", Alias: "r&p", Settings: []config.Section{&Settings{}}, Placement: place.GPUPacking, Build: build,
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	r, err := newReserving(config.Get[Settings](b.Settings), b.Cluster)
	if err != nil {
		return nil, err
	}
	if models := r.tiers[:len(r.tiers)-1]; len(models) > 1 {
		b.Notef("R&P ranks the GPU models, best first, as %s (rp.tiers).", strings.Join(models, ", "))
	}
	for placer := b.Placer; placer != nil; placer = placer.Gangs {
		placer.Chooser = tiered{placer.Chooser, r}
		placer.OneByOne = true
	}
	policy := schedule.NewOrdered(schedule.ByArrival, schedule.Skipping, b.Placer)
	policy.Delay = r
	return policy, nil
}

// Settings is the rp.* keys.
type Settings struct {
	Tiers   string
	Timeout model.Time
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("rp.")
	k.Add("tiers", &s.Tiers, "GPU models from best to weakest, as in a100,v100,t4; the default is a built-in order")
	k.Add("timeout", &s.Timeout, "how long a job waits for each tier before the next opens to it; 0 opens all at once").
		Default("0").Max("365d")
}

// knownModels is the default order, best first. A model matches the first entry
// that its name contains. The empty entry is where unknown models go.
var knownModels = []string{
	"b200", "h200", "h100", "h800", "a100", "a800", "l40", "v100m32", "v100", "",
	"a10", "l4", "p100", "t4", "k80", "misc",
}

// reserving is a schedule.Delay.
type reserving struct {
	// tiers lists the GPU models, best first, and then "" for nodes without GPUs.
	tiers []string

	c       *cluster.Cluster
	timeout model.Time
	byNeed  [][]*cluster.Need // a need limited to each tier that could hold it, best first

	demanding bool // of the job being placed
	open      int
}

// newReserving ranks the cluster's GPU models.
func newReserving(s *Settings, c *cluster.Cluster) (*reserving, error) {
	r := &reserving{c: c, timeout: s.Timeout}
	groups := slices.DeleteFunc(slices.Clone(c.Groups), func(g *cluster.Group) bool { return g.GPUs == 0 })
	slices.SortStableFunc(groups, func(a, b *cluster.Group) int {
		byRank := knownRank(a.GPUModel) - knownRank(b.GPUModel)
		return cmp.Or(byRank, int(b.GPUs-a.GPUs), cmp.Compare(b.GPUModel, a.GPUModel))
	})
	var models []string
	for _, g := range groups {
		if !slices.Contains(models, tierOf(g)) {
			models = append(models, tierOf(g))
		}
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(",;| ", r) }
	named := strings.FieldsFunc(strings.ToLower(s.Tiers), isSeparator)
	for _, name := range slices.Concat(named, models) {
		if !slices.Contains(models, name) {
			return nil, input.Unknown("GPU model", name, models).In("rp.tiers")
		}
		if !slices.Contains(r.tiers, name) {
			r.tiers = append(r.tiers, name)
		}
	}
	r.tiers = append(r.tiers, "")
	return r, nil
}

func tierOf(g *cluster.Group) string {
	if g.GPUs == 0 {
		return ""
	}
	return cmp.Or(strings.ToLower(g.GPUModel), "unnamed")
}

func knownRank(name string) int {
	for i, known := range knownModels {
		if known != "" && strings.Contains(strings.ToLower(name), known) {
			return i
		}
	}
	return slices.Index(knownModels, "")
}

// Open implements schedule.Delay.
func (r *reserving) Open(j *engine.Job, now model.Time) model.Time {
	s := j.Shape()
	namesBest := s.Sum.GPU > 0 && len(s.Request.Models) > 0 && s.Request.AcceptsModel(r.tiers[0])
	r.demanding = namesBest || s.Parts[0].Need.Whole > 0 && s.Sum.GPU >= 2*model.One
	r.open = len(r.tiers)
	if r.timeout == 0 {
		return model.Never
	}
	timeouts := (now - j.Eligible()) / r.timeout
	r.open = int(min(timeouts+1, model.Time(r.open)))
	if r.open == len(r.tiers) {
		return model.Never
	}
	return j.Eligible() + (timeouts+1)*r.timeout
}

// tiered goes through the open tiers, and leaves the choice within one to another Chooser.
type tiered struct {
	cluster.Chooser
	*reserving
}

func (r tiered) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	tiers := dense.At(&r.byNeed, need.ID)
	if *tiers == nil {
		for _, tier := range r.tiers {
			in := func(g *cluster.Group) bool { return tierOf(g) == tier && g.Blank().Fits(need) }
			if slices.ContainsFunc(r.c.Groups, in) {
				*tiers = append(*tiers, r.c.Within(need, in))
			}
		}
	}
	for i := range min(r.open, len(*tiers)) {
		if !r.demanding {
			i = len(*tiers) - 1 - i
		}
		if n, device := r.Chooser.Choose((*tiers)[i]); n != nil {
			return n, device
		}
	}
	return nil, cluster.Fresh
}
