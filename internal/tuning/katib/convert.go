package katib

import (
	"cmp"
	"hash/fnv"
	"math"
	"regexp"
	"strings"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// maxName is the length of a Kubernetes label value, which a trial's name becomes.
const maxName = 63

// legalName reports whether Kubernetes would accept the name, which also makes
// it safe as a directory's.
func legalName(name string) bool { return len(name) <= maxName && namePattern.MatchString(name) }

var namePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// describe translates an experiment. It leaves most checks to package tune.
func describe(e *api.Experiment) (*journal.Header, error) {
	spec := e.GetSpec()
	h := &journal.Header{Name: e.GetName(), Metric: spec.GetObjective().GetObjectiveMetricName()}
	switch {
	case !legalName(h.Name):
		return nil, input.Errorf("the experiment's name %s is not legal", parse.Quote(h.Name)).
			Fix("use 1 to %d lower-case letters, digits and inner hyphens", maxName)
	case h.Metric == "":
		return nil, input.Errorf("it is empty").In("objectiveMetricName")
	}
	// Without random_state, experiments differ by name but each is repeatable.
	seed := fnv.New32a()
	seed.Write([]byte(h.Name))
	h.Search = tune.Config{
		Direction: tune.Direction(strings.ToLower(spec.GetObjective().GetType().String())),
		Algorithm: tune.Algorithm{Name: spec.GetAlgorithm().GetAlgorithmName(), Settings: map[string]string{}},
		Seed:      random.Seed(seed.Sum32()),
	}
	for _, s := range spec.GetAlgorithm().GetAlgorithmSettings() {
		h.Search.Algorithm.Settings[s.GetName()] = s.GetValue()
	}
	for _, p := range spec.GetParameterSpecs().GetParameters() {
		space := p.GetFeasibleSpace()
		h.Search.Parameters = append(h.Search.Parameters, tune.ParameterSpec{
			Name: p.GetName(), Kind: tune.Kind(strings.ToLower(p.GetParameterType().String())),
			Min: space.GetMin(), Max: space.GetMax(), Step: space.GetStep(), List: space.GetList(),
			Distribution: distribution(space.GetDistribution()),
		})
	}
	return h, nil
}

func distribution(d api.Distribution) tune.Distribution {
	known := map[api.Distribution]tune.Distribution{
		api.Distribution_DISTRIBUTION_UNSPECIFIED: tune.Uniform,
		api.Distribution_UNIFORM:                  tune.Uniform,
		api.Distribution_LOG_UNIFORM:              tune.LogUniform,
		api.Distribution_NORMAL:                   tune.Normal,
		api.Distribution_LOG_NORMAL:               tune.LogNormal,
	}
	return cmp.Or(known[d], tune.Distribution(d.String()))
}

func stateOf(t *api.Trial) tune.State {
	switch t.GetStatus().GetCondition() {
	case api.TrialStatus_SUCCEEDED:
		return tune.Succeeded
	case api.TrialStatus_EARLYSTOPPED:
		return tune.Stopped
	case api.TrialStatus_FAILED, api.TrialStatus_KILLED, api.TrialStatus_METRICSUNAVAILABLE:
		return tune.Failed
	}
	return tune.Running
}

func scoreOf(t *api.Trial, metric string) float64 {
	for _, m := range t.GetStatus().GetObservation().GetMetrics() {
		if m.GetName() == metric {
			return tune.ParseScore(m.GetValue())
		}
	}
	return math.NaN()
}

func pointOf(t *api.Trial, space tune.Space) (point tune.Point, ok bool) {
	values := make([]string, len(space))
	for _, a := range t.GetSpec().GetParameterAssignments().GetAssignments() {
		if i := space.Index(a.GetName()); i >= 0 {
			values[i] = a.GetValue()
		}
	}
	return space.Parse(values)
}
