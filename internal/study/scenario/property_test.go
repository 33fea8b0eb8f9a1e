package scenario

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 -rapid.checks=N to explore.
func TestMain(m *testing.M) {
	err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.shrinktime", "5s"))
	if err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawCluster(t *rapid.T) *model.Cluster {
	c := &model.Cluster{}
	for i := range rapid.IntRange(1, 3).Draw(t, "types") {
		nt := model.NodeType{
			Name: fmt.Sprint("type", i), Count: rapid.IntRange(1, 5).Draw(t, "count"),
			GPUModel: oneOf(t, "model", "a", "b"),
			Queues:   oneOf(t, "queues", nil, nil, nil, []string{"x"}, []string{"x", "y"}),
			Resources: model.Resources{
				GPU:    oneOf[model.Amount](t, "gpus", 8, 4, 2, 1, 0) * model.One,
				CPU:    oneOf(t, "cpu", 32*model.One, 8*model.One, model.Unlimited),
				Memory: oneOf(t, "memory", 64*model.GiB, 16*model.GiB, model.Unlimited),
			}.WithNamed("licence", oneOf(t, "licences", 0, 2*model.One)),
		}
		c.Types = append(c.Types, nt)
	}
	at := model.Time(0)
	for range oneOf(t, "resizes", 0, 0, 1, 3) {
		at += model.Time(rapid.IntRange(0, 600).Draw(t, "resize gap")) * model.Second
		c.Resizes = append(c.Resizes, model.Resize{At: at, Type: "type0", Count: rapid.IntRange(0, 6).Draw(t, "size")})
	}
	return c
}

func drawRequest(t *rapid.T) *model.Request {
	r := &model.Request{
		Strategy:  oneOf(t, "strategy", model.Pack, model.Pack, model.Spread, model.StrictPack, model.StrictSpread),
		Models:    oneOf(t, "models", nil, nil, nil, []string{"a"}),
		Exclusive: rapid.IntRange(0, 9).Draw(t, "exclusive") == 9,
	}
	for range oneOf(t, "parts", 1, 1, 1, 2) {
		r.Bundles = append(r.Bundles, model.Bundle{Count: oneOf(t, "bundles", 1, 1, 2, 3), Resources: model.Resources{
			GPU:    model.Units(oneOf(t, "gpu", 1, 0.5, 0.3, 0.7, 2, 4, 8, 0)),
			CPU:    oneOf[model.Amount](t, "cpu", 1, 4, 8, 0) * model.One,
			Memory: oneOf[model.Bytes](t, "memory", 0, 4, 12) * model.GiB,
		}.WithNamed("licence", oneOf(t, "licence", 0, 0, 0, 0, model.One))})
	}
	if rapid.IntRange(0, 9).Draw(t, "total") == 9 {
		gpus := oneOf[model.Amount](t, "total gpus", 3, 9, 16)
		return &model.Request{
			Total: true, Bundles: []model.Bundle{{Count: 1, Resources: model.Resources{GPU: gpus * model.One}}},
		}
	}
	return r
}

func drawWorkload(t *rapid.T) *model.Workload {
	requests := rapid.SliceOfN(rapid.Custom(drawRequest), 1, 6).Draw(t, "requests")
	owners := []*model.Owner{{Queue: "x"}, {Queue: "x", User: "u", Priority: 1}, {Queue: "y"}, model.Nobody}
	endless := rapid.IntRange(0, 4).Draw(t, "some never end") == 4
	w, now := &model.Workload{}, model.Time(0)
	for i := range oneOf(t, "jobs", 3, 15, 50) {
		now += oneOf[model.Time](t, "gap", 0, 0, 1, 20, 200) * model.Second
		j := model.Job{
			ID: fmt.Sprint("j", i), Submit: now, Request: oneOf(t, "request", requests...),
			Owner:     oneOf(t, "owner", owners...),
			Duration:  oneOf[model.Time](t, "duration", 100, 0, 7, 500, 4000) * model.Second,
			TimeLimit: oneOf[model.Time](t, "limit", 0, 60, 5000) * model.Second,
		}
		switch rapid.IntRange(0, 11).Draw(t, "extra") {
		case 8:
			j.Extra = &model.Extra{Hold: 30 * model.Second}
		case 9:
			j.Extra = &model.Extra{Deadline: now + 2*j.Duration + model.Second}
		case 10:
			j.Extra = &model.Extra{After: []string{fmt.Sprint("j", i/2)}}
		case 11:
			if endless {
				j.Duration = model.Never
			}
		}
		w.Jobs = append(w.Jobs, j)
	}
	return w
}

func drawScenario(t *rapid.T) *Scenario {
	return New(nil).WithDocument(&model.Document{Cluster: drawCluster(t), Workload: drawWorkload(t)})
}

func with(s *Scenario, pairs ...string) *Scenario {
	for pair := range slices.Chunk(pairs, 2) {
		s = s.With(model.Setting{Key: pair[0], Value: pair[1]})
	}
	return s
}

// audited plays a scenario to its end and fails on any broken invariant.
func audited(t *rapid.T, s *Scenario, changes ...func(*Run)) (*result.Result, *auditor) {
	res, a := watched(t, s, changes...)
	if len(a.faults) > 0 {
		t.Fatalf("%d faults, the first: %s", len(a.faults), a.faults[0])
	}
	return res, a
}

// watched plays a scenario to its end under an auditor. The changes are made before the first step.
func watched(t rapid.TB, s *Scenario, changes ...func(*Run)) (*result.Result, *auditor) {
	setup, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	a := newAuditor()
	run, err := setup.Start(Options{History: true, Observers: []engine.Observer{a}})
	if err != nil {
		t.Fatal(err)
	}
	a.cluster = run.World().Cluster()
	for _, change := range changes {
		change(run)
	}
	for steps := 0; run.Step(); steps++ {
		if steps > 200_000 {
			t.Fatalf("the run has not ended by %v", run.World().Now())
		}
	}
	res, err := run.Finish(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	a.check(res)
	return res, a
}

// simulatedPolicies leaves out the policy that random jobs cannot feed.
func simulatedPolicies() []string {
	return slices.DeleteFunc(catalog.All.Policies.Names(), func(name string) bool { return name == "recorded" })
}

func TestEveryPolicyKeepsTheBooks(t *testing.T) {
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			placement := oneOf(t, "placement", append([]string{""}, catalog.All.Placements.Names()...)...)
			s := with(drawScenario(t), "policy", name, "placement", placement, "tiresias.threshold", "10m")
			res, _ := audited(t, s)
			for i, rec := range res.Detail.Records {
				// With no limits or faults, only a deadline or a parent's fate can get a job rejected.
				if j := res.Detail.Spec(i); rec.State == result.Rejected && j.Extra == nil {
					t.Fatalf("job %s was rejected: %v", j.ID, res.Dropped)
				}
			}
		}))
	}
}

