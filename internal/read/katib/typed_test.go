package katib

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

func typed(parameter string, command ...string) (*File, error) {
	return Typed{Parameters: []string{parameter}, Metric: "loss", Direction: tune.Minimize, Command: command}.File()
}

func TestParametersAreRead(t *testing.T) {
	for text, want := range map[string]tune.ParameterSpec{
		"p=0..1":             {Kind: tune.Double, Min: "0", Max: "1"},
		"p=-0.5..-.1:0.1":    {Kind: tune.Double, Min: "-0.5", Max: "-.1", Step: "0.1"},
		"p=log:1e-4..1":      {Kind: tune.Double, Min: "1e-4", Max: "1", Distribution: tune.LogUniform},
		"p=int:2..8:2":       {Kind: tune.Int, Min: "2", Max: "8", Step: "2"},
		"p=int:log:1..1e3":   {Kind: tune.Int, Min: "1", Max: "1000", Distribution: tune.LogUniform},
		"p=32,8,1e2":         {Kind: tune.Discrete, List: []string{"32", "8", "1e2"}},
		"p=adam, sgd":        {Kind: tune.Categorical, List: []string{"adam", "sgd"}},
		`p=../a,"[1, 2]",""`: {Kind: tune.Categorical, List: []string{"../a", "[1, 2]", ""}},
	} {
		want.Name = "p"
		if got, err := parseParameter(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
}

func TestBadParametersAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"p":            "no values",
		"2p=0..1":      "not a legal name",
		"p=0-1":        "neither a range nor a list",
		"p=1...5":      "not LOW..HIGH",
		"p=1..0":       "swap them",
		"p=log:0..1":   "above 0",
		"p=lg:1..2":    `did you mean "log"`,
		"p=log:1,2":    "takes a range",
		"p=int:1..2.5": "not a whole number",
		"p=a..b":       "not a finite number",
		"p=a,b,":       "a value is empty",
		"p=a,a":        "listed twice",
	} {
		_, err := parseParameter(text)
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), text) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}

func TestAMetricIsReadThroughColours(t *testing.T) {
	for line, want := range map[string]string{
		"loss = 0.3":                "0.3",
		"\x1b[1;32mloss=0.3\x1b[0m": "0.3",
		"step \x1b[36mloss\x1b[0m=\x1b[35m0.3\x1b[0m": "0.3",
		"\x1b[36mtrain/loss\x1b[0m=0.3":               "",
		"val_\x1b[36mloss=0.3":                        "",
	} {
		got := ""
		if m := patternFor("loss").FindStringSubmatch(line); m != nil {
			got = m[2]
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestOnlyOurBracesAreReplaced(t *testing.T) {
	const lr = "${trialParameters.lr}"
	for word, want := range map[string]string{
		`--lr={lr}`:                  "--lr=" + lr,
		`{"a":{"lr":{lr}}}`:          `{"a":{"lr":` + lr + "}}",
		`{{lr}} {{x}}`:               "{lr} {x}",
		`${lr} ${HOME} {} {a,b} {0}`: "${lr} ${HOME} {} {a,b} {0}",
		`{print $1} {{.Name}}`:       "{print $1} {{.Name}}",
		`model-{epoch}.pt`:           "model-{epoch}.pt",
		`print(f"loss={loss} ok")`:   `print(f"loss={loss} ok")`,
		lr:                           lr,
	} {
		f, err := typed("lr=0..1", "train", "{lr}", word)
		if err != nil || f.Spec.Template.Command[2] != want {
			t.Errorf("%s gave %+v, %v", word, f, err)
		}
	}
	for command, want := range map[string]string{
		"train --lr {lrr}":                `did you mean "lr"`,
		"train {lr} --seed={seed}":        "write {{seed}}",
		"train {lr} ${trialParameters.y}": `unknown parameter "y"`,
		"train --lr 0.1":                  `never uses the parameter "lr"`,
	} {
		_, err := typed("lr=0..1", strings.Fields(command)...)
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", command, err, want)
		}
	}
}

func TestTheNameIsTheScripts(t *testing.T) {
	for command, want := range map[string]string{
		"python -u src/Train_Net.py --out a.py": "train-net",
		"python3 -m models.gpt":                 "models-gpt",
		"./bin/3d_fit --x":                      "d-fit",
		"../9":                                  "unnamed",
		strings.Repeat("abc-", 20):              strings.Repeat("abc-", 9) + "abc",
	} {
		if got := nameFor(strings.Fields(command)); got != want {
			t.Errorf("%s is named %s, want %s", command, got, want)
		}
	}
}

// readBack writes an experiment, and checks that the file has the same search and nothing that Katib refuses.
func readBack(t *testing.T, f *File) *experiment.Spec {
	t.Helper()
	spec, err := f.Prepare(experiment.Overrides{MaxTrials: new(2), Parallel: new(3)}, 7)
	if err != nil {
		t.Fatal(err)
	}
	text, _, err := Write(spec)
	if err != nil {
		t.Fatal(err)
	}
	back, err := prepare(string(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	got := []any{back.Name, back.Search.Parameters, back.Objective, back.Search.Algorithm.Settings, len(back.Notes)}
	want := []any{spec.Name, spec.Search.Parameters, spec.Objective, map[string]string{"random_state": "7"}, 0}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q\n%s", got, want, text)
	}
	return back
}

func TestAPlainCommandIsWrittenAsItIs(t *testing.T) {
	f, err := typed("y=on,null,1e3,No", "python", "train.py", "--y={y}")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"python", "train.py", "--y=${trialParameters.y}"}
	if got := readBack(t, f).Template.Command; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	text, _, _ := Write(&f.Spec)
	for _, quoted := range []string{`"y"`, `"on"`, `"null"`, `"1e3"`, `"No"`} {
		if !strings.Contains(string(text), quoted) {
			t.Errorf("Kubernetes would not read %s as text in\n%s", quoted, text)
		}
	}
}

func FuzzTyped(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add("p=int:log:1..8:2", "--p={p}")
	f.Add(`p=a b,"c,d"`, "cat <<'E'\n{p} {{p}} ${p}\nE")
	f.Fuzz(func(t *testing.T, parameter, word string) {
		file, err := typed(parameter, "sh", "-c", word)
		if err == nil {
			readBack(t, file)
		} else if !input.IsBad(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}
