package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// checkCause tests a cause by its meaning, against the nodes themselves.
func (a *auditor) checkCause(v engine.View, j *engine.Job, cause model.Cause) {
	s := j.Class().Shape()
	fits := v.Fits(s)
	switch {
	case cause.NoRoom() && fits:
		a.failf("at %v job %s fits, but is said to wait for: %v", v.Now(), j.ID(), cause)
	case cause.NoRoom() && cause != naiveLack(a.cluster, s):
		a.failf("at %v job %s is said to wait for %v, not %v", v.Now(), j.ID(), cause, naiveLack(a.cluster, s))
	case cause == model.Limit && !fits && !v.Autoscaled():
		a.failf("at %v job %s is said to wait for a limit, but would not fit without it", v.Now(), j.ID())
	}
}

// naiveLack says why a shape does not fit, by trying it with fewer demands and adding up all that is free.
func naiveLack(c *cluster.Cluster, s *cluster.Shape) model.Cause {
	gpuOnly, anyGroup, unruled := *s.Request, *s.Request, *s.Request
	unruled.Bundles = slices.Clone(unruled.Bundles)
	gpuOnly.Bundles, gpuOnly.Total = nil, false
	for _, p := range s.Parts {
		gpus := model.Resources{GPU: p.Need.GPU, Named: p.Need.Named}
		gpuOnly.Bundles = append(gpuOnly.Bundles, model.Bundle{Resources: gpus, Count: p.Count, Pod: p.Need.Pod})
	}
	anyGroup.Models, anyGroup.Where, anyGroup.Bundles = nil, nil, slices.Clone(anyGroup.Bundles)
	for i := range anyGroup.Bundles {
		anyGroup.Bundles[i].Resources = anyGroup.Bundles[i].OfAnyModel()
		unruled.Bundles[i].Pod = nil
	}
	open := freeFor(c, s, (*cluster.Node).Open)
	closed := freeFor(c, s, func(n *cluster.Node) bool { return n.State == cluster.Draining })
	has, down, wants := open.GPU, closed.GPU, s.Sum.GPU
	if wants == 0 {
		has, down, wants = open.CPU, closed.CPU, s.Sum.CPU
	}
	isUsedUp := func(want model.Named) bool { return open.NamedAmount(want.Name) < want.Amount }
	switch {
	case c.Filters(s) && c.Fits(c.Shape(&unruled, s.Pool)):
		return model.Fragmented
	case s.Sum.GPU > 0 && c.Fits(c.Shape(&gpuOnly, s.Pool)):
		return model.Stranded
	case c.Fits(c.Shape(&anyGroup, s.Pool)):
		return model.WrongModel
	case has < max(wants, 1) && has+down >= max(wants, 1):
		return model.NodesDown
	case has < wants || slices.ContainsFunc(s.Sum.Named, isUsedUp):
		return model.Full
	case open.CPU < s.Sum.CPU || open.Memory < s.Sum.Memory:
		return model.Stranded
	}
	return model.Fragmented
}

func freeFor(c *cluster.Cluster, s *cluster.Shape, counts func(*cluster.Node) bool) (free model.Resources) {
	for _, n := range c.Nodes {
		if s.Uses(n.Group) && counts(n) {
			for i, has := range n.Group.Resources.Named {
				free = free.WithNamed(has.Name, free.NamedAmount(has.Name)+n.Named[i])
			}
			free.GPU += n.GPU
			free.CPU = min(free.CPU+n.CPU, model.Unlimited)
			free.Memory = min(free.Memory+n.Memory, model.Unlimited)
		}
	}
	return free
}

func (a *auditor) noteRounds(j *engine.Job) {
	round := j.Class().Queue().Rounds()
	if round != a.rounds[j.Index()] {
		a.passOver(j)
	}
	a.rounds[j.Index()] = round
}

// passOver is for a job that did not start in the round that it waited for.
func (a *auditor) passOver(j *engine.Job) {
	if span := a.awaited[j.Index()]; span > 0 {
		a.waited[j.Index()][model.NextRound] -= span
		a.waited[j.Index()][model.Behind] += span
	}
	delete(a.awaited, j.Index())
}

func TestOnlyJobsThatARoundStartsWaitedForIt(t *testing.T) {
	// One GPU frees at a time, so each job waits once for a round, and otherwise for the others.
	jobs := "id,submit,duration,gpus\n"
	for _, id := range strings.Fields("a b c d e f g h") {
		jobs += id + ",0,1,1\n"
	}
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 1, count: 1}]", jobs,
		"policy", "tiresias", "tiresias.interval", "60"))
	for cause, want := range map[model.Cause]float64{model.NextRound: 7 * 59, model.Full: 28, model.Behind: 21 * 59} {
		if got := res.WaitByCause[cause].Amount * 3600; !near(got, want) {
			t.Errorf("%v: got %v s, want %v", cause, got, want)
		}
	}
}

func TestALimitIsBlamedOnlyWhileThereIsRoom(t *testing.T) {
	const jobs = "id,submit,duration,gpus,user\na,0,3h,4,ann\nb,0,1h,4,bo\nc,0,1h,4,ann\n"
	for _, policy := range []string{"fifo", "kubernetes"} {
		res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 8}]", jobs, "policy", policy, "site.cap.c.jobs", "1"))
		full, limit := res.WaitByCause[model.Full].Amount, res.WaitByCause[model.Limit].Amount
		if full != 1 || limit != 2 {
			t.Errorf("%s: got %v h full and %v h at the limit, want 1 and 2", policy, full, limit)
		}
	}
}

func TestAStuckJobMakesNoMoreGPUsFragmentedThanItWants(t *testing.T) {
	// Each of ten nodes keeps 3 of its 8 GPUs free for an hour.
	jobs := "id,submit,duration,gpus\n"
	for _, id := range strings.Fields("a b c d e f g h i j") {
		jobs += id + ",0,1h,5\n"
	}
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 8, count: 10}]", jobs+"stuck,0,1h,4\n"))
	if got := res.Fragmentation * res.GPUHours; !near(got, 4) {
		t.Errorf("%v GPU-hours are fragmented, want 4", got)
	}
}

func TestAUsedUpLicenceIsNoFragmentation(t *testing.T) {
	const job = "{submit: 0, duration: 1h, bundles: [{GPU: 1, licence: 1}]}"
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 8, count: 1, resources: {licence: 1}}]",
		"jobs: ["+job+", "+job+"]"))
	if got := res.WaitByCause[model.Full].Amount; got != 1 {
		t.Errorf("got %v h with the cluster full, want 1", got)
	}
}
