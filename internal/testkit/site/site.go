// Package site makes up a GPU site that is as untidy as a real one: four node types in three partitions, hundreds of
// users, thousands of distinct requests, job arrays, gangs of up to 128 nodes, and time limits of days.
package site

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rehearse/rehearse/internal/model"
)

// Size is what a site is drawn from.
type Size struct {
	Nodes, Jobs, Users int
	// Load is the work that the busiest partition is offered, over its capacity.
	Load float64
	// ArrayShare is the share of the jobs that are tasks of an array.
	ArrayShare float64
	Seed       uint64
}

type nodeType struct {
	name, partition string
	share           float64 // of the nodes, and of the requests
	cpus, gib, gpus int
	price           float64 // an hour
}

var nodeTypes = []*nodeType{
	{name: "a100", partition: "gpu", share: 0.40, cpus: 64, gib: 500, gpus: 4, price: 16.4},
	{name: "h100", partition: "gpu", share: 0.25, cpus: 96, gib: 1000, gpus: 8, price: 55},
	{name: "l40", partition: "small", share: 0.10, cpus: 48, gib: 250, gpus: 4, price: 6.5},
	{name: "cpu", partition: "cpu", share: 0.25, cpus: 128, gib: 500, price: 4.1},
}

var timeLimits = []model.Time{
	model.Hour / 2, model.Hour, 4 * model.Hour, 12 * model.Hour, model.Day, 2 * model.Day, 3 * model.Day, 7 * model.Day,
}

// request has amounts for each node.
type request struct {
	on                     *nodeType
	namesType              bool
	nodes, cpus, mib, gpus int
}

type job struct {
	request
	submit, run, limit model.Time
	user               int
	inArray            bool
	task               int
}

// Site is a cluster and its jobs, in order of submission.
type Site struct {
	size Size
	rng  *rand.Rand
	jobs []job
}

// New draws a site.
func New(size Size) *Site {
	s := &Site{size: size, rng: rand.New(rand.NewPCG(size.Seed, 0))}
	s.drawJobs()
	s.spread()
	return s
}

func (s *Site) count(t *nodeType) int { return max(1, int(math.Round(float64(s.size.Nodes)*t.share))) }

func (s *Site) oneOf(values ...int) int { return values[s.rng.IntN(len(values))] }

// between includes both ends.
func (s *Site) between(least, most int) int { return least + s.rng.IntN(most-least+1) }

func (s *Site) logNormal(median model.Time, sigma float64) model.Time {
	return median.Scale(math.Exp(sigma * s.rng.NormFloat64()))
}

func (s *Site) drawType() *nodeType {
	luck := s.rng.Float64()
	for _, t := range nodeTypes[1:] {
		luck -= t.share
		if luck < 0 {
			return t
		}
	}
	return nodeTypes[0]
}

func (s *Site) drawNodes(t *nodeType) int {
	wanted := 1
	switch luck := s.rng.Float64(); {
	case t.partition == "small":
	case luck < 0.001:
		wanted = s.oneOf(64, 96, 128)
	case luck < 0.04:
		wanted = s.oneOf(2, 2, 2, 4, 4, 8, 16)
	}
	return max(1, min(wanted, s.count(t)*4/5))
}

// drawRequest gives a gang whole nodes, and any job CPUs and memory of up to its part of a node.
func (s *Site) drawRequest() request {
	t := s.drawType()
	r := request{on: t, nodes: s.drawNodes(t), gpus: t.gpus}
	part := 1.0
	switch {
	case r.nodes > 1:
	case t.gpus > 0:
		r.gpus = min(t.gpus, s.oneOf(1, 1, 1, 1, 1, 2, 2, 4, 8))
		part = float64(r.gpus) / float64(t.gpus)
	default:
		part = 1 / float64(s.oneOf(2, 4, 8, 16, 32))
	}
	cpus := int(float64(t.cpus) * part)
	r.cpus = s.between(max(1, cpus/4), cpus)
	r.mib = s.between(2, int(float64(t.gib)*part)) * s.oneOf(1024, 1024, 1000)
	r.namesType = r.nodes > 1 || r.gpus > 4 || s.rng.Float64() < 0.4
	return r
}

