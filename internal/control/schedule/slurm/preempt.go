package slurm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

func preemptees(q QOS) []string {
	return strings.FieldsFunc(q.Preempt, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
}

// qosRanks puts each QOS above all that it may preempt. Slurm allows no loop.
func qosRanks(all map[string]QOS) (map[string]int, error) {
	ranks, names := map[string]int{}, slices.Sorted(maps.Keys(all))
	for raised := true; raised; {
		raised = false
		for _, name := range names {
			for _, victim := range preemptees(all[name]) {
				if ranks[name] <= ranks[victim] {
					ranks[name] = ranks[victim] + 1
					raised = true
				}
			}
			if ranks[name] > len(all) {
				err := input.Errorf("preemption among the QOS goes round in a circle")
				return nil, err.In("slurm.qos." + name + ".preempt")
			}
		}
	}
	return ranks, nil
}

// notePreemptable lists a job that has started, if another could ever preempt it.
func (s *Scheduler) notePreemptable(own *owner, j *engine.Job) {
	if s.cfg.Preempt == "none" || own.preemptMode == "off" {
		return
	}
	if own.running == nil {
		s.busy = append(s.busy, own)
	}
	own.running = append(own.running, j)
}

func (s *Scheduler) mayPreempt(by, victim *owner) bool {
	if s.cfg.Preempt == "qos" {
		return slices.Contains(by.preemptees, victim.qosName)
	}
	return by.partition.Tier > victim.partition.Tier
}

// preemptFor stops as few of the least important jobs as will make room on the
// given nodes, and returns the slots, or nil if that cannot be done.
func (s *Scheduler) preemptFor(p engine.Pass, w *waiter, among nodeSet) []cluster.Slot {
	var candidates []*engine.Job
	exempt := model.Time(s.cfg.PreemptExemptTime)
	for _, own := range s.busy {
		if len(own.running) == 0 || !s.mayPreempt(w.owner, own) {
			continue
		}
		for _, j := range own.running {
			if !slices.ContainsFunc(j.Slots(), func(slot cluster.Slot) bool { return among.has(slot.Node) }) {
				continue
			}
			if j.Since()+exempt <= p.Now() {
				candidates = append(candidates, j)
			} else {
				s.lookAgainAt = min(s.lookAgainAt, j.Since()+exempt)
			}
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	importance := func(j *engine.Job) int {
		if s.cfg.Preempt == "qos" {
			return s.owners[j.Owner()].qos.Priority
		}
		return s.owners[j.Owner()].partition.Tier
	}
	slices.SortFunc(candidates, func(a, b *engine.Job) int {
		return cmp.Or(
			cmp.Compare(importance(a), importance(b)),
			cmp.Compare(len(a.Slots()), len(b.Slots())),
			cmp.Compare(a.Index(), b.Index()),
		)
	})
	t := p.Cluster().Try()
	for n := range s.rooms.pools[w.class.Queue().ID()].all {
		if !among.has(n) {
			t.Hide(n)
		}
	}
	victims, slots := schedule.Victims(p.Cluster(), w.class.Shape(), s.gangPlacer(), candidates)
	t.Undo()
	for _, j := range victims {
		if s.owners[j.Owner()].preemptMode == "requeue" && s.cfg.JobRequeue {
			p.Requeue(j)
		} else {
			p.Reject(j, "it was preempted and cancelled")
		}
	}
	return slots
}
