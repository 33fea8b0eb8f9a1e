package elastic

import (
	"fmt"
	"math"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// overheads charges running jobs as the ElasticFlow artifact's simulator does.
type overheads struct {
	decisions int
	seen      map[string]bool // the sets of GPUs on which communication is set up
}

// charge pauses every running job for one decision.
func (o *overheads) charge(p engine.Pass) {
	const restartEvery, largeCluster = 60, 256 * model.One
	each, restart := 2*model.Second, 27*model.Second
	if p.Cluster().GPU >= largeCluster {
		each, restart = 7*model.Second, 47*model.Second
	}
	if o.decisions%restartEvery == 0 {
		o.seen = map[string]bool{}
		if o.decisions > 0 {
			each += restart
		}
	}
	o.decisions++
	for _, j := range p.Running() {
		var set []byte
		for _, s := range j.Slots() {
			set = fmt.Appendf(set, "%d:%d ", s.Node, s.Need.GPU*model.Amount(s.Count))
		}
		pause := each
		if !o.seen[string(set)] {
			o.seen[string(set)] = true
			pause += model.Seconds(2 * (math.Log2(max(1, j.Shape().Sum.GPU.Float())) + 1))
		}
		// Pauses do not pile up, or frequent decisions would stop all progress.
		p.Stall(j, max(0, p.Now()+pause-max(p.Now(), j.Resumes())))
	}
}
