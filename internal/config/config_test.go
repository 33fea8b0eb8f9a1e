package config_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

type kitchen struct {
	oven    string
	timer   model.Time
	recipes config.Paths
	cooks   map[string]cook
}

func (s *kitchen) Declare(k config.Keys) {
	k.Add("oven.kind", &s.oven, "how it heats").OneOf("gas", "wood").Default("gas").Main()
	k.Add("oven.timer", &s.timer, "when it rings").Default("5m").Above("0").Max("1h")
	k.Add("recipes", &s.recipes, "files")
	config.Named(k, config.Family{Prefix: "cook", Pattern: "NAME", Remedy: "write cook.NAME.pans"}, &s.cooks)
}

type cook struct{ pans, knives int }

func (c *cook) Declare(k config.Keys) {
	k.Add("pans", &c.pans, "how many").Default("2")
	k.Add("knives", &c.knives, "how many")
}

var sections = []config.Section{&kitchen{}}

func parse(t *testing.T, pairs ...string) (*config.Values, error) {
	t.Helper()
	var given []model.Setting
	for _, pair := range pairs {
		s, err := config.Split(pair)
		if err != nil {
			t.Fatal(err)
		}
		given = append(given, s)
	}
	return config.Parse(sections, nil, given)
}

func TestLaterSettingsWinAndDefaultsFillIn(t *testing.T) {
	values, err := parse(t, "oven.kind=gas", "oven=WOOD", "cook.a.b.knives=3", "cook.c.pans=1")
	if err != nil {
		t.Fatal(err)
	}
	got := config.Get[kitchen](values)
	if got.oven != "wood" || got.timer != 5*model.Minute {
		t.Errorf("the oven is %q for %v", got.oven, got.timer)
	}
	if got.cooks["a.b"] != (cook{pans: 2, knives: 3}) || got.cooks["c"] != (cook{pans: 1}) {
		t.Errorf("the cooks are %+v", got.cooks)
	}
	if fresh := config.Get[kitchen](config.Defaults(sections)); fresh.oven != "gas" || len(fresh.cooks) > 0 {
		t.Errorf("parsing changed the defaults to %+v", fresh)
	}
}

func TestBadSettingsNameCauseAndRemedy(t *testing.T) {
	for pair, want := range map[string]string{
		"oven.timer=0":  "it must be more than 0",
		"oven.timer=2h": "it must be at most 1h",
		"oven=wod":      `did you mean "wood"`,
		"oven.timr=1m":  `did you mean "oven.timer"`,
		"cook.pans=1":   "write cook.NAME.pans",
		"cook.a.pan=1":  `did you mean "pans"`,
	} {
		if _, err := parse(t, pair); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pair, err, want)
		}
	}
}

func TestTheFingerprintTellsWhichSpellingOfAKeyCameLast(t *testing.T) {
	for want, pairs := range map[string][]string{
		`"oven"="wood" "oven.kind"="gas"`:                          {"oven.kind=gas", "oven=wood"},
		`"oven"="wood" "oven.kind"="gas" "oven.kind came last"=""`: {"oven=wood", "oven.kind=gas"},
	} {
		values, err := parse(t, pairs...)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		err = values.Fingerprint(&got, nil)
		if err != nil || strings.ReplaceAll(got.String(), "\n", " ") != want+" " {
			t.Errorf("%v: got %q, %v; want %s", pairs, got.String(), err, want)
		}
	}
}

func TestAListedFileMayHaveACommaInItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("soup,jan.txt", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	doc, err := yamldoc.Load("-", strings.NewReader(`recipes: ["soup,jan.txt", "pie.txt,tart.txt"]`))
	if err != nil {
		t.Fatal(err)
	}
	file, err := config.Defaults(sections).ReadFile(doc)
	if err != nil {
		t.Fatal(err)
	}
	values, err := config.Parse(sections, nil, file.Settings)
	if err != nil {
		t.Fatal(err)
	}
	want := config.Paths{"soup,jan.txt", "pie.txt", "tart.txt"}
	if got := config.Get[kitchen](values).recipes; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
