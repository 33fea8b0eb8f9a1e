// Package schedule holds what the policies in its folders are built from. A policy
// decides which job runs and when. It is an engine.Scheduler that leaves the choice
// of nodes to a Placer, and gives a reason for every job that it leaves waiting.
package schedule

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Placer finds room for a gang, as cluster.Placer does.
type Placer interface {
	// Place returns nil if there is no room. The next call may overwrite the result.
	Place(s *cluster.Shape) []cluster.Slot
}

// Rank orders waiting jobs, lowest first. It is asked once, when a job begins
// to wait. Ties go to the job that began to wait first.
type Rank func(j *engine.Job) int64

// ByArrival ranks by the time at which a job became eligible, so that one that
// was stopped regains its place.
func ByArrival(j *engine.Job) int64 { return int64(j.Eligible()) }

// ByPriority ranks higher priorities first.
func ByPriority(j *engine.Job) int64 { return -int64(j.Owner().Priority) }

// AwaitRound is the pass of a policy that decides only in rounds, between two of
// them: jobs that would fit wait for the round, and the others for room.
func AwaitRound(p engine.Pass, round model.Time) {
	p.Wake(round)
	p.RefuseAll(engine.Reason{Cause: model.NextRound})
}

// Ranked is a heap of jobs with their Generation as the tie. A job whose
// generation has passed is dropped when it surfaces.
type Ranked struct{ heap.Heap[*engine.Job] }

// RankedJob is an item of a Ranked.
type RankedJob = heap.Item[*engine.Job]

func isCurrent(item *RankedJob) bool { return item.Value.Generation() == item.Tie }

// Add adds a job in its present generation.
func (r *Ranked) Add(rank int64, j *engine.Job) { r.Push(rank, j.Generation(), j) }

// Restore puts back an item that was popped.
func (r *Ranked) Restore(item RankedJob) { r.Push(item.Key, item.Tie, item.Value) }

// First returns the job of the lowest rank, or nil.
func (r *Ranked) First() *RankedJob {
	for len(r.Heap) > 0 {
		if top := &r.Heap[0]; isCurrent(top) {
			return top
		}
		r.Pop()
	}
	return nil
}

// Sweep clears out the outdated items if they have come to outnumber the current ones.
func (r *Ranked) Sweep(current int) {
	if len(r.Heap) > 2*current+64 {
		r.Keep(isCurrent)
	}
}
