package curves

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	configs = "config,lr,seed\na,0.001,1\nb,0.1,2\nc,5,3\n"
	points  = "config,step,seconds,loss\na,0,0,9\na,2,20,nan\na,1,10,0.5\nb,1,30,7e16\nc,1,5,0.1\n"
)

func write(t *testing.T, configs, points string) (name string) {
	dir := t.TempDir()
	for name, text := range map[string]string{"x_configs.csv": configs, "x_curves.csv": points} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "x")
}

func load(t *testing.T, configs, points string) ([]training.Curve, []string, error) {
	set, err := Read(write(t, configs, points), "loss", []string{"lr"})
	if err != nil {
		return nil, nil, err
	}
	return set.In(space(t, "lr"), -1, "")
}

func space(t *testing.T, name string) tune.Space {
	s, err := tune.NewSpace([]tune.ParameterSpec{{Name: name, Kind: tune.Double, Min: "1e-5", Max: "1",
		Distribution: tune.LogUniform}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheNearestCurveIsFoundOnTheParametersOwnScale(t *testing.T) {
	semicolons := strings.NewReplacer(",", ";", ".", ",")
	for _, files := range [][2]string{{configs, points}, {semicolons.Replace(configs), semicolons.Replace(points)}} {
		curves, notes, err := load(t, files[0], files[1])
		if err != nil {
			t.Fatal(err)
		}
		model := training.Recorded(space(t, "lr"), -1, curves)
		var got string
		for _, trial := range []training.Request{{Point: tune.Point{0.009}, Length: 1},
			{Point: tune.Point{0.009}, Length: 0.5}, {Point: tune.Point{0.011}, Length: 1}} {
			leg := model.Train(trial, nil)
			got += fmt.Sprintln(leg.Scores, leg.Duration)
		}
		if want := "[0.5 NaN] 20s\n[0.5] 10s\n[7e+16] 30s\n"; got != want || len(notes) != 3 {
			t.Errorf("got %q and %q", got, notes)
		}
	}
}

func TestFaultsArePlaced(t *testing.T) {
	for mention, files := range map[string][2]string{
		"x_curves.csv:7: config":   {configs, points + "d,1,1,1\n"},
		"x_curves.csv:7: loss":     {configs, points + "b,2,40,good\n"},
		"x_curves.csv:7: this":     {configs, points + "b,2,1,1\n"},
		"x_configs.csv:5: config":  {configs + "a,1,1\n", points},
		"x_configs.csv:5: LR":      {strings.Replace(configs, "lr", "LR", 1) + "d,n/a,1\n", points + "d,1,1,1\n"},
		`unknown column "lr"`:      {strings.Replace(configs, "lr", "rate", 1), points},
		"trial.where=workload=1":   {strings.Replace(configs, "seed", "workload", 1), points},
		"the columns config, step": {configs, "run,epoch,loss\n1,1,1\n"},
	} {
		if _, _, err := load(t, files[0], files[1]); !input.IsBad(err) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %s", err, mention)
		}
	}
}

func TestThousandsAreNotTakenForDecimals(t *testing.T) {
	set, err := Read(write(t, "config,lr,batch\na,0.5,\"1,024\"\nb,0.25,512\nc,0.5,8\n", points), "loss",
		[]string{"batch"})
	if err != nil || set.Rows[0].Values[1] != "1024" {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestACategoryMayHoldAComma(t *testing.T) {
	layers, err := tune.NewSpace([]tune.ParameterSpec{{Name: "layers", Kind: tune.Categorical,
		List: []string{"64,32", "0.5"}}})
	if err != nil {
		t.Fatal(err)
	}
	set, err := Read(write(t, "config;layers\na;64,32\nb;0,5\nc;8\n", points), "loss", nil)
	if err != nil {
		t.Fatal(err)
	}
	curves, _, err := set.In(layers, -1, "")
	if err != nil || len(curves) != 2 || curves[0].Point[0] != 0 || curves[1].Point[0] != 1 {
		t.Errorf("got %v, %v", curves, err)
	}
}

// Trial 0 had a third of the budget, and trial 1 all of it.
func TestAHyperbandRunIsReplayedAtTheLengthAskedFor(t *testing.T) {
	dir := t.TempDir()
	journal := `{"version":1,"metric":"loss","search":{"parameters":[` +
		`{"name":"lr","type":"double","min":"0","max":"1"},{"name":"n","type":"int","min":"1","max":"9"}],` +
		`"direction":"minimize","algorithm":{"name":"hyperband","settings":{"resource_name":"n","r_l":"9"}}}}
{"add":{"values":["0.1","3"],"parent":-1}}
{"add":{"values":["0.9","9"],"parent":-1}}
{"end":{"id":0,"state":"succeeded","took_us":3000000,` +
		`"reports":[{"us":1000000,"score":3},{"us":2000000,"score":2},{"us":3000000,"score":1}]}}
{"end":{"id":1,"state":"succeeded","took_us":9000000,"reports":[{"us":9000000,"score":7}]}}
`
	if err := os.WriteFile(filepath.Join(dir, "rehearse.jsonl"), []byte(journal), 0o644); err != nil {
		t.Fatal(err)
	}
	set, err := Read(dir, "loss", nil)
	if err != nil {
		t.Fatal(err)
	}
	curves, _, err := set.In(space(t, "lr"), -1, "")
	if err != nil {
		t.Fatal(err)
	}
	for length, want := range map[float64]string{1.0 / 9: "[3] 1s", 3.0 / 9: "[3 2 1] 3s", 1: "[7] 9s"} {
		model := training.Recorded(space(t, "lr"), -1, curves)
		leg := model.Train(training.Request{Point: tune.Point{0.1}, Length: length}, nil)
		if got := fmt.Sprint(leg.Scores, " ", leg.Duration); got != want {
			t.Errorf("a length of %.2f gave %s, want %s", length, got, want)
		}
	}
}

func TestAlgoPerfHasItsOwnTimes(t *testing.T) {
	set, err := Read(testkit.Data(t, "curves", "algoperf_curves.csv"), "accuracy", []string{"learning_rate"})
	if err != nil {
		t.Fatal(err)
	}
	curves, _, err := set.In(space(t, "learning_rate"), -1, "workload=ogbg")
	if err != nil || len(curves) != 25 || curves[0].Duration.Hours() < 1 || curves[0].Duration.Hours() > 8 {
		t.Errorf("got %d curves, %v", len(curves), err)
	}
}

func FuzzTables(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(configs, points)
	f.Fuzz(func(t *testing.T, configs, points string) {
		if _, _, err := load(t, configs, points); err != nil && !input.IsBad(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}
