// Package karpenter reads NodePools, their node classes and lists of instance types, and
// works out the types of node that the pools can launch.
package karpenter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/kubernetes"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// Labels that Karpenter puts on its nodes.
const (
	PoolLabel   = "karpenter.sh/nodepool"
	MarketLabel = "karpenter.sh/capacity-type"
	TypeLabel   = "node.kubernetes.io/instance-type"
)

// The values of MarketLabel.
const (
	Spot     = "spot"
	OnDemand = "on-demand"
)

// Limits on input.
const (
	MaxPools         = 1000
	MaxInstanceTypes = 10_000
	// MaxNodeTypes counts each instance type once for every pool, market and set of labels.
	MaxNodeTypes = 50_000
)

// Site is what the manifests tell Karpenter.
type Site struct {
	// Pools is in the order in which they are tried: by falling weight, and then by falling name.
	Pools []*NodePool
	// Daemons has the pod of each DaemonSet.
	Daemons []model.Bundle
	Notes   []string
}

type scalar = manifest.Scalar

// Read finds the NodePools among some manifests.
func Read(all model.Manifests) (*Site, error) {
	s := &Site{}
	for _, m := range all.OfKind("NodePool") {
		if len(s.Pools) == MaxPools {
			return nil, input.Errorf("there are more NodePools than the limit of %d", MaxPools).At(m.File, m.Line)
		}
		pool, err := s.readPool(&m, all)
		if err != nil {
			return nil, err
		}
		s.Pools = append(s.Pools, pool)
	}
	slices.SortFunc(s.Pools, func(a, b *NodePool) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(b.Name, a.Name))
	})
	for _, m := range all.OfKind("Provisioner") {
		s.notef("Provisioner %s is not modelled: Karpenter retired that kind in v0.33. Write it as a NodePool.", m.Name)
	}
	if len(s.Pools) == 0 {
		return s, nil
	}
	for _, m := range all.OfKind("NodeOverlay") {
		s.notef("NodeOverlay %s is not modelled; put its prices and sizes in karpenter.instance_types.", m.Name)
	}
	for _, m := range all.OfKind("DaemonSet") {
		pod, err := kubernetes.PodOf(&m)
		if err != nil {
			return nil, err
		}
		s.Daemons = append(s.Daemons, pod)
	}
	return s, nil
}

func (s *Site) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// fields reads those of one object, and keeps the first fault.
type fields struct {
	of  *model.Manifest
	err error
}

func (f *fields) fail(field string, err error) {
	if err != nil && f.err == nil {
		where := strings.TrimSuffix(f.of.Kind+" "+f.of.Name+", "+field, ", ")
		f.err = input.From(err).At(f.of.File, f.of.Line).In(where)
	}
}

func (f *fields) decode(into any) {
	if err := input.DecodeJSON(f.of.JSON, into); err != nil {
		f.fail(input.From(err).Column, err)
	}
}

// value reads a field that may be absent.
func value[T any](f *fields, field string, written scalar, read func(string) (T, error), fallback T) T {
	if written == "" {
		return fallback
	}
	v, err := read(string(written))
	f.fail(field, err)
	return v
}

func texts(values []scalar) (all []string) {
	for _, v := range values {
		all = append(all, string(v))
	}
	return all
}
