package elastic

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// size is one way to run a job.
type size struct {
	request *model.Request
	gpus    model.Amount
	rate    float64 // 1 completes the job in its Duration
}

// Sizer says at which sizes each job can run.
type Sizer struct {
	// Throughputs gives the curves of the jobs that name their model.
	Throughputs model.Throughputs
	// Scaling, if above 0, makes other jobs of several whole-GPU instances elastic:
	// k times the instances run k to this power times as fast.
	Scaling float64

	requests model.Requests
}

// maxGrowth bounds a job under Scaling, as a multiple of its recorded size.
const maxGrowth = 4

// sizes returns a job's sizes, smallest first, or nil if it is rigid.
func (s *Sizer) sizes(j engine.Submission) []size {
	r := j.Request()
	if j.Empty() || j.Endless() || len(r.Bundles) != 1 || r.Bundles[0].GPU < model.One {
		return nil
	}
	var sizes []size
	if training := j.Training(); training != nil && training.Iterations > 0 {
		for _, point := range s.Throughputs[training.Kind()] {
			sizes = append(sizes, s.resized(r, model.Amount(point.GPUs)*model.One, j.RateAt(point.PerSecond)))
		}
	}
	instance := r.Bundles[0].GPU
	if r.Total {
		instance = model.One
	}
	recorded := r.GPU() / instance
	if sizes != nil || s.Scaling == 0 || recorded < 2 {
		return sizes
	}
	counts := []model.Amount{recorded}
	for k := model.Amount(1); k <= maxGrowth*recorded; k *= 2 {
		counts = append(counts, k)
	}
	slices.Sort(counts)
	for _, k := range slices.Compact(counts) {
		sizes = append(sizes, s.resized(r, k*instance, math.Pow(float64(k)/float64(recorded), s.Scaling)))
	}
	return sizes
}

// resized changes a request's instances, or else its total, to give gpus.
func (s *Sizer) resized(r *model.Request, gpus model.Amount, rate float64) size {
	next, b := *r, r.Bundles[0]
	if !r.Total && gpus%b.GPU == 0 {
		b.Count = int(gpus / b.GPU)
	} else {
		times := float64(gpus) / float64(b.GPU)
		b.CPU, b.Memory = model.Amount(float64(b.CPU)*times), model.Bytes(float64(b.Memory)*times)
		b.GPU, b.Count = gpus, 1
		next.Total = true
	}
	next.Bundles = []model.Bundle{b}
	return size{s.requests.Intern(next), gpus, rate}
}

// Smallest is the engine.Stages.Smallest of the sizes.
func (s *Sizer) Smallest(j engine.Submission) *model.Request {
	if sizes := s.sizes(j); sizes != nil {
		return sizes[0].request
	}
	return j.Request()
}

// Elastic reports whether a job has sizes of its own.
func (s *Sizer) Elastic(j engine.Submission) bool { return s.sizes(j) != nil }

// worthwhile drops the sizes that are no faster than a smaller one.
func worthwhile(sizes []size) []size {
	fastest := 0.0
	return slices.DeleteFunc(sizes, func(s size) bool {
		slower := s.rate <= fastest
		fastest = max(fastest, s.rate)
		return slower
	})
}
