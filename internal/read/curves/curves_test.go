package curves

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/experiment/training"
	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/testenv"
	"github.com/rehearse/rehearse/internal/tune"
)

const (
	configs = "config,lr,seed\na,0.001,1\nb,0.1,2\nc,5,3\n"
	points  = "config,step,seconds,loss\na,0,0,9\na,2,20,nan\na,1,10,0.5\nb,1,30,7e16\nc,1,5,0.1\n"
)

func load(t *testing.T, configs, points string) ([]training.Curve, []string, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"x_configs.csv": configs, "x_curves.csv": points} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	set, err := Read(filepath.Join(dir, "x"), "loss")
	if err != nil {
		return nil, nil, err
	}
	return set.In(space(t, "lr"), -1, "")
}

func space(t *testing.T, name string) tune.Space {
	s, err := tune.NewSpace([]tune.ParameterSpec{{Name: name, Kind: tune.Double, Min: "1e-5", Max: "1", Distribution: tune.LogUniform}})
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
		for _, trial := range []training.Trial{{Point: tune.Point{0.009}, Length: 1}, {Point: tune.Point{0.009}, Length: 0.5}, {Point: tune.Point{0.011}, Length: 1}} {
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

func TestAlgoPerfHasItsOwnTimes(t *testing.T) {
	set, err := Read(testenv.Data(t, "curves", "algoperf_curves.csv"), "accuracy")
	if err != nil {
		t.Fatal(err)
	}
	curves, _, err := set.In(space(t, "learning_rate"), -1, "workload=ogbg")
	if err != nil || len(curves) != 25 || curves[0].Duration.Hours() < 1 || curves[0].Duration.Hours() > 8 {
		t.Errorf("got %d curves, %v", len(curves), err)
	}
}

func FuzzTables(f *testing.F) {
	testenv.MinimiseBriefly(f)
	f.Add(configs, points)
	f.Fuzz(func(t *testing.T, configs, points string) {
		if _, _, err := load(t, configs, points); err != nil && !input.IsBad(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}
