package drr

import "math"

// objective weighs the terms of the scorer's loss.
type objective struct {
	policy    float64 // PPO's clipped surrogate
	entropy   float64 // a bonus, which keeps it exploring
	imitation float64 // cross-entropy with the teacher
}

const clip = 0.2

// worker holds what one goroutine needs to take gradients.
type worker struct {
	scorer, critic         *network
	tapes                  [maxChoices]*tape
	criticTape             *tape
	scorerGrad, criticGrad []float64
}

func newWorker(scorer, critic *network) *worker {
	w := &worker{scorer: scorer, critic: critic, criticTape: critic.newTape(),
		scorerGrad: make([]float64, len(scorer.Params)), criticGrad: make([]float64, len(critic.Params))}
	for i := range w.tapes {
		w.tapes[i] = scorer.newTape()
	}
	return w
}

func (w *worker) score(d *decision, scores []float64) []float64 {
	for i := range d.choices {
		scores = append(scores, w.scorer.forward(w.tapes[i], d.choices[i][:])[0])
	}
	return scores
}

// scorerLoss returns the loss on one decision and adds its gradient to scorerGrad.
func (w *worker) scorerLoss(d *decision, o objective) float64 {
	p := softmax(w.score(d, make([]float64, 0, maxChoices)))
	entropy := 0.0
	for i := range p {
		entropy -= p[i] * math.Log(p[i])
	}
	advantage := (d.advantage[nodeScale] + d.advantage[clusterScale]) / 2
	ratio := math.Exp(math.Log(p[d.chosen]) - d.logProb)
	gain, slope := ratio*advantage, ratio*advantage
	if clipped := min(max(ratio, 1-clip), 1+clip) * advantage; clipped < gain {
		gain, slope = clipped, 0
	}
	for i := range p {
		byScore := -o.policy*slope*(indicator(i == d.chosen)-p[i]) +
			o.entropy*p[i]*(math.Log(p[i])+entropy) +
			o.imitation*(p[i]-indicator(i == 0))
		const negligible = 1e-9 // most choices are soon all but ruled out
		if math.Abs(byScore) > negligible {
			w.scorer.backward(w.tapes[i], []float64{byScore}, w.scorerGrad)
		}
	}
	return -o.policy*gain - o.entropy*entropy - o.imitation*math.Log(p[0])
}

// criticLoss returns the squared error on one decision and adds its gradient to
// criticGrad.
func (w *worker) criticLoss(d *decision) (loss float64) {
	var errs [numScales]float64
	for s, predicted := range w.critic.forward(w.criticTape, d.choices[0][:contextFeatures]) {
		errs[s] = predicted - d.target[s]
		loss += errs[s] * errs[s] / 2
	}
	w.critic.backward(w.criticTape, errs[:], w.criticGrad)
	return loss
}
