package katib

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	api "github.com/kubeflow/katib/pkg/apis/manager/v1beta1"
	"google.golang.org/protobuf/proto"
)

// Each test here holds the service to the right behaviour where the PBT service
// of Katib 0.19 has a defect. docs/reference/katib.md lists them under the same numbers.

func wantTrials(t *testing.T, what string, got, want []*fakeTrial) {
	t.Helper()
	names := func(trials []*fakeTrial) (names []string) {
		for _, t := range trials {
			names = append(names, t.Name)
		}
		return names
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s are %v, want %v", what, names(got), names(want))
	}
}

// moves perturbs every member for some generations, and returns each change of value.
func moves(t *testing.T, p *api.ParameterSpec) (from, to []string) {
	c := start(t, over(pbt(10, "explore=all", "truncation_threshold=0"), p))
	for range 12 {
		for _, trial := range c.generation(10) {
			if parent := c.parent(trial); parent != nil {
				from, to = append(from, parent.text()), append(to, trial.text())
			}
		}
	}
	return from, to
}

func moved(from, to []string, a, b string) bool {
	for i := range from {
		if from[i] == a && to[i] == b {
			return true
		}
	}
	return false
}

func wantAll(t *testing.T, values []string, pattern string) {
	t.Helper()
	legal := regexp.MustCompile("^(" + pattern + ")$")
	for _, v := range values {
		if !legal.MatchString(v) {
			t.Fatalf("value %q does not match %s", v, pattern)
		}
	}
}

func sample(t *testing.T, p *api.ParameterSpec) (values []string) {
	for _, trial := range start(t, using("random", over(pbt(5), p))).ask(1000) {
		values = append(values, trial.text())
	}
	return values
}

func TestDefect00TiedLosersAreReplaced(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.ask(10)
	for i, trial := range parents {
		c.finish(trial, strconv.Itoa(max(i-6, 0)))
	}
	losers := c.childless(parents, c.ask(10))
	if len(losers) != 2 ||
		slices.ContainsFunc(losers, func(l *fakeTrial) bool { return slices.Index(parents, l) > 6 }) {
		t.Errorf("%d were replaced, want 2 of those that scored 0", len(losers))
	}
}

func TestDefect01ExploitTakesTheWinnersCheckpoint(t *testing.T) {
	for _, direction := range []api.ObjectiveType{api.ObjectiveType_MAXIMIZE, api.ObjectiveType_MINIMIZE} {
		e := pbt(10)
		e.Spec.Objective.Type = direction
		c := start(t, e)
		parents, children := c.generation(10), c.ask(10)
		if direction == api.ObjectiveType_MINIMIZE {
			slices.Reverse(parents)
			slices.Reverse(children)
		}
		wantTrials(t, "the replaced", c.childless(parents, children), parents[:2])
		for _, child := range children[:2] {
			if donor := c.parent(child); !slices.Contains(parents[8:], donor) || c.weights(child) != donor.Name {
				t.Errorf("%v: child of %s has the weights of %s, want a winner's", direction, donor.Name,
					c.weights(child))
			}
		}
	}
}

func TestDefect02OnlyExploitersArePerturbed(t *testing.T) {
	c := start(t, over(pbt(10), number("x", api.ParameterType_DOUBLE, "0", "1000", "")))
	c.generation(10)
	for i, child := range c.ask(10) {
		if changed := child.text() != c.parent(child).text(); changed != (i < 2) {
			t.Errorf("member %d went from %s to %s", i, c.parent(child).text(), child.text())
		}
	}
}

func TestDefect03TheBestAlwaysContinue(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.generation(10)
	for range 10 {
		children := c.generation(10)
		wantTrials(t, "the replaced", c.childless(parents, children), parents[:2])
		parents = children
	}
}

func TestDefect04AGenerationTurnsOverAtN(t *testing.T) {
	c := start(t, pbt(5))
	c.generation(5)
	if next := c.ask(1)[0]; next.labels[generationLabel] != "1" || c.parent(next) == nil {
		t.Errorf("the sixth trial has labels %v", next.labels)
	}
}