// neverStarts is the scheduler that no property of safety could fault.
type neverStarts struct{}

func (neverStarts) Enqueue(engine.View, *engine.Job) {}
func (neverStarts) Schedule(p engine.Pass)           { p.RefuseAll(engine.Reason{Cause: model.Behind}) }

func TestTheAuditorFaultsASchedulerThatStartsNothing(t *testing.T) {
	build := func(*control.PolicyBuilder) (engine.Scheduler, error) { return neverStarts{}, nil }
	s := fromTexts(t, "nodes: [{name: n, gpu: 8, count: 1}]", "id,submit,duration,gpus\na,0,10,1\n")
	_, a := watched(t, s.WithCustom(Custom{Policy: &control.Policy{Name: "idle", Build: build}}))
	if len(a.faults) != 1 || !strings.Contains(a.faults[0], "given up on an idle cluster") {
		t.Errorf("the faults are %q", a.faults)
	}
}

// delayingAdmitter holds each job for a time that depends on its number.
type delayingAdmitter struct {
	t       *rapid.T
	arrived []engine.Ref
}

func heldUntil(j *engine.Job) model.Time {
	return j.Eligible() + model.Time(j.Index()*7%5)*40*model.Second
}

func (d *delayingAdmitter) Arrive(_ engine.View, j *engine.Job) {
	d.arrived = append(d.arrived, j.Ref())
}

