package study

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// maxPackLoad bounds Pack's load, far past the point where a cluster is full.
const maxPackLoad = 10

// Packing is the experiment of Weng et al. (USENIX ATC 2023). It has no clock:
// the workload's requests arrive in a random order until they add up to Load
// times the cluster's GPUs, none leaves, and one that does not fit is dropped.
type Packing struct {
	Schema  int           `json:"schema"`
	Load    float64       `json:"load"`
	Seeds   []random.Seed `json:"seeds"`
	Results []Packed      `json:"results"`
	Skipped []model.Skip  `json:"skipped"`
	Notes   []string      `json:"notes"`
	// Verdict is on the allocation at the final load.
	Verdict *Verdict `json:"-"`
}

// Packed is one placement's outcome, as means over the seeds. Loads and
// allocations are percentages of the cluster's GPUs.
type Packed struct {
	Placement string `json:"placement"`
	// AllocationAt has the loads 100 and 130, if reached, and the final one.
	AllocationAt map[string]float64 `json:"allocation_at"`
	// MarginAt is half the width of each 95% interval.
	MarginAt map[string]float64 `json:"ci95_at"`
	// Curve is the allocation at each whole load from 0.
	Curve []float64 `json:"curve"`
}

// FinalMark returns the last load, in percent.
func (p *Packing) FinalMark() int { return int(math.Round(p.Load * 100)) }

// Marks returns the loads that AllocationAt has, in percent and rising.
func (p *Packing) Marks() []int {
	last := p.FinalMark()
	return append(slices.DeleteFunc([]int{100, 130}, func(mark int) bool { return mark >= last }), last)
}

// Pack runs the experiment for each choice and seed of the sweep.
func Pack(ctx context.Context, s Sweep, load float64) (*Packing, error) {
	if !(load >= 0.01 && load <= maxPackLoad) {
		return nil, input.Errorf("a load of %v is out of range", load).
			Fix("give a multiple of the cluster's GPUs from 0.01 to %d, such as 1.3", maxPackLoad)
	}
	c, err := s.outline()
	if err != nil {
		return nil, err
	}
	p := &Packing{Schema: result.Schema, Load: load, Seeds: s.Seeds, Notes: []string{}}
	runs := make([]packRun, len(c.Runs))
	err = Parallel(ctx, len(c.Runs), s.Progress, func(i int) error {
		setup, err := s.Scenario(c.Runs[i].Settings, c.Runs[i].Seed).Resolve()
		if err != nil {
			return err
		}
		packing, err := setup.StartPacking()
		if err != nil {
			return err
		}
		if i == 0 {
			p.Skipped = append([]model.Skip{}, setup.Skipped...)
		}
		curve, err := packOnce(ctx, setup, packing, load)
		runs[i] = packRun{packing.Placement, packing.Notes, curve}
		return err
	})
	if err != nil {
		return nil, err
	}
	var rows []*Row
	for bySeed := range slices.Chunk(runs, len(s.Seeds)) {
		rows = append(rows, packedRow(bySeed, p.FinalMark()))
		p.Results = append(p.Results, p.sumUp(bySeed))
		for _, note := range bySeed[0].notes {
			if !slices.Contains(p.Notes, note) {
				p.Notes = append(p.Notes, note)
			}
		}
	}
	p.Verdict = judge(rows, packedKey, higher)
	return p, nil
}

// packedKey is the only figure of a packedRow.
const packedKey = "allocation"

// packedRow lets a placement's allocation at one load be judged as a comparison's figures are.
func packedRow(bySeed []packRun, load int) *Row {
	name := bySeed[0].placement
	row := &Row{Name: name, Label: name, bySeed: samples{}}
	shuffled := &result.Result{Random: []string{"the order of arrivals"}}
	for _, run := range bySeed {
		row.Runs = append(row.Runs, Run{Result: shuffled})
		row.bySeed[packedKey] = append(row.bySeed[packedKey], run.curve[load])
	}
	row.Figures = row.bySeed.means()
	return row
}

type packRun struct {
	placement string
	notes     []string
	curve     []float64
}

func (p *Packing) sumUp(bySeed []packRun) Packed {
	packed := Packed{Placement: bySeed[0].placement, AllocationAt: map[string]float64{}, MarginAt: map[string]float64{}}
	round := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	for load := range bySeed[0].curve {
		var values []float64
		for _, run := range bySeed {
			values = append(values, run.curve[load])
		}
		e := estimate(values)
		packed.Curve = append(packed.Curve, round(e.Mean))
		if slices.Contains(p.Marks(), load) {
			key := strconv.Itoa(load)
			packed.AllocationAt[key], packed.MarginAt[key] = round(e.Mean), round(e.Margin)
		}
	}
	return packed
}

// packOnce returns, for each whole percentage of load, the mean allocation over
// the arrivals whose load rounds to it.
func packOnce(ctx context.Context, setup *scenario.Setup, p *scenario.Packing, load float64) ([]float64, error) {
	c := p.Ledger.Cluster()
	jobs, err := arrivals(setup, model.Amount(load*float64(c.GPU)))
	if err != nil {
		return nil, err
	}
	curve := make([]float64, int(math.Round(load*100))+1)
	counts, percent := make([]int, len(curve)), 100/float64(c.GPU)
	var asked model.Amount
	for i, j := range jobs {
		if i%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		shape := c.Shape(j.Request, c.Pool(j.Owner.Queue))
		slots := p.Placer.Place(shape)
		if slots != nil {
			if err := p.Ledger.Commit(shape, slots); err != nil {
				return nil, err
			}
		}
		asked += shape.Sum.GPU
		if at := int(math.RoundToEven(float64(asked) * percent)); at < len(curve) {
			curve[at] += float64(c.Allocated) * percent
			counts[at]++
		}
	}
	for at := range curve {
		if counts[at] > 0 {
			curve[at] /= float64(counts[at])
		} else if at > 0 { // on a small cluster one job spans several percent
			curve[at] = curve[at-1]
		}
	}
	return curve, nil
}

// arrivals shuffles the workload, then cuts it short or draws more from it at
// random until its GPUs come to the target.
func arrivals(setup *scenario.Setup, target model.Amount) ([]*model.Job, error) {
	rng := setup.Seed.Stream("pack")
	jobs := make([]*model.Job, len(setup.Jobs))
	var asked model.Amount
	for i, from := range rng.Perm(len(jobs)) {
		jobs[i] = &setup.Jobs[from]
		asked += jobs[i].Request.GPU()
	}
	switch {
	case asked == 0 || target == 0:
		return nil, input.Errorf("packing needs a cluster that has GPUs and a workload that asks for some")
	case float64(target)/float64(asked)*float64(len(jobs)) > input.MaxJobs:
		return nil, input.Errorf("filling this cluster would take more than the limit of %d jobs", input.MaxJobs)
	case asked > target:
		for asked > target {
			asked -= jobs[len(jobs)-1].Request.GPU()
			jobs = jobs[:len(jobs)-1]
		}
		return jobs, nil
	}
	for {
		j := &setup.Jobs[rng.IntN(len(setup.Jobs))]
		// As in the paper's code, only a job's first GPU must be within the target.
		if asked+min(j.Request.GPU(), model.One) > target {
			return jobs, nil
		}
		jobs, asked = append(jobs, j), asked+j.Request.GPU()
	}
}
