// Package schedule holds the policies that decide which job runs and when. Each
// is an engine.Scheduler that leaves the choice of nodes to a Placer, and gives
// the engine a reason for every job that it leaves waiting.
package schedule

import (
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

// ByDuration ranks by true run time.
func ByDuration(j *engine.Job) int64 { return int64(j.Duration) }

// ByPriority ranks higher priorities first.
func ByPriority(j *engine.Job) int64 { return -int64(j.Owner.Priority) }

// AwaitRound is the pass of a policy that decides only in rounds, between two of
// them: jobs that would fit wait for the round, and the others for room.
func AwaitRound(e *engine.Engine, round model.Time) {
	e.Wake(round)
	for _, q := range e.Queues {
		e.RefuseAll(q, engine.Reason{Cause: model.NextRound})
	}
}

// grow returns the element of a slice at a dense id, extending the slice to it.
func grow[T any](s *[]T, id int) *T {
	for id >= len(*s) {
		var zero T
		*s = append(*s, zero)
	}
	return &(*s)[id]
}
