package elastic

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// fillers is the jobs of one queue that are not planned.
type fillers struct {
	running     []*engine.Job // in order of arrival
	runningGPUs model.Amount

	lines  []*line            // those that may have jobs
	fresh  []*line            // those that have gained one since the engine last had the queue's reasons
	placed []heap.Item[*line] // the heads that the last draft has
	heads  heap.Heap[*line]   // Key is a job's Index, and Tie its position in its line
	walks  int                // numbers the walks over the lines, from 1
}

// line is one class, and its waiting fillers.
type line struct {
	shape  *cluster.Shape
	gpus   model.Amount
	wide   bool          // it may displace other jobs
	mixed  bool          // its bundles differ, so it is placed by trial, and may fit where there is less room
	listed bool          // in fillers.lines
	jobs   []*engine.Job // in order of arrival; some may have left

	joinedIn, roomIn int // the last walk that it joined, and the last in which it might have had room
	refusedIn        int // the last era of the buddy in which a task of the class found no room
}

func byIndex(a, b *engine.Job) int { return cmp.Compare(a.Index(), b.Index()) }

func competes(j *engine.Job) bool { return j.Waiting() && !j.Held() }

func (s *Scheduler) lineOf(class *engine.Class) *line {
	known := dense.At(&s.lines, class.ID())
	if *known == nil {
		shape := class.Shape()
		*known = &line{shape: shape, gpus: shape.Sum.GPU, wide: mayDisplace(shape), mixed: len(shape.Parts) > 1}
	}
	return *known
}

func (f *fillers) enqueue(l *line, j *engine.Job) {
	if at, listed := slices.BinarySearchFunc(l.jobs, j, byIndex); !listed {
		l.jobs = slices.Insert(l.jobs, at, j)
	}
	if !l.listed {
		l.listed = true
		f.lines = append(f.lines, l)
	}
	f.fresh = append(f.fresh, l)
}

// giveWay leaves spare GPUs to the running fillers, oldest first. It returns what is left, and those that got none.
func (f *fillers) giveWay(spare model.Amount) (left model.Amount, yielding []*engine.Job) {
	if f.runningGPUs <= spare {
		return spare - f.runningGPUs, nil
	}
	for _, j := range f.running {
		if gpus := j.Shape().Sum.GPU; gpus <= spare {
			spare -= gpus
		} else {
			yielding = append(yielding, j)
		}
	}
	return spare, yielding
}

// beginWalk starts a walk over waiting fillers in order of arrival, which no line has joined.
func (f *fillers) beginWalk() {
	f.walks++
	f.heads = f.heads[:0]
}

// join adds a line to the walk, unless its first job came before some index.
func (f *fillers) join(l *line, from engine.Index) {
	if l.joinedIn == f.walks {
		return
	}
	l.joinedIn = f.walks
	for len(l.jobs) > 0 && !competes(l.jobs[0]) {
		l.jobs = l.jobs[1:]
	}
	if len(l.jobs) > 0 && l.jobs[0].Index() >= from {
		f.offer(l, 0)
	}
}

// offer puts a line's first job that competes, from some position on, in the walk.
func (f *fillers) offer(l *line, at int) {
	if skipped := slices.IndexFunc(l.jobs[at:], competes); skipped >= 0 {
		f.heads.Push(int64(l.jobs[at+skipped].Index()), uint64(at+skipped), l)
	}
}

// less sets aside spare GPUs for waiting fillers, since jobs that hold
// nothing come before upgrades. It returns what is left.
func (f *fillers) less(spare model.Amount) model.Amount {
	f.beginWalk()
	for _, l := range f.lines {
		if l.gpus > 0 && l.gpus <= spare {
			f.join(l, 0)
		}
	}
	for len(f.heads) > 0 && spare > 0 {
		head := f.heads.Pop()
		if head.Value.gpus <= spare {
			spare -= head.Value.gpus
			f.offer(head.Value, int(head.Tie)+1)
		}
	}
	return spare
}

// fill starts the waiting fillers that fit beside the planned jobs. Once one does not, the rest
// of its class is passed over. roomy is the classes that had room before the draft was opened.
func (s *Scheduler) fill(f *fillers, roomy []*engine.Class) {
	b := &s.buddy
	f.placed = f.placed[:0]
	f.beginWalk()
	for _, class := range roomy {
		f.joinWithRoom(s.lineOf(class))
	}
	for _, l := range f.fresh {
		f.joinWithRoom(l)
	}
	free := b.queue.Pool().Totals()
	for _, l := range f.lines {
		switch {
		case l.gpus > free.FreeGPU():
		case l.mixed:
			f.joinWithRoom(l)
		case l.wide:
			f.join(l, 0)
		}
	}
	everyLine := false
	for from := engine.Index(0); ; {
		if !everyLine && (b.released || !b.repeatable) { // there may be room that the engine knows nothing of
			everyLine = true
			for _, l := range f.lines {
				f.join(l, from)
			}
		}
		if len(f.heads) == 0 {
			return
		}
		head := f.heads.Pop()
		l, at := head.Value, int(head.Tie)
		from = l.jobs[at].Index()
		place := b.makeRoom
		if everyLine || l.roomIn == f.walks {
			place = b.place
		}
		placed := place(l.jobs[at], engine.Grant{Shape: l.shape, Rate: 1})
		if placed {
			f.placed = append(f.placed, head)
			f.offer(l, at+1)
		}
	}
}

func (f *fillers) joinWithRoom(l *line) {
	l.roomIn = f.walks
	f.join(l, 0)
}

// dropPlaced takes the fillers that the last draft has out of their lines. No line may keep a job
// that starts, since the engine recycles it once it has ended.
func (f *fillers) dropPlaced() {
	if len(f.placed) == 0 {
		return
	}
	for _, head := range f.placed {
		l := head.Value
		at := slices.IndexFunc(l.jobs, func(j *engine.Job) bool { return int64(j.Index()) == head.Key })
		l.jobs = l.jobs[at+1:]
	}
	f.lines = slices.DeleteFunc(f.lines, func(l *line) bool {
		l.listed = len(l.jobs) > 0
		return !l.listed
	})
}