func (s *Site) drawTaskRequest() request {
	for {
		if r := s.drawRequest(); r.nodes == 1 && r.gpus <= 1 && r.cpus <= 16 {
			return r
		}
	}
}

// submissionSizes returns the tasks of each array, of which the first is huge, and then a 1 for each other job.
func (s *Site) submissionSizes() (sizes []int) {
	const huge = 10_000
	tasks := int(float64(s.size.Jobs) * s.size.ArrayShare)
	for left := tasks; left > 0; left -= sizes[len(sizes)-1] {
		size := s.oneOf(10, 50, 100, 500, 1000)
		switch {
		case sizes == nil:
			size = min(huge, left*3/4+1)
		case left > 4*huge && s.rng.Float64() < 0.02:
			size = huge
		}
		sizes = append(sizes, min(size, left))
	}
	return append(sizes, slices.Repeat([]int{1}, s.size.Jobs-tasks)...)
}

// drawJobs submits them evenly over a day.
func (s *Site) drawJobs() {
	const repeats = 0.6 // the chance that users ask for what they have asked for before
	activity := make([]float64, s.size.Users)
	for user := range activity {
		activity[user] = 1 / float64(user+3)
	}
	users := distuv.NewCategorical(activity, s.rng)
	habits := make([][]request, s.size.Users)
	for _, size := range s.submissionSizes() {
		j := job{user: int(users.Rand()), inArray: size > 1, submit: model.Day.Scale(s.rng.Float64())}
		own, typical := &habits[j.user], s.logNormal(40*model.Minute, 1.8)
		switch {
		case j.inArray:
			j.request, typical = s.drawTaskRequest(), s.logNormal(15*model.Minute, 0.6)
			*own = append(*own, j.request)
		case *own != nil && s.rng.Float64() < repeats:
			j.request = (*own)[s.rng.IntN(len(*own))]
		default:
			j.request = s.drawRequest()
			*own = append(*own, j.request)
		}
		s.submit(j, size, typical)
	}
	slices.SortStableFunc(s.jobs, func(a, b job) int { return cmp.Compare(a.submit, b.submit) })
}

// submit adds the tasks of a job, under a limit of several times their typical run time.
func (s *Site) submit(j job, tasks int, typical model.Time) {
	enough, _ := slices.BinarySearch(timeLimits, typical.Scale(1.5+8.5*s.rng.Float64()))
	j.limit = timeLimits[min(enough, len(timeLimits)-1)]
	for j.task = range tasks {
		j.run = max(5*model.Second, min(j.limit, typical.Scale(0.7+0.6*s.rng.Float64()).Ceil(model.Second)))
		s.jobs = append(s.jobs, j)
	}
}

// spread stretches the day to give the load, and makes the days four times as busy as the nights.
func (s *Site) spread() {
	work, room := map[string]float64{}, map[string]float64{}
	for _, j := range s.jobs {
		work[j.on.partition] += float64(j.nodes*cmp.Or(j.gpus, j.cpus)) * float64(j.run)
	}
	for _, t := range nodeTypes {
		room[t.partition] += float64(s.count(t) * cmp.Or(t.gpus, t.cpus))
	}
	stretch := 0.0
	for partition := range room {
		stretch = max(stretch, work[partition]/room[partition]/s.size.Load/float64(model.Day))
	}
	for i := range s.jobs {
		even := s.jobs[i].submit.Scale(stretch)
		swing := 0.6 / (2 * math.Pi) * math.Sin(2*math.Pi*float64(even)/float64(model.Day))
		s.jobs[i].submit = (even + model.Time(swing*float64(model.Day))).Ceil(model.Second)
	}
}
