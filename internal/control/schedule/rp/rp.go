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
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Settings is the rp.* keys.
type Settings struct {
	Tiers   string     `key:"tiers" doc:"GPU models from best to weakest, as in a100,v100,t4; the default is a built-in order"`
	Timeout model.Time `key:"timeout" default:"0" max:"365d" doc:"how long a job waits for each tier before the next opens to it; 0 opens all at once"`
}

// knownModels is the default order, best first. A model matches the first entry
// that its name contains. The empty entry is where unknown models go.
var knownModels = []string{
	"b200", "h200", "h100", "h800", "a100", "a800", "l40", "v100m32", "v100", "",
	"a10", "l4", "p100", "t4", "k80", "misc",
}

// Reserving is a schedule.Delay.
type Reserving struct {
	// Tiers lists the GPU models, best first, and then "" for nodes without GPUs.
	Tiers []string

	c       *cluster.Cluster
	timeout model.Time
	byNeed  [][]*cluster.Need // a need limited to each tier that could hold it, best first

	demanding bool // of the job being placed
	open      int
}

// NewReserving ranks the cluster's GPU models.
func NewReserving(s Settings, c *cluster.Cluster) (*Reserving, error) {
	r := &Reserving{c: c, timeout: s.Timeout}
	groups := slices.DeleteFunc(slices.Clone(c.Groups), func(g *cluster.Group) bool { return g.GPUs == 0 })
	slices.SortStableFunc(groups, func(a, b *cluster.Group) int {
		return cmp.Or(knownRank(a.GPUModel)-knownRank(b.GPUModel), int(b.GPUs-a.GPUs), cmp.Compare(b.GPUModel, a.GPUModel))
	})
	var models []string
	for _, g := range groups {
		if !slices.Contains(models, tierOf(g)) {
			models = append(models, tierOf(g))
		}
	}
	for name := range strings.FieldsFuncSeq(strings.ToLower(s.Tiers), func(r rune) bool { return strings.ContainsRune(",;| ", r) }) {
		if !slices.Contains(models, name) {
			return nil, input.Unknown("GPU model", name, models).In("rp.tiers")
		}
		r.Tiers = append(r.Tiers, name)
	}
	for _, name := range models {
		if !slices.Contains(r.Tiers, name) {
			r.Tiers = append(r.Tiers, name)
		}
	}
	r.Tiers = append(r.Tiers, "")
	return r, nil
}

func tierOf(g *cluster.Group) string {
	if g.GPUs == 0 {
		return ""
	}
	return cmp.Or(strings.ToLower(g.GPUModel), "unnamed")
}

func knownRank(name string) int {
	name = strings.ToLower(name)
	if i := slices.IndexFunc(knownModels, func(known string) bool { return known != "" && strings.Contains(name, known) }); i >= 0 {
		return i
	}
	return slices.Index(knownModels, "")
}

// Open implements schedule.Delay.
func (r *Reserving) Open(j *engine.Job, now model.Time) model.Time {
	s := j.Shape()
	namesBest := s.Sum.GPU > 0 && len(s.Request.Models) > 0 && s.Request.AcceptsModel(r.Tiers[0])
	r.demanding = namesBest || s.Parts[0].Need.Whole > 0 && s.Sum.GPU >= 2*model.One
	r.open = len(r.Tiers)
	if r.timeout == 0 {
		return model.Never
	}
	timeouts := (now - j.Eligible()) / r.timeout
	r.open = int(min(timeouts+1, model.Time(r.open)))
	if r.open == len(r.Tiers) {
		return model.Never
	}
	return j.Eligible() + (timeouts+1)*r.timeout
}

// Restrict keeps a placer, and the one that it has for gangs, to the open tiers.
func (r *Reserving) Restrict(placer *cluster.Placer) {
	for ; placer != nil; placer = placer.Gangs {
		placer.Chooser = tiered{placer.Chooser, r}
		placer.OneByOne = true
	}
}

// tiered goes through the open tiers, and leaves the choice within one to another Chooser.
type tiered struct {
	cluster.Chooser
	*Reserving
}

func (r tiered) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	tiers := dense.At(&r.byNeed, need.ID)
	if *tiers == nil {
		for _, tier := range r.Tiers {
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
