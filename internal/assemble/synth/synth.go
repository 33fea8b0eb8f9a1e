// Package synth makes up workloads, for demonstrations, benchmarks and training.
// Their outline follows what public GPU traces have in common: most jobs take a
// GPU or less, most GPU time goes to a few large ones, and run times have a long
// tail. They are no model of any one cluster.
package synth

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Spec says what to make.
type Spec struct {
	Jobs int
	// GPUs is the size of the cluster, and Load the share of it that the jobs
	// would keep busy on average.
	GPUs int
	Load float64
	Seed random.Seed
	// Stretch multiplies the run times, and so the gaps between jobs. 0 means 1.
	Stretch float64
}

// Check reports a value that is out of range.
func (s Spec) Check() error {
	switch {
	case s.Jobs < 1 || s.Jobs > input.MaxJobs:
		return input.Errorf("%d jobs is out of range", s.Jobs).Fix("give from 1 to %d", input.MaxJobs)
	case s.GPUs < 1:
		return input.Errorf("%d GPUs is out of range", s.GPUs).Fix("give at least 1")
	case !(s.Load >= 0.01 && s.Load <= 100):
		return input.Errorf("a load of %v is out of range", s.Load).Fix("give a share from 0.01 to 100, such as 0.9")
	}
	return nil
}

// class is one request and how often, in a thousand jobs, it comes.
type class struct {
	gpu, cpu  float64
	memory    model.Bytes
	instances int
	weight    int
}

// classes suit the nodes of Node.
var classes = []class{
	{0, 4, 16, 1, 40}, {0, 16, 64, 1, 20},
	{0.25, 2, 8, 1, 80}, {0.3, 4, 12, 1, 40}, {0.5, 4, 16, 1, 100}, {0.5, 8, 32, 1, 40}, {0.7, 6, 24, 1, 40},
	{1, 4, 32, 1, 130}, {1, 8, 48, 1, 170}, {1, 12, 64, 1, 80}, {1, 16, 96, 1, 30},
	{2, 16, 96, 1, 80}, {4, 32, 192, 1, 50}, {4, 48, 256, 1, 15},
	{8, 64, 512, 1, 45}, {1, 8, 48, 4, 20}, {8, 88, 640, 2, 15}, {8, 88, 640, 4, 5},
}

// Run times are log-normal, cut off at the longest.
const (
	medianRun  = 20 * model.Minute
	runSigma   = 1.3
	longestRun = 2 * model.Day
	users      = 20
)

// Node returns count nodes of the type that the workloads are made for.
func Node(count int) model.NodeType {
	return model.NodeType{Name: "a100", Count: count, GPUModel: "a100",
		Resources: model.Resources{CPU: 96 * model.One, Memory: 768 * model.GiB, GPU: 8 * model.One}}
}

// Jobs yields the jobs in order of submission, with Poisson arrivals. Times are
// whole milliseconds, so that they survive being written as text.
func Jobs(s Spec) iter.Seq[model.Job] {
	var lottery []*model.Request
	meanGPU := 0.0
	for _, c := range classes {
		each := model.Resources{GPU: model.Units(c.gpu), CPU: model.Units(c.cpu), Memory: c.memory * model.GiB}
		r := &model.Request{Bundles: []model.Bundle{{Resources: each, Count: c.instances}}}
		for range c.weight {
			lottery = append(lottery, r)
			meanGPU += r.GPU().Float()
		}
	}
	meanGPU /= float64(len(lottery))
	owners := make([]model.Owner, users)
	for i := range owners {
		owners[i].User = fmt.Sprintf("user%02d", i+1)
	}
	stretch := cmp.Or(s.Stretch, 1)
	gap := stretch * meanGPU * medianRun.Seconds() * math.Exp(runSigma*runSigma/2) / (s.Load * float64(s.GPUs))
	return func(yield func(model.Job) bool) {
		rng, clock := s.Seed.Stream("synthetic workload"), 0.0
		for i := range s.Jobs {
			run := min(medianRun.Scale(math.Exp(runSigma*rng.NormFloat64())), longestRun)
			run = run.Scale(stretch).Ceil(model.Second)
			job := model.Job{
				ID:        strconv.Itoa(i + 1),
				Submit:    model.Seconds(clock).Ceil(model.Millisecond),
				Duration:  run,
				TimeLimit: run.Scale(1 + 2*rng.Float64()).Ceil(15 * model.Minute), // up to three times too much
				Request:   lottery[rng.IntN(len(lottery))],
				Owner:     &owners[min(rng.IntN(users), rng.IntN(users))],
			}
			if !yield(job) {
				return
			}
			clock += gap * rng.ExpFloat64()
		}
	}
}
