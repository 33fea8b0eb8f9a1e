package katib

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rehearse/rehearse/internal/testkit"
)

// controller plays Katib's part against a service on loopback.
type controller struct {
	t      testing.TB
	dir    string
	prune  bool
	log    lockedBuffer
	conn   *grpc.ClientConn
	stop   func()
	exp    *api.Experiment
	trials []*fakeTrial
}

type fakeTrial struct {
	*api.Trial
	labels map[string]string
	hidden bool // as a trial with no metrics is
}

type lockedBuffer struct {
	sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.buffer.String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func number(name string, kind api.ParameterType, low, high, step string) *api.ParameterSpec {
	return &api.ParameterSpec{Name: name, ParameterType: kind,
		FeasibleSpace: &api.FeasibleSpace{Min: low, Max: high, Step: step}}
}

func list(kind api.ParameterType, values ...string) *api.ParameterSpec {
	return &api.ParameterSpec{Name: "x", ParameterType: kind, FeasibleSpace: &api.FeasibleSpace{List: values}}
}

// pbt returns an experiment that maximises "score" over x. Settings are NAME=VALUE.
func pbt(population int, settings ...string) *api.Experiment {
	e := &api.Experiment{Name: "exp", Spec: &api.ExperimentSpec{
		Objective: &api.ObjectiveSpec{Type: api.ObjectiveType_MAXIMIZE, ObjectiveMetricName: "score"},
		Algorithm: &api.AlgorithmSpec{AlgorithmName: "pbt"},
		ParameterSpecs: &api.ExperimentSpec_ParameterSpecs{
			Parameters: []*api.ParameterSpec{number("x", api.ParameterType_DOUBLE, "1", "1000", "")},
		},
	}}
	settings = append([]string{"suggestion_trial_dir=/ckpt", "n_population=" + strconv.Itoa(population)}, settings...)
	for _, s := range settings {
		name, value, _ := strings.Cut(s, "=")
		e.Spec.Algorithm.AlgorithmSettings = append(e.Spec.Algorithm.AlgorithmSettings,
			&api.AlgorithmSetting{Name: name, Value: value})
	}
	return e
}

func over(e *api.Experiment, p ...*api.ParameterSpec) *api.Experiment {
	e.Spec.ParameterSpecs.Parameters = p
	return e
}

func using(algorithm string, e *api.Experiment) *api.Experiment {
	e.Spec.Algorithm = &api.AlgorithmSpec{AlgorithmName: algorithm}
	return e
}

func start(t testing.TB, e *api.Experiment) *controller {
	c := &controller{t: t, dir: testkit.Scratch(t), exp: e}
	c.restart()
	t.Cleanup(func() { c.stop() })
	return c
}

func (c *controller) restart() {
	if c.stop != nil {
		c.stop()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(c.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- Serve(ctx, listener, Options{DataDir: c.dir, Prune: c.prune, Log: &c.log}) }()
	c.dial(listener.Addr().String())
	c.stop = sync.OnceFunc(func() {
		cancel()
		check(c.t, <-done)
		check(c.t, c.conn.Close())
	})
}

func (c *controller) dial(address string) {
	var err error
	c.conn, err = grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy())
	check(c.t, err)
}

func (c *controller) validate() error {
	_, err := api.NewSuggestionClient(c.conn).ValidateAlgorithmSettings(context.Background(),
		&api.ValidateAlgorithmSettingsRequest{Experiment: c.exp})
	return err
}

func (c *controller) request(n int) *api.GetSuggestionsRequest {
	req := &api.GetSuggestionsRequest{Experiment: c.exp, CurrentRequestNumber: int32(n),
		TotalRequestNumber: int32(len(c.trials) + n)}
	for _, t := range slices.Backward(c.trials) {
		if !t.hidden {
			req.Trials = append(req.Trials, t.Trial)
		}
	}
	return req
}

func (c *controller) send(req *api.GetSuggestionsRequest) (*api.GetSuggestionsReply, error) {
	return api.NewSuggestionClient(c.conn).GetSuggestions(context.Background(), req)
}

// ask gets n trials and starts them.
func (c *controller) ask(n int) []*fakeTrial {
	c.t.Helper()
	reply, err := c.send(c.request(n))
	check(c.t, err)
	if len(reply.ParameterAssignments) != n {
		c.t.Fatalf("asked for %d trials, got %d", n, len(reply.ParameterAssignments))
	}
	return c.accept(reply)
}

func (c *controller) accept(reply *api.GetSuggestionsReply) []*fakeTrial {
	first := len(c.trials)
	for _, a := range reply.ParameterAssignments {
		c.trials = append(c.trials, &fakeTrial{labels: a.Labels, Trial: &api.Trial{
			Name: a.TrialName,
			Spec: &api.TrialSpec{Objective: c.exp.Spec.Objective,
				ParameterAssignments: &api.TrialSpec_ParameterAssignments{Assignments: a.Assignments}},
			Status: &api.TrialStatus{Condition: api.TrialStatus_RUNNING, StartTime: "2025-01-01T00:00:00Z"},
		}})
	}
	return slices.Clone(c.trials[first:])
}

func (c *controller) path(t *fakeTrial, elem ...string) string {
	return filepath.Join(append([]string{c.dir, c.exp.Name, t.Name}, elem...)...)
}

// weights returns the trial's checkpoint, or "" if it has none.
func (c *controller) weights(t *fakeTrial) string {
	text, _ := os.ReadFile(c.path(t, "weights"))
	return string(text)
}

// finish saves the trial's name as its checkpoint and reports a score.
func (c *controller) finish(t *fakeTrial, score string) {
	check(c.t, os.WriteFile(c.path(t, "weights"), []byte(t.Name), 0o644))
	t.report(score)
}

// generation runs n trials, of which a later one scores higher.
func (c *controller) generation(n int) []*fakeTrial {
	c.t.Helper()
	trials := c.ask(n)
	for i, t := range trials {
		c.finish(t, strconv.Itoa(i))
	}
	return trials
}

func (c *controller) parent(t *fakeTrial) *fakeTrial {
	if i := slices.IndexFunc(c.trials, func(p *fakeTrial) bool { return p.Name == t.labels[parentLabel] }); i >= 0 {
		return c.trials[i]
	}
	return nil
}

// childless returns the parents that no child names.
func (c *controller) childless(parents, children []*fakeTrial) []*fakeTrial {
	return slices.DeleteFunc(slices.Clone(parents), func(p *fakeTrial) bool {
		return slices.ContainsFunc(children, func(t *fakeTrial) bool { return c.parent(t) == p })
	})
}

func (t *fakeTrial) report(score string) {
	t.Status.Condition, t.Status.CompletionTime = api.TrialStatus_SUCCEEDED, "2025-01-01T00:10:00Z"
	t.Status.Observation = &api.Observation{Metrics: []*api.Metric{{Name: "score", Value: score}}}
}

func (t *fakeTrial) text() string { return t.Spec.ParameterAssignments.Assignments[0].Value }

func (t *fakeTrial) x() float64 {
	x, _ := strconv.ParseFloat(t.text(), 64)
	return x
}
