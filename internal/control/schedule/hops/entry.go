package hops

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// entry is a job in one generation, as plans see it.
type entry struct {
	job      *engine.Job
	ref      engine.Ref
	priority float64
	risesAt  model.Time // when a waiting job's priority next changes
	*kind
	index   engine.Index
	running bool

	touched     bool // the assignment has lifted or placed it
	weight      float64
	sensitivity float64
	slowest     float64 // the speed of its slowest configuration
	maxWorth    float64
	density     float64 // maxWorth for each GPU
	placement
}

// placement is what a job has in a plan, which is zero if it is not placed. The slots are never written to.
type placement struct {
	slots []cluster.Slot
	worth float64 // weight times speed over slowest
}

// kind is what the entries of one class share.
type kind struct {
	gpus  model.Amount
	mixed bool // its bundles differ
	// roomIn is the last plan at whose start the class might have fitted.
	roomIn int
	// blockedIn is the last sweep in which an insensitive job, and a sensitive one, found no room.
	blockedIn [2]int
	// seats is how many more of its jobs a ceiling may count, and seatsIn the plan for which.
	seats, seatsIn int
	shape          *cluster.Shape
	options
}

func (l *layouts) kindOf(class *engine.Class) *kind {
	known := dense.At(&l.kinds, class.ID())
	if *known == nil {
		s := class.Shape()
		*known = &kind{gpus: s.Sum.GPU, mixed: len(s.Parts) > 1, shape: s, options: l.optionsOf(s)}
	}
	return *known
}

func (l *layouts) entryOf(j *engine.Job) entry {
	en := entry{
		job: j, ref: j.Ref(), index: j.Index(), running: j.State() == engine.Running,
		kind: l.kindOf(j.Class()), sensitivity: l.speed.Sensitivity(j),
	}
	en.slowest = cmp.Or(en.slowestNode, 1)
	if en.maySpread() {
		en.slowest /= en.sensitivity
	}
	return en
}

func (en *entry) sensitive() bool { return en.sensitivity > highSensitivity }

func (en *entry) maySpread() bool { return en.shape.Size > 1 && (!en.sensitive() || !en.fitsOne) }

// appraise works out what follows from the weight.
func (en *entry) appraise() {
	en.maxWorth = en.weight * cmp.Or(en.fastestNode, 1) / en.slowest
	en.density = en.maxWorth / max(en.gpus, leastGPUs).Float()
}

// leastGPUs is what a job that wants fewer counts as, for its density.
const leastGPUs = model.One / 100

// at returns the job's placement on slots where it has some speed.
func (en *entry) at(slots []cluster.Slot, speed float64) placement {
	return placement{slots, en.weight * speed / en.slowest}
}

// sorter sorts entries by a number, highest first, and keeps the order of equals.
type sorter struct{ keyed []keyed }

type keyed struct {
	key      float64
	position int
	entry    *entry
}

func (s *sorter) sort(entries []*entry, key func(*entry) float64) {
	s.keyed = s.keyed[:0]
	sorted := true
	for i, en := range entries {
		s.keyed = append(s.keyed, keyed{key(en), i, en})
		sorted = sorted && (i == 0 || s.keyed[i-1].key >= s.keyed[i].key)
	}
	if sorted {
		return
	}
	slices.SortFunc(s.keyed, func(x, y keyed) int {
		switch {
		case x.key > y.key:
			return -1
		case x.key < y.key:
			return 1
		}
		return x.position - y.position
	})
	for i := range entries {
		entries[i] = s.keyed[i].entry
	}
}

func densityOf(en *entry) float64 { return en.density }
