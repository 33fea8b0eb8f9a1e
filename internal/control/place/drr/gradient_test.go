package drr

import (
	"bytes"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/random"
)

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	rng := random.Seed(1).Stream("gradient check")
	w := newWorker(newNetwork(rng, scorerSizes...), newNetwork(rng, contextFeatures, hidden, numScales))
	d := &decision{choices: make([]features, 4), chosen: 2, target: [numScales]float64{0.3, -0.2}}
	for i := range d.choices {
		for f := range d.choices[i] {
			d.choices[i][f] = 2*rng.Float64() - 1
		}
	}
	p := softmax(w.score(d, nil))
	check := func(name string, params, grad []float64, loss func() float64) {
		clear(grad)
		loss()
		analytic, nonzero := append([]float64(nil), grad...), 0
		for i := range params {
			const h = 1e-5
			was := params[i]
			params[i] = was + h
			above := loss()
			params[i] = was - h
			numeric := (above - loss()) / (2 * h)
			params[i] = was
			if math.Abs(numeric-analytic[i]) > 1e-7+1e-5*math.Abs(numeric) {
				t.Fatalf("%s: parameter %d has gradient %g, but %g by differences", name, i, analytic[i], numeric)
			}
			if math.Abs(numeric) > 1e-7 {
				nonzero++
			}
		}
		if nonzero < len(params)/2 {
			t.Errorf("%s: only %d of %d gradients are other than zero", name, nonzero, len(params))
		}
	}
	for name, c := range map[string]struct{ ratio, advantage float64 }{
		"within the clip": {1.1, 0.8}, "clipped": {1.5, 0.8}, "past the clip, but harmful": {1.5, -0.8},
	} {
		d.logProb, d.advantage = math.Log(p[d.chosen]/c.ratio), [numScales]float64{c.advantage, c.advantage}
		check(name, w.scorer.Params, w.scorerGrad, func() float64 { return w.scorerLoss(d, objective{1, 0.02, 0.5}) })
	}
	check("critic", w.critic.Params, w.criticGrad, func() float64 { return w.criticLoss(d) })
}

// Weights that users have stored must go on opening, and mean the same.
func TestWeightsOfVersion1Open(t *testing.T) {
	data, err := os.ReadFile("testdata/weights_v1.json")
	if err != nil {
		t.Fatal(err)
	}
	w, err := ParseWeights("v1", data)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := w.Write(&again); err != nil || !bytes.Equal(again.Bytes(), data) {
		t.Errorf("writing the weights back changed them (%v)", err)
	}
	for what, text := range map[string]string{
		"newer version": strings.Replace(string(data), `"version":1`, `"version":2`, 1),
		"not a file":    string(data[:len(data)/2]),
		"damaged":       strings.Replace(string(data), `"params":[`, `"params":[0,`, 1),
	} {
		if _, err := ParseWeights("w.json", []byte(text)); !input.IsBad(err) || !strings.Contains(err.Error(), what) {
			t.Errorf("want an error that says %q, got %v", what, err)
		}
	}
}