func TestDefect05ThereAreNLineages(t *testing.T) {
	for _, parallel := range []int{1, 3, 10} {
		c := start(t, pbt(10))
		c.ask(parallel)
		for i := range 80 {
			c.finish(c.trials[i], strconv.Itoa(i*7%10))
			c.ask(1)
		}
		sizes := map[string]int{}
		for _, trial := range c.trials {
			sizes[trial.labels[generationLabel]]++
		}
		// With every member running, a winner's child may belong to a round one ahead or behind.
		if sizes["0"] != 10 || sizes["4"] > 12 || parallel == 1 && sizes["4"] != 10 {
			t.Errorf("parallelism %d: generations have sizes %v", parallel, sizes)
		}
	}
}

func TestDefect06TheExploitCountRoundsUpToAtMostHalf(t *testing.T) {
	for threshold, want := range map[string]int{"0.1": 1, "0.21": 2, "0.5": 2} {
		c := start(t, pbt(5, "truncation_threshold="+threshold))
		parents := c.generation(5)
		var children []*fakeTrial
		for range 5 {
			children = append(children, c.ask(1)...)
		}
		wantTrials(t, "at "+threshold+" the replaced", c.childless(parents, children), parents[:want])
	}
}

// ratios returns each child's value over its parent's, away from the bounds.
func ratios(t *testing.T, resample string) (scaled, other int) {
	c := start(t, pbt(100, "explore=all", "resample_probability="+resample))
	check(t, c.validate())
	c.generation(100)
	for _, child := range c.ask(100) {
		ratio := child.x() / c.parent(child).x()
		if math.Abs(math.Abs(ratio-1)-0.2) < 1e-4 || child.x() == 1000 {
			scaled++
		} else {
			other++
		}
	}
	return scaled, other
}

func TestDefect07ResampleProbabilityWorks(t *testing.T) {
	if _, resampled := ratios(t, "0.5"); resampled < 35 || resampled > 65 {
		t.Errorf("%d of 100 were resampled", resampled)
	}
}

func TestDefect08WhatIsNotResampledIsPerturbed(t *testing.T) {
	if scaled, _ := ratios(t, "0.0"); scaled != 100 {
		t.Errorf("%d of 100 were scaled by 0.8 or 1.2", scaled)
	}
}

func TestDefect09IntsAreWrittenAsInts(t *testing.T) {
	_, to := moves(t, number("x", api.ParameterType_INT, "1", "8", ""))
	wantAll(t, to, "[1-8]")
}

func TestDefect10SmallValuesCanGrow(t *testing.T) {
	from, to := moves(t, number("x", api.ParameterType_INT, "1", "4", ""))
	if !moved(from, to, "1", "2") || !moved(from, to, "3", "4") {
		t.Errorf("small ints never grew: %v to %v", from, to)
	}
	if from, to := moves(t, number("x", api.ParameterType_DOUBLE, "0", "0.2", "0.1")); !moved(from, to, "0", "0.1") {
		t.Errorf("0 never grew: %v to %v", from, to)
	}
}

func TestDefect11ValuesStayOnTheGrid(t *testing.T) {
	_, to := moves(t, number("x", api.ParameterType_INT, "16", "1024", "16"))
	for _, text := range to {
		if n, err := strconv.Atoi(text); err != nil || n%16 != 0 {
			t.Fatalf("%s is not a multiple of 16", text)
		}
	}
	_, to = moves(t, number("x", api.ParameterType_DOUBLE, "0.0001", "0.02", "0.0001"))
	wantAll(t, to, `0\.\d{2,4}`)
}

func TestDefect12SamplesStayInRange(t *testing.T) {
	wantAll(t, sample(t, number("x", api.ParameterType_DOUBLE, "0", "1", "0.6")), `0|0\.6`)
	wantAll(t, sample(t, number("x", api.ParameterType_INT, "1", "9", "3")), "1|4|7")
}