func (d *delayingAdmitter) Admit(g engine.Gate) {
	for _, ref := range d.arrived {
		switch j := ref.Job(); {
		case !ref.Current():
		case heldUntil(j) <= g.Now():
			g.Admit(j)
		default:
			g.Hold(j, engine.Reason{Cause: model.Limit})
			g.Wake(heldUntil(j))
		}
	}
}

func (d *delayingAdmitter) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started && v.Now() < heldUntil(ev.Job) {
		d.t.Fatalf("job %s started while it was held", ev.Job.ID())
	}
}

func TestEveryPolicyWorksBehindAnAdmitter(t *testing.T) {
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			audited(t, with(drawScenario(t), "policy", name), func(run *Run) {
				if run.Stages.Admitter == nil { // Slurm has its own
					d := &delayingAdmitter{t: t}
					run.Stages.Admitter = d
					run.Watch(d)
				}
			})
		}))
	}
}

func TestIndexChoosesAsAPlainScanDoes(t *testing.T) {
	for _, placement := range catalog.All.Placements {
		if placement.Rule == nil {
			continue // it uses no index
		}
		scanning := &control.Placement{Placer: func(b *control.Builder) (*cluster.Placer, error) {
			return cluster.NewPlacer(b.Cluster, cluster.Scan{Cluster: b.Cluster, Rule: placement.Rule(b)}), nil
		}}
		t.Run(placement.Name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(drawScenario(t), "policy", oneOf(t, "policy", "fifo", "fgd", "easy", "srtf"))
			_, indexed := audited(t, with(s, "placement", placement.Name))
			_, plain := audited(t, s.WithCustom(Custom{Placement: scanning}))
			if diff := gocmp.Diff(plain.log, indexed.log); diff != "" {
				t.Fatalf("starts differ (-scan +index):\n%s", diff)
			}
		}))
	}
}

// With nothing else there and nothing that leaves, only a job that was turned
// away on arrival may fail to run.
func TestAJobThatWasAcceptedRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		c.Resizes = nil
		job := model.Job{ID: "j", Duration: model.Second, Request: drawRequest(t), Owner: &model.Owner{Queue: "x"}}
		s := New(nil).WithDocument(&model.Document{Cluster: c, Workload: &model.Workload{Jobs: []model.Job{job}}})
		res, a := audited(t, with(s, "placement", oneOf(t, "placement", catalog.All.Placements.Names()...)))
		if accepted := a.waited[0] != nil; accepted != (res.Jobs.Completed == 1) {
			t.Fatalf("accepted %v, but the outcome is %+v %v", accepted, res.Jobs, res.Dropped)
		}
	})
}

func shifted(w *model.Workload, by model.Time) *model.Workload {
	later := &model.Workload{Jobs: slices.Clone(w.Jobs)}
	for i := range later.Jobs {
		j := &later.Jobs[i]
		j.Submit += by
		if j.Deadline() < model.Never {
			j.Extra = &model.Extra{Deadline: j.Deadline() + by}
		}
	}
	return later
}

func TestAShiftInTimeChangesNothing(t *testing.T) {
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(drawFaults(t, drawScaled(t, oneOf(t, "autoscaler", catalog.All.Autoscalers.Names()...))),
				"policy", name)
			doc := *s.sources.BuiltIn
			doc.Workload = shifted(doc.Workload, oneOf(t, "shift", 1_000_003*model.Second, 12_345_678))
			_, first := audited(t, s)
			_, later := audited(t, s.WithDocument(&doc))
			if diff := gocmp.Diff(first.log, later.log); diff != "" {
				t.Fatalf("starts differ (-first +later):\n%s", diff)
			}
		}))
	}
}
