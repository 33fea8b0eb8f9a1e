package scale

import (
	"reflect"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// AuditRounds makes each round of a test compare what it is shown with a view made
// from nothing. It returns where it counts the rounds.
func AuditRounds(t *testing.T) *int {
	rounds := 0
	for _, rules := range []*Rules{rayV1Rules, rayV2Rules, cheapestRules} {
		round := rules.round
		t.Cleanup(func() { rules.round = round })
		rules.round = func(c *Controller, f engine.Fleet) outcome {
			rounds++
			c.auditNodes(t, f)
			c.auditWork(t, f)
			return round(c, f)
		}
	}
	return &rounds
}

// ReviewEveryClass makes each round of a test explain all the waiting classes afresh.
func ReviewEveryClass(t *testing.T) {
	for _, rules := range []*Rules{rayV1Rules, rayV2Rules, cheapestRules} {
		round := rules.round
		t.Cleanup(func() { rules.round = round })
		rules.round = func(c *Controller, f engine.Fleet) outcome {
			c.prospects = nil
			return round(c, f)
		}
	}
}

func (c *Controller) auditNodes(t *testing.T, f engine.Fleet) {
	fresh := c.view
	fresh.members = make([]member, len(c.members))
	at := 0
	for _, n := range c.cluster.Nodes {
		if n.State != cluster.Starting && n.State != cluster.Up {
			continue
		}
		var want decide.Node
		fresh.describe(&want, n)
		if want.Running && !want.Busy {
			want.Idle, want.Early = f.Now()-c.members[n.ID].idleSince, c.members[n.ID].early
		}
		if c.shown[at] != n || !reflect.DeepEqual(c.Nodes[at], want) {
			t.Fatalf("at %v node %s is shown as %+v, want %+v", f.Now(), n.Name(), c.Nodes[at], want)
		}
		at++
	}
	if at != len(c.shown) {
		t.Fatalf("at %v %d nodes are shown, want %d", f.Now(), len(c.shown), at)
	}
}

func (c *Controller) auditWork(t *testing.T, f engine.Fleet) {
	var waiting []*want
	for class := range f.Demand {
		w := c.wantOf(class)
		if w.admitted != class.Admitted() || w.oldest != class.First().Generation() {
			t.Fatalf("at %v the view of %s is out of date", f.Now(), w.describe())
		}
		waiting = append(waiting, w)
		for _, s := range w.group.Units() {
			for typ := range c.Types {
				if s.Fits(typ, c.actual[typ]) && c.Types[typ].Essential&^s.Asks() != 0 {
					t.Fatalf("at %v %s does without an essential of %s", f.Now(), s, c.Types[typ].Name)
				}
			}
		}
	}
	slices.SortFunc(waiting, oldestFirst)
	tasks, gangs := byKind(waiting)
	slices.SortFunc(tasks, c.taskOrder)
	if !slices.Equal(c.waiting, waiting) || !slices.Equal(c.tasks, tasks) || !slices.Equal(c.gangs, gangs) {
		t.Fatalf("at %v the lists of waiting work differ from the engine's demand", f.Now())
	}
}
