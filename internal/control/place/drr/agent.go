// Package drr is a learned placement, after the outline of DRR (Wu, Chen and
// Wang, SoCC 2025): an agent that imitates best fit and then improves by trial.
// That outline gives no features, reward or method, so all of those are this
// package's own.
package drr

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// agent is a cluster.Chooser that scores every node and GPU with room by a weighted sum of
// its features. The highest score wins, and then the lowest node.
type agent struct {
	*describer
	weights vector
}

// pick is a node and GPU, with its score.
type pick struct {
	node   *cluster.Node
	device cluster.Device
	score  float64
}

func (p pick) beats(best pick) bool {
	return best.node == nil || p.score > best.score || p.score == best.score && p.node.ID < best.node.ID
}

func newAgent(b *control.Builder, weights vector) *agent { return &agent{newDescriber(b), weights} }

// Choose implements cluster.Chooser.
func (a *agent) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	a.begin(need)
	best := pick{device: cluster.Fresh}
	for n := range a.c.Fitting(need) {
		if p := a.bestOn(n); p.beats(best) {
			best = p
		}
	}
	return best.node, best.device
}

// DeviceOn implements cluster.Chooser.
func (a *agent) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	a.begin(need)
	return a.bestOn(n).device
}

func (a *agent) bestOn(n *cluster.Node) pick {
	best := pick{device: cluster.Fresh}
	for device, features := range a.choicesOn(n) {
		if p := (pick{n, device, a.weights.dot(features)}); p.beats(best) {
			best = p
		}
	}
	return best
}
