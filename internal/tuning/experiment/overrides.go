package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Overrides are the tune.* settings, which change an experiment without editing
// its file. The zero value changes nothing.
type Overrides struct {
	Algorithm, Stopping, Strategy   string
	Parallel, MaxTrials, Population *int
	MaxTime                         model.Time
	Goal                            *Goal

	maxFailed *failureLimit // nil or unchanged unless it was set
	// settings is keyed by "ALGORITHM.SETTING", so that one list can serve a
	// comparison of algorithms.
	settings map[string]string
}

// none switches off a goal or a stopping rule that the file has.
const none = "none"

// Goal is a score to reach, or none.
type Goal struct{ score *float64 }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Goal) UnmarshalText(text []byte) error {
	if string(text) == none {
		return nil
	}
	score, err := parse.Signed(string(text))
	g.score = &score
	return err
}

// failureLimit is a value for Spec.MaxFailed.
type failureLimit int

// unchanged keeps the file's limit. The zero value cannot, since it stands for none.
const unchanged failureLimit = -1

// UnmarshalText implements encoding.TextUnmarshaler. As in Katib, 0 ends the
// experiment at its first failure, just as 1 does.
func (l *failureLimit) UnmarshalText(text []byte) error {
	n, err := parse.Count(string(text))
	*l = failureLimit(max(n, 1))
	return err
}

// Declare implements config.Section.
func (o *Overrides) Declare(k config.Keys) {
	o.settings = map[string]string{}
	k.Family(config.Family{
		Prefix: "tune", Pattern: "ALGORITHM.SETTING", Names: append(tune.Algorithms(), tune.Stoppers()...),
		Doc: "one of the algorithm's or the early stopper's own settings, by its name in Katib",
		Set: func(e config.Entry) error {
			o.settings[e.Name+"."+e.Field] = e.Value
			return nil
		},
	})
	k = k.Under("tune.")
	k.Add("algorithm", &o.Algorithm,
		"replaces the experiment's algorithm; tune.ALGORITHM.SETTING changes one of an algorithm's own settings").
		OneOf(append([]string{"asha"}, tune.Algorithms()...)...)
	k.Add("early_stopping", &o.Stopping, "replaces the experiment's early-stopping rule").
		OneOf(append([]string{none}, tune.Stoppers()...)...)
	k.Add("parallel", &o.Parallel, "replaces parallelTrialCount").Min("1").Max(strconv.Itoa(MaxParallel))
	k.Add("max_trials", &o.MaxTrials, "replaces maxTrialCount").Min("1").Max(strconv.Itoa(MaxTrials))
	o.maxFailed = new(unchanged)
	k.Add("max_failed", o.maxFailed, "replaces maxFailedTrialCount").OrNone()
	k.Add("max_time", &o.MaxTime, "ends the experiment once it has run for this long").Above("0").OrNone()
	k.Add("population", &o.Population, "replaces PBT's n_population").Min("5").Max("100000")
	k.Add("goal", &o.Goal, "replaces the objective's goal; none removes it")
	k.Add("strategy", &o.Strategy, "which of a trial's reports is its score").OneOf("min", "max", "latest")
}

// Gives reports whether an algorithm's setting of this name was overridden.
func (o *Overrides) Gives(name string) bool {
	keys := slices.Collect(maps.Keys(o.settings))
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasSuffix(key, "."+name) })
}

// Apply returns a changed copy of an experiment.
func (o *Overrides) Apply(s Spec) Spec {
	s.Notes = slices.Clone(s.Notes)
	s.Parallel = *cmp.Or(o.Parallel, &s.Parallel)
	s.MaxTrials = *cmp.Or(o.MaxTrials, &s.MaxTrials)
	if o.maxFailed != nil && *o.maxFailed != unchanged {
		s.MaxFailed = int(*o.maxFailed)
		s.Patient = true
	}
	if o.MaxTime < model.MaxTime {
		s.MaxTime = o.MaxTime
	}
	if o.Goal != nil {
		s.Goal = o.Goal.score
	}
	if o.Strategy != "" {
		s.Objective.Strategy = Strategy(o.Strategy)
	}
	o.chooseAlgorithms(&s)
	s.Search.Algorithm.Settings, s.Stopping.Settings = merged(s.Search.Algorithm.Settings), merged(s.Stopping.Settings)
	settings := merged(o.settings)
	if o.Population != nil {
		settings["pbt."+tune.SettingPopulation] = strconv.Itoa(*o.Population)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch owner, name, _ := strings.Cut(key, "."); owner {
		case s.Search.Algorithm.Name:
			s.Search.Algorithm.Settings[name] = settings[key]
		case s.Stopping.Name:
			s.Stopping.Settings[name] = settings[key]
		default:
			note := fmt.Sprintf("The setting %s has no effect on %s.", parse.Quote("tune."+key), s.Method())
			s.Notes = append(s.Notes, note)
		}
	}
	return s
}

// chooseAlgorithms reads the algorithm "asha" as random search under the rule of
// that name. An algorithm that replaces the file's keeps only the settings that all share.
func (o *Overrides) chooseAlgorithms(s *Spec) {
	shared, own := map[string]string{}, map[string]string{}
	for name, value := range s.Search.Algorithm.Settings {
		if name == tune.SettingSeed || name == tune.SettingTrialDir {
			shared[name] = value
		} else {
			own[name] = value
		}
	}
	if o.Algorithm != "" && o.Algorithm != s.Search.Algorithm.Name {
		s.Search.Algorithm, own = tune.Algorithm{Name: o.Algorithm, Settings: shared}, nil
	}
	if s.Search.Algorithm.Name == "asha" {
		s.Search.Algorithm = tune.Algorithm{Name: "random", Settings: shared}
		if s.Stopping.Name == "asha" {
			own = merged(s.Stopping.Settings, own)
		}
		s.Stopping = tune.Algorithm{Name: "asha", Settings: own}
	}
	if o.Stopping == none {
		s.Stopping = tune.Algorithm{}
	} else if o.Stopping != "" && o.Stopping != s.Stopping.Name {
		s.Stopping = tune.Algorithm{Name: o.Stopping}
	}
}

// merged returns a new map, which is never nil. Later maps win.
func merged(all ...map[string]string) map[string]string {
	m := map[string]string{}
	for _, each := range all {
		maps.Copy(m, each)
	}
	return m
}