func TestDefect13ListsDoNotWrap(t *testing.T) {
	from, to := moves(t, list(api.ParameterType_DISCRETE, "16", "32", "64", "128"))
	if moved(from, to, "128", "16") || moved(from, to, "16", "128") || !moved(from, to, "64", "128") {
		t.Errorf("discrete values moved from %v to %v", from, to)
	}
	from, to = moves(t, list(api.ParameterType_CATEGORICAL, "1", "2", "3", "4", "5", "6"))
	kept, far := 0, 0
	for i := range from {
		switch gap := (int(to[i][0]) - int(from[i][0]) + 6) % 6; gap {
		case 0:
			kept++
		case 2, 3, 4:
			far++
		}
	}
	if kept < len(from)/2 || far == 0 {
		t.Errorf("of %d categories %d were kept and %d moved past a neighbour", len(from), kept, far)
	}
}

func TestDefect14DoublesNeedNoGrid(t *testing.T) {
	for _, step := range []string{"", "1e-14"} { // a grid this fine would fit in no memory
		values := sample(t, number("x", api.ParameterType_DOUBLE, "0", "1", step))
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(values)))); distinct < 990 {
			t.Errorf("step %q gave %d distinct values of 1000", step, distinct)
		}
	}
}

func TestDefect15DistributionsAreHonoured(t *testing.T) {
	p := number("x", api.ParameterType_DOUBLE, "1e-5", "1", "")
	p.FeasibleSpace.Distribution = api.Distribution_LOG_UNIFORM
	var values []float64
	for _, trial := range start(t, over(pbt(200), p)).ask(200) {
		values = append(values, trial.x())
	}
	slices.Sort(values)
	if values[100] < 0.001 || values[100] > 0.01 {
		t.Errorf("the median is %v, want about 0.003", values[100])
	}
}

func TestDefect16UnusableMetricsRankLast(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.generation(10)
	parents[7].report("")
	parents[8].report("unavailable")
	parents[9].Status.Observation = nil
	wantTrials(t, "the replaced", c.childless(parents, c.ask(10)), parents[7:])
}

func TestDefect17NaNRanksLast(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.generation(10)
	parents[9].report("NaN")
	wantTrials(t, "the replaced", c.childless(parents, c.ask(10)), []*fakeTrial{parents[0], parents[9]})
}

func TestDefect18ARestartChangesNothing(t *testing.T) {
	steady, restarted := start(t, pbt(5)), start(t, pbt(5))
	for range 6 {
		restarted.restart()
		a, b := steady.generation(3), restarted.generation(3)
		for i := range a {
			if a[i].text() != b[i].text() || a[i].labels[generationLabel] != b[i].labels[generationLabel] {
				t.Fatalf("after a restart got %v, want %v", b[i], a[i])
			}
		}
	}
}

func TestDefect19StrangersAreIgnored(t *testing.T) {
	c, namesake := start(t, pbt(5)), start(t, pbt(5))
	parents := c.generation(5)
	req := c.request(5)
	for _, stranger := range namesake.ask(5) {
		stranger.report("1000")
		req.Trials = slices.Insert(req.Trials, 0, stranger.Trial)
	}
	reply, err := c.send(req)
	check(t, err)
	wantTrials(t, "the replaced", c.childless(parents, c.accept(reply)), parents[:1])
}

func TestDefect20EveryRequestIsFilled(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.generation(12)
	for _, spare := range c.ask(25)[10:] {
		if !slices.Contains(parents[8:], c.parent(spare)) {
			t.Errorf("a spare slot went to %v, want a winner's child", spare.labels)
		}
	}
}

func TestDefect21ARepeatGetsTheSameAnswer(t *testing.T) {
	c := start(t, pbt(5))
	c.generation(5)
	first, err := c.send(c.request(2))
	check(t, err)
	c.restart()
	larger, err := c.send(c.request(3))
	check(t, err)
	larger.ParameterAssignments = larger.ParameterAssignments[:2]
	if !proto.Equal(first, larger) {
		t.Errorf("got %v, then %v", first, larger)
	}
}

func TestDefect22NamesFitInALabel(t *testing.T) {
	for _, length := range []int{40, 63} {
		e := pbt(5)
		e.Name = strings.Repeat("e", length)
		name := start(t, e).ask(1)[0].Name
		if !legalName(name+"9999999") || !strings.HasPrefix(name, e.Name[:40]) {
			t.Errorf("the first trial is named %s", name)
		}
	}
}

