package katib

import (
	"testing"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/protobuf/proto"

	"github.com/rehearse/rehearse/internal/testkit"
)

// FuzzRequest holds the lazy decoder to the generated one.
func FuzzRequest(f *testing.F) {
	testkit.MinimiseBriefly(f)
	seed, err := proto.Marshal(&api.GetSuggestionsRequest{
		Experiment: pbt(5), CurrentRequestNumber: 1, TotalRequestNumber: 4,
		Trials: []*api.Trial{{Name: "a", Status: &api.TrialStatus{Condition: api.TrialStatus_FAILED}}, {}, {Name: "c"}},
	})
	check(f, err)
	f.Add(seed)
	f.Add(seed[:len(seed)-7])
	f.Fuzz(func(t *testing.T, wire []byte) {
		var lazy request
		var want api.GetSuggestionsRequest
		lazyErr := lazy.unmarshal(wire)
		if proto.Unmarshal(wire, &want) != nil {
			return
		}
		check(t, lazyErr)
		for _, w := range lazy.trials {
			trial, err := w.decode()
			check(t, err)
			if string(w.name) != trial.Name {
				t.Errorf("the name is %q, want %q", w.name, trial.Name)
			}
			lazy.Trials = append(lazy.Trials, trial)
		}
		if !proto.Equal(&lazy.GetSuggestionsRequest, &want) {
			t.Errorf("got %v, want %v", &lazy.GetSuggestionsRequest, &want)
		}
	})
}
