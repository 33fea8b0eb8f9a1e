package scale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/fault"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/control/scale/learn"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// This file has cheapest give up a node that is paid for only for the sake of a few jobs, and start them again
// elsewhere, when that is likely to cost less than letting them end.

// underused is the cause of such a removal.
const underused decide.Cause = "underutilized"

// looksPerRun is how often the nodes are looked at within a mean run time, at most, while no move is found.
const looksPerRun = 4

// evictor is what cheapest needs to stop jobs.
type evictor struct {
	// lostTime returns how long a job would take to get back to where it is, and stop has it do so.
	// Neither tells of the work that is still to come.
	lostTime func(*engine.Job) model.Time
	stop     func(*engine.Job)
	totals   result.Evictions

	looked, alarm model.Time // the latest look that found no move, and the timer for the next
}

// newEvictor returns nil if no job would survive an eviction.
func newEvictor(w *control.Wiring) *evictor {
	w.Evicts = true
	faults, world := config.Get[fault.Settings](w.Values), w.Engine.World()
	if faults.Retries == 0 {
		return nil
	}
	e := &evictor{
		looked:   -model.Never,
		alarm:    -model.Never,
		lostTime: func(j *engine.Job) model.Time { return faults.LostWork(world, j).Scale(1 / j.Rate()) },
		stop: func(j *engine.Job) {
			world.Fail(j, faults.LostWork(world, j), "autoscaler cheapest gave up its node")
		},
	}
	w.OnResult(func(*result.Result) {
		if e.totals.Count > 0 && faults.Checkpoint == 0 {
			w.Notef("A job that cheapest evicts starts again from nothing; set faults.checkpoint if it saves " +
				"its work, or faults.retries=0 if none may be evicted.")
		}
	})
	return e
}

// move is a node that may be given up.
type move struct {
	node *cluster.Node
	jobs []*engine.Job
	// again is, by job, the hours that it is likely to run once it has started again.
	again []float64
	// stay is the likely dollars for the node until its jobs have ended, and leave those for the jobs elsewhere.
	stay, leave float64
	delay       float64 // the seconds by which the jobs would end later, added up
}

// considerMoves runs at every instant. It does nothing while jobs wait or nodes are requested, as all room is wanted.
func (c *Controller) considerMoves(f engine.Fleet) {
	t := c.thrift
	if t == nil || t.evictor == nil || t.past.MeanRun() == 0 || !c.Guarded || f.Admitted()+len(c.Requested) > 0 {
		return
	}
	e, now := t.evictor, f.Now()
	// A job that outlasts all others brings no event, so the looks go on, but ever more seldom.
	span := max(t.past.MeanRun(), e.looked-t.stirred)
	look := e.looked + max(span/looksPerRun, c.settings.Interval)
	if now >= look {
		if best, found := c.bestMove(f); found {
			c.carryOut(f, &best) // the next look is as soon as its jobs run again
			return
		}
		e.looked, look = now, now+max(span/looksPerRun, c.settings.Interval)
	}
	if t.past.Running() > 0 && (look < e.alarm || e.alarm <= now) {
		e.alarm = look
		f.At(look, engine.Incidental, nil)
	}
}

// bestMove returns the move that saves most for the delay that it causes, of those that are worth it.
// A move must take a larger share off the bill so far than it adds to the time that jobs have run.
func (c *Controller) bestMove(f engine.Fleet) (best move, found bool) {
	past := c.thrift.past
	forecast := past.Forecast(f.View())
	affordable, perSecond := past.Delays(f.Now())
	pays := func(m *move) bool { return m.delay <= affordable && m.stay-m.leave > perSecond*m.delay }
	for _, n := range c.nodes {
		m, movable := c.appraise(f, n, &forecast)
		if !movable || !pays(&m) || !c.rehouse(f, &m) || !pays(&m) {
			continue
		}
		if !found || (m.stay-m.leave)*best.delay > (best.stay-best.leave)*m.delay {
			best, found = m, true
		}
	}
	return best, found
}

// appraise prices a node's jobs where they are, and at the least that they could cost elsewhere.
func (c *Controller) appraise(f engine.Fleet, n *cluster.Node, forecast *learn.Forecast) (m move, movable bool) {
	g := n.Group
	if !n.Open() || n.Idle() || n == c.head || g.Max == 0 || g.Price == nil || g.Alive <= c.Types[g.ID].Min {
		return m, false
	}
	m.node, m.jobs = n, f.JobsOn(n)
	if len(m.jobs) != int(n.Bundles) || slices.ContainsFunc(m.jobs, mustStay) {
		return m, false
	}
	longest := 0.0
	for _, j := range m.jobs {
		left, lost := forecast.Left(j), c.thrift.evictor.lostTime(j).Seconds()
		longest = max(longest, left)
		hours := (left + lost) * j.Rate() / model.Hour.Seconds()
		m.again = append(m.again, hours)
		m.delay += lost
		m.leave += float64(hours * leastPartFor(c.cluster.Groups, j.Slots()[0].Need))
	}
	m.stay = float64(g.Price.PerHour) * longest / model.Hour.Seconds()
	return m, true
}

