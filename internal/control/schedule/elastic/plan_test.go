package elastic

import (
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

// The paper's example: with 1 GPU free for a second and then 4, two GPUs complete
// only 2.5 of 3 iterations by the deadline, so the share is 1 and then 4.
func TestMinimumSatisfactoryShareOfThePaper(t *testing.T) {
	sizes := []size{{gpus: model.One, rate: 1}, {gpus: 2 * model.One, rate: 1.5}, {gpus: 4 * model.One, rate: 2}}
	free := unpromised{{0, model.One}, {model.Second, 4 * model.One}}
	p := free.share(sizes, float64(3*model.Second), 2*model.Second, 0)
	for at, want := range map[model.Time]*size{0: &sizes[0], model.Second: &sizes[2], 2 * model.Second: nil} {
		if got, _ := p.at(at); got != want {
			t.Errorf("at %v the share is %v, want %v", at, got, want)
		}
	}
	left := free.claim(p)
	if len(left) != 3 || left[0].value != 0 || left[1].value != 0 || left[2].value != 4*model.One {
		t.Errorf("what is left is %v, want nothing until 2s and then 4 GPUs", left)
	}
	if late := free.share(sizes, float64(10*model.Second), 2*model.Second, 0); late != nil {
		t.Errorf("a job that cannot finish was given %v", late)
	}
}
