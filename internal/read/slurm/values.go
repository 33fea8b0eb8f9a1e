// Package slurm reads what a Slurm site can export: sacct's jobs, and the
// cluster from slurm.conf, scontrol, sinfo and sacctmgr.
package slurm

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// isUnset reports whether s is one of Slurm's many words for no value.
func isUnset(s string) bool {
	switch s {
	case "", "Unknown", "None", "NONE", "none", "None assigned", "N/A", "n/a", "(null)", "INVALID":
		return true
	}
	return false
}

func isUnlimited(s string) bool {
	is := func(word string) bool { return strings.EqualFold(s, word) }
	return isUnset(s) || s == "-1" || is("UNLIMITED") || is("INFINITE") || is("Partition_Limit")
}

// firstPartition picks one of those that a job lists until it has started.
func firstPartition(names string) string {
	first, _, _ := strings.Cut(names, ",")
	return first
}

func containsAny(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s, word) })
}

// duration reads M:S, H:M:S, D-H, D-H:M, D-H:M:S, or a number of the bare unit.
// No limit is 0.
func duration(s string, bare model.Time) (model.Time, error) {
	if t, ok := usualDuration(s); ok {
		return t, nil
	}
	if isUnlimited(s) {
		return 0, nil
	}
	minutes, seconds, isClock := strings.Cut(s, ":")
	if isClock && !strings.ContainsAny(minutes, "- ") && !strings.Contains(seconds, ":") {
		s = minutes + "m" + seconds + "s"
	}
	t, err := parse.SpanIn(s, bare)
	return t % model.Never, err
}

// usualDuration reads HH:MM:SS, after a count of days below 1,000 or not, as sacct writes nearly all.
// It reports false for anything else, right or wrong.
func usualDuration(s string) (t model.Time, ok bool) {
	days, clock, hasDays := strings.Cut(s, "-")
	if !hasDays {
		days, clock = "0", s
	}
	if len(days) > 3 || len(clock) != len("HH:MM:SS") || clock[2] != ':' || clock[5] != ':' {
		return 0, false
	}
	for _, field := range [...]struct {
		digits      string
		unit, below model.Time
	}{
		{days, model.Day, 1000}, {clock[:2], model.Hour, 24}, {clock[3:5], model.Minute, 60},
		{clock[6:], model.Second, 60},
	} {
		n, err := strconv.ParseUint(field.digits, 10, 16)
		if err != nil || model.Time(n) >= field.below {
			return 0, false
		}
		t += model.Time(n) * field.unit
	}
	return t, true
}

// scaled reads a number whose suffix, K to P, steps by 1024.
func scaled(s string) (n float64, suffixed bool, err error) {
	power := 0
	if s != "" {
		power = strings.IndexByte("KMGTP", s[len(s)-1]&^('a'-'A')) + 1
	}
	if power > 0 {
		s = s[:len(s)-1]
	}
	n, err = parse.Number(s)
	if power == 0 && err == nil {
		err = checkUngrouped(s)
	}
	return n * math.Pow(1024, float64(power)), power > 0, err
}

// checkUngrouped refuses a number such as 512.000. Slurm writes no fraction without
// a suffix, so a spreadsheet has added either decimals or a mark between thousands.
func checkUngrouped(number string) error {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(number), ".")
	if len(fraction) != 3 || len(whole) > 3 || strings.Trim(whole, "0") == "" {
		return nil
	}
	return input.Errorf("the point in %s could mark decimals or thousands", parse.Quote(number)).
		Fix("write the number in digits alone, as Slurm does")
}

func count(s string) (int, error) {
	n, suffixed, err := scaled(s)
	switch {
	case n > 100*input.MaxNodes:
		return 0, input.Errorf("%s is too large", parse.Quote(s))
	case !suffixed && n != math.Trunc(n):
		return 0, input.Errorf("%s is not a whole number", parse.Quote(s))
	}
	return int(math.Round(n)), err
}

// memory reads a size, in MiB if it has no suffix.
func memory(s string) (model.Bytes, error) {
	n, suffixed, err := scaled(s)
	if !suffixed {
		n *= float64(model.MiB)
	}
	if n > 1<<60 {
		return 0, input.Errorf("%s is too large", parse.Quote(s))
	}
	return model.Bytes(n), err
}

// tres is the trackable resources of a whole job. Zero means not stated.
type tres struct {
	cpus, nodes int
	memory      model.Bytes
	gpus        gpus
	listed      bool // the list was not empty
	others      []string
}

// parseTRES reads "cpu=32,gres/gpu:a100=2,gres/gpu=2,mem=128G,node=1".
func parseTRES(s string) (t tres, err error) {
	if isUnset(s) {
		return t, nil
	}
	for item := range strings.SplitSeq(s, ",") {
		name, value, ok := strings.Cut(strings.TrimSpace(item), "=")
		if !ok {
			return t, input.Errorf("%s is not a list of resources", parse.Quote(s)).
				Fix("expected one such as cpu=8,gres/gpu=1")
		}
		if err := t.set(name, value); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (t *tres) set(name, value string) (err error) {
	t.listed = true
	key := strings.ToLower(name)
	switch kind, _, _ := strings.Cut(key, ":"); {
	case key == "cpu":
		t.cpus, err = count(value)
	case key == "node":
		t.nodes, err = count(value)
	case key == "mem":
		t.memory, err = memory(value)
	case isOfGPUs(kind):
		var n int
		n, err = count(value)
		_, gpuModel, _ := strings.Cut(name, ":")
		t.gpus.of(kind).add(gpuModel, n)
	case kind == "gres/gpumem" || kind == "gres/gpuutil": // measurements
	case strings.HasPrefix(kind, "gres/") || strings.HasPrefix(kind, "license/"):
		t.others = append(t.others, kind)
	}
	return err
}

// number is a JSON number in either of Slurm's forms: plain or null before
// 23.02, and {set, infinite, number} since. Unset, infinite and negative are 0.
type number int64

func (n *number) UnmarshalJSON(b []byte) error {
	var wrapped struct {
		Infinite bool
		Number   float64
	}
	target := any(&wrapped.Number)
	if b[0] == '{' {
		target = &wrapped
	}
	err := json.Unmarshal(b, target)
	*n = number(min(max(0, wrapped.Number), 1<<53))
	if wrapped.Infinite {
		*n = 0
	}
	return err
}

// time returns a number of some unit. Releases differ in how they mark a time as unset: 0, or the top of 32 bits.
func (n number) time(unit model.Time) model.Time {
	if n >= 1<<32-2 || model.Time(n) > model.MaxTime/unit {
		return 0
	}
	return model.Time(n) * unit
}

// words is a JSON list of strings, or one string with commas.
type words []string

func (w *words) UnmarshalJSON(b []byte) error {
	if b[0] == '[' {
		return json.Unmarshal(b, (*[]string)(w))
	}
	var s string
	if b[0] == '"' {
		if err := json.Unmarshal(b, &s); err != nil {
			return err
		}
	}
	*w = list(s)
	return nil
}

func list(s string) []string {
	if isUnset(s) {
		return nil
	}
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' })
}