// mustStay reports whether a job is one that is never evicted: it has been stopped before, the past says nothing of
// its end, it would take other nodes' work with it, or its pod has rules or is protected.
func mustStay(j *engine.Job) bool {
	need := j.Slots()[0].Need
	return j.Endless() || j.Preemptions() > 0 || j.Shape().Size > 1 || j.Request().Group || j.Training() != nil ||
		need.Pod.Ruled() || need.Pod != nil && need.Pod.Protected > 0
}

// rehouse prices a move by where its jobs would go: the room on busy nodes, and then new ones.
// It reports false if some job would find neither.
func (c *Controller) rehouse(f engine.Fleet, m *move) bool {
	m.leave = 0
	filled := map[*cluster.Node]*cluster.Node{}
	var homeless []decide.Shape
	longest := 0.0
	for i, j := range m.jobs {
		need := j.Slots()[0].Need
		host, perHour := c.roomFor(need, m.node, filled)
		if host == nil {
			homeless = append(homeless, decide.Shape{Bundle: c.wantOf(j.Class()).bundle, Count: 1})
			longest = max(longest, m.again[i])
			continue
		}
		m.leave += float64(max(perHour, leastPartFor(c.cluster.Groups, need)) * m.again[i])
		filled[host] = withBundle(*cmp.Or(filled[host], host), need)
	}
	if homeless == nil {
		return true
	}
	d := decide.Cheapest(c.onlyNewNodes(f, homeless))
	for _, p := range d.Launch {
		g := c.cluster.Groups[p.Type]
		if g.Price == nil {
			return false
		}
		start := c.startupDelay(g)
		m.leave += float64(float64(g.Price.PerHour) * (start.Hours() + longest/cmp.Or(g.Speed, 1)))
		for _, s := range p.Demand {
			m.delay += float64(start.Seconds() * float64(s.Count))
		}
	}
	return len(d.Unfulfilled) == 0
}

// withBundle returns a copy of a node that holds one more bundle. To err on the full side, a share takes a whole
// GPU and no other share is left. Named resources are not followed.
func withBundle(n cluster.Node, need *cluster.Need) *cluster.Node {
	n.CPU -= need.CPU
	n.Memory -= need.Memory
	n.Whole -= need.Whole
	if need.Share > 0 {
		n.Whole, n.Sliver = max(0, n.Whole-1), 0
	}
	n.Bundles++
	return &n
}

// roomFor returns the busy node where a bundle adds least to the bill, and those dollars an hour.
// filled has nodes as they would be after earlier bundles.
func (c *Controller) roomFor(need *cluster.Need, from *cluster.Node, filled map[*cluster.Node]*cluster.Node) (
	host *cluster.Node, perHour float64,
) {
	for _, n := range c.nodes {
		if !n.HasRoom(need) || n == from || n.Idle() || !n.Open() || need.Exclusive {
			continue
		}
		if as := cmp.Or(filled[n], n); as.Fits(need) && (host == nil || addedBy(need, as) < perHour) {
			host, perHour = n, addedBy(need, as)
		}
	}
	return host, perHour
}

// onlyNewNodes returns a situation in which some work has only the nodes that the limits still allow.
func (c *Controller) onlyNewNodes(f engine.Fleet, work []decide.Shape) *decide.Situation {
	s := &decide.Situation{
		Space: c.Space, Types: slices.Clone(c.Types), HeadType: decide.NoHead, MaxWorkers: c.MaxWorkers,
		Demands: work, Guarded: true, Workspace: &c.spareWorkspace,
		Outlook: decide.Outlook{Unevenness: c.thrift.past.Unevenness()},
	}
	for _, g := range c.cluster.Groups {
		t := &s.Types[g.ID]
		t.Min, t.Max, t.SoldOut = 0, max(0, g.Max-g.Alive), soldOutUntil(f, g) > f.Now()
		if g.Max > 0 {
			s.MaxWorkers = max(0, s.MaxWorkers-g.Alive)
		}
	}
	return s
}

func (c *Controller) carryOut(f engine.Fleet, m *move) {
	e := c.thrift.evictor
	why := fmt.Sprintf("its jobs were likely to cost $%.3g more there, and $%.3g if started again elsewhere",
		m.stay, m.leave)
	c.members[m.node.ID].removed = true
	c.note(entry{at: f.Now(), action: removed, node: m.node, cause: underused, reason: why})
	f.Remove(m.node, why)
	for _, j := range slices.Clone(m.jobs) {
		lost := e.lostTime(j)
		e.totals.Count++
		e.totals.LostJobHours += lost.Hours()
		e.totals.LostGPUHours += float64(lost.Hours() * j.Shape().Sum.GPU.Float())
		c.thrift.past.Lose(lost)
		e.stop(j)
	}
}