func TestDefect23TheThresholdIsAtMostHalf(t *testing.T) {
	wantRefusal(t, start(t, pbt(5, "truncation_threshold=0.51")).validate(), "truncation_threshold")
	c := start(t, pbt(5, "truncation_threshold=0"))
	wantTrials(t, "the replaced", c.childless(c.generation(5), c.ask(5)), nil)
}

func TestDefect24RetriesAreBounded(t *testing.T) {
	c := start(t, pbt(5, "max_retries=2"))
	first := c.generation(5)
	failing := first[0]
	for try := range 3 {
		failing.Status.Condition = api.TrialStatus_FAILED
		next := c.ask(1)[0]
		if retried := next.text() == first[0].text() && c.weights(next) == ""; retried != (try < 2) {
			t.Fatalf("failure %d led to x=%s with labels %v", try+1, next.text(), next.labels)
		}
		failing = next
	}
	if c.parent(failing) != first[4] {
		t.Errorf("the member then took after %v, want the winner", failing.labels)
	}
}

func TestDefect25LinksAreKeptAndLostDonorsReplaced(t *testing.T) {
	c := start(t, pbt(10))
	parents := c.generation(10)
	c.ask(0) // the service now believes that all ten have checkpoints
	for _, gone := range parents[8:] {
		check(t, os.RemoveAll(c.path(gone)))
	}
	for _, p := range parents[:8] {
		check(t, os.Symlink("weights", c.path(p, "latest")))
		check(t, os.Symlink("nowhere", c.path(p, "dangling")))
	}
	for _, child := range c.ask(10) {
		latest, _ := os.Readlink(c.path(child, "latest"))
		dangling, _ := os.Readlink(c.path(child, "dangling"))
		if c.weights(child) != c.parent(child).Name || latest != "weights" || dangling != "nowhere" {
			t.Errorf("child of %s has weights %q and links %q, %q", c.parent(child).Name, c.weights(child), latest,
				dangling)
		}
	}
}

func TestDefect26CopiesAreLazyWritableAndPruned(t *testing.T) {
	c := start(t, pbt(5))
	dirs := func() (n int) {
		entries, err := os.ReadDir(c.dir + "/exp")
		check(t, err)
		return len(slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }))
	}
	best := c.generation(5)[4]
	best.report("1000")
	child := c.ask(1)[0]
	if dirs() != 6 {
		t.Errorf("there are %d directories for 6 trials", dirs())
	}
	for path, want := range map[string]os.FileMode{c.path(child): 0o777, c.path(child, "weights"): 0o666} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want && runtime.GOOS != "windows" {
			t.Errorf("%s: got %v, %v, want mode %v", path, info.Mode(), err, want)
		}
	}
	c.finish(child, "0")
	for range 4 {
		c.generation(5)
	}
	if dirs() != len(c.trials) {
		t.Errorf("without pruning %d of %d directories are left", dirs(), len(c.trials))
	}
	c.prune = true
	c.restart()
	for i := range 40 {
		trial := c.ask(1)[0]
		if c.weights(trial) != c.parent(trial).Name {
			t.Fatalf("%s did not get its parent's weights", trial.Name)
		}
		c.finish(trial, fmt.Sprint(i*7%10))
		if i%4 == 0 {
			trial.Status.Condition = api.TrialStatus_FAILED
		}
	}
	if dirs() > 13 || c.weights(best) != best.Name || strings.Contains(c.log.String(), "WARN") {
		t.Errorf("%d directories are left, the best has weights %q, and the log is\n%s", dirs(), c.weights(best),
			&c.log)
	}
}

func TestDefect27BadSettingsAreNamed(t *testing.T) {
	for setting, mention := range map[string]string{
		"n_population=many":        "n_population",
		"n_population=4":           "n_population",
		"n_populaton=10":           `did you mean "n_population"`,
		"suggestion_trial_dir=":    "suggestion_trial_dir",
		"resample_probability=nan": "resample_probability",
		"random_state=1.5":         "random_state",
		"explore=some":             "explore",
	} {
		c := start(t, pbt(5, setting))
		wantRefusal(t, c.validate(), mention)
		_, err := c.send(c.request(1))
		wantRefusal(t, err, mention)
	}
}
