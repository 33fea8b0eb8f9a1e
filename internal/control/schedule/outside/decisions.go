package outside

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/policy"
)

// This file checks decisions and carries them out. The engine would refuse a wrong one too, but as a fault of ours.

// wrong returns the error that quotes a part of a reply.
func (s *scheduler) wrong(p engine.Pass, part any, fault error) error {
	text, err := json.Marshal(part)
	if err != nil { // it has a number that JSON lacks
		text = fmt.Append(nil, part)
	}
	return input.Errorf("at %v s, policy %s replied %s, but %v", p.Now().Seconds(), s.name, excerpt(text), fault)
}

// carryOut reports whether a decision changed anything.
func (s *scheduler) carryOut(p engine.Pass, d policy.Decision) (bool, error) {
	j := s.jobs[d.Job]
	switch {
	case j == nil:
		return false, fmt.Errorf("job %d is neither waiting nor running", d.Job)
	case d.Do == policy.Start && !j.Waiting():
		return false, fmt.Errorf("job %d is running already", d.Job)
	case (d.Do == policy.Preempt || d.Do == policy.Move) && j.Waiting():
		return false, fmt.Errorf("job %d is not running", d.Job)
	}
	if d.Do == policy.Start {
		return s.start(p, j, d)
	}
	s.blockers = s.blockers[:0]
	switch d.Do {
	case policy.Move:
		return true, s.move(p, j, d.Nodes)
	case policy.Preempt:
		p.Preempt(j, s.cost().Charge(p, j))
	case policy.Reject:
		p.Reject(j, cmp.Or(d.Reason, "the scheduler rejected it"))
	default:
		return false, errors.New(`"do" must be start, preempt, move or reject`)
	}
	return true, nil
}

func (s *scheduler) start(p engine.Pass, j *engine.Job, d policy.Decision) (bool, error) {
	if s.blockerOf(j.Class().Queue()) != nil {
		return false, nil
	}
	if d.Nodes != nil {
		slots, err := layOut(p.Cluster(), j.Shape(), d.Nodes, nil)
		if err == nil {
			p.Start(j, slots)
		}
		return true, err
	}
	slots := s.builder.Placer.Place(j.Shape())
	if slots != nil {
		p.Start(j, slots)
		return true, nil
	}
	if d.Blocks {
		s.blockers = append(s.blockers, j.Ref())
	}
	return d.Blocks, nil
}

func (s *scheduler) move(p engine.Pass, j *engine.Job, nodes []int) error {
	slots, err := layOut(p.Cluster(), j.Shape(), nodes, j.Slots())
	if err != nil {
		return err
	}
	pause := min(j.PauseLeft(p.Now())+s.cost().Charge(p, j), model.Never)
	p.Move(engine.Change{Job: j, Grant: engine.Grant{Slots: slots, Pause: pause}})
	return nil
}

// layOut puts each bundle on its node, once the slots that the job leaves are free.
func layOut(c *cluster.Cluster, shape *cluster.Shape, nodes []int, leaves []cluster.Slot) ([]cluster.Slot, error) {
	if len(nodes) != shape.Size {
		return nil, fmt.Errorf("the job needs one node for each bundle, which is %s and not %d",
			plural.Of(shape.Size, "node"), len(nodes))
	}
	trial := c.Try()
	defer trial.Undo()
	trial.Release(leaves...)
	slots := make([]cluster.Slot, 0, len(nodes))
	for _, part := range shape.Parts {
		for range part.Count {
			slot, err := slotOn(c, nodes[len(slots)], part.Need, slots)
			if err != nil {
				return nil, err
			}
			trial.Take(slot)
			slots = append(slots, slot)
		}
	}
	return slots, shape.Check(slots)
}

// slotOn is for one bundle of a gang whose earlier ones have been taken.
func slotOn(c *cluster.Cluster, node int, need *cluster.Need, earlier []cluster.Slot) (none cluster.Slot, _ error) {
	if node < 0 || node >= len(c.Nodes) {
		return none, fmt.Errorf("there is no node %d", node)
	}
	n := c.Nodes[node]
	isOwn := need.Exclusive && slices.ContainsFunc(earlier, func(s cluster.Slot) bool { return s.Node == n.ID })
	switch {
	case !need.Allowed[n.Group.ID]:
		return none, fmt.Errorf("the job may not use node %d, of type %s", node, n.Group.Name)
	case !n.Admits(need) && !isOwn:
		return none, fmt.Errorf("node %d is not open to it", node)
	case !n.HasRoom(need):
		return none, fmt.Errorf("node %d has no room for %v", node, need.Resources)
	case !c.Filter(need).Allows(n.ID):
		return none, fmt.Errorf("host ports, pod affinity or topology spread keep it off node %d", node)
	}
	return cluster.SlotOn(n, need, n.Tightest(need.Share), 1), nil
}

func (s *scheduler) planWake(p engine.Pass, seconds float64) error {
	if seconds == 0 {
		return nil
	}
	if math.IsNaN(seconds) || seconds > (p.Began()+model.MaxTime).Seconds() {
		return errors.New("no run lasts that long")
	}
	at := model.Seconds(seconds)
	if at.Seconds() < seconds { // woken early, it would ask for the same time again
		at += model.Microsecond
	}
	if at <= p.Now() {
		return errors.New("a wake must be later than now")
	}
	if !s.wakes[at] {
		s.wakes[at] = true
		p.Wake(at)
	}
	return nil
}
