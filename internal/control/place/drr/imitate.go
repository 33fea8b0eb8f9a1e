package drr

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// pupil learns to choose as the teacher does, by one step down the cross-entropy for each decision.
type pupil struct {
	weights vector
	// lessons counts the decisions that had a choice, up to wanted.
	lessons, wanted int
	// agreed counts those of the last fifth in which it would have chosen right, before it learned from them.
	agreed, examined int
	squares          vector // sums the squares of the gradients, as AdaGrad does
	variance         vector // sums the variance of each feature among a decision's choices
}

// lesson is a cluster.Chooser that chooses as the teacher does, and shows a pupil the choices.
type lesson struct {
	cluster.Scan
	describer *describer
	pupil     *pupil
	choices   []vector
}

func (p *pupil) placement() *control.Placement {
	return placementOf(func(b *control.Builder) cluster.Chooser {
		teacher := cluster.Scan{Cluster: b.Cluster, Rule: place.TightestRule{}}
		return &lesson{Scan: teacher, describer: newDescriber(b), pupil: p}
	})
}

// Choose implements cluster.Chooser.
func (l *lesson) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	node, device := l.Scan.Choose(need)
	if node == nil || l.pupil.lessons == l.pupil.wanted {
		return node, device
	}
	l.describer.begin(need)
	l.choices = l.choices[:0]
	right := -1
	for n := range l.Cluster.Fitting(need) {
		for d, features := range l.describer.choicesOn(n) {
			if n == node && d == device {
				right = len(l.choices)
			}
			l.choices = append(l.choices, *features)
		}
	}
	if right >= 0 && len(l.choices) > 1 {
		l.pupil.learn(l.choices, right)
	}
	return node, device
}

func (p *pupil) learn(choices []vector, right int) {
	const rate = 0.5
	scores := make([]float64, len(choices))
	for i := range choices {
		scores[i] = p.weights.dot(&choices[i])
	}
	p.lessons++
	if p.lessons > p.wanted*4/5 {
		p.examined++
		if scores[right] == slices.Max(scores) {
			p.agreed++
		}
	}
	chances, count := softmax(scores), float64(len(choices))
	for f := range p.weights {
		var slope, sum, squares float64
		for i := range choices {
			gap := choices[right][f] - choices[i][f]
			slope += chances[i] * gap
			sum += gap
			squares += gap * gap
		}
		p.variance[f] += max(0, squares/count-sum*sum/(count*count))
		p.squares[f] += slope * slope
		p.weights[f] += rate * slope / math.Sqrt(p.squares[f]+1)
	}
}

// spread returns how far each feature typically differs among a decision's choices.
func (p *pupil) spread() (spread vector) {
	const least = 0.02 // lest a feature that hardly varied get a vast weight
	for f := range spread {
		spread[f] = max(least, math.Sqrt(p.variance[f]/float64(p.lessons)))
	}
	return spread
}

// softmax turns scores into probabilities, in place.
func softmax(p []float64) []float64 {
	top, sum := slices.Max(p), 0.0
	for i := range p {
		p[i] = math.Exp(p[i] - top)
		sum += p[i]
	}
	for i := range p {
		p[i] /= sum
	}
	return p
}
