package tune

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Algorithm names a search algorithm or a stopping rule, with its settings as text.
type Algorithm struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings,omitempty"`
}

// Settings that every search algorithm takes.
const (
	SettingSeed = "random_state"
	// SettingTrialDir is where a trial expects its checkpoint. Only hosts act on it.
	SettingTrialDir = "suggestion_trial_dir"
)

// settings hands an algorithm its values and remembers the first fault, so that
// a constructor reads straight through. A name that nobody asked for is a fault.
type settings struct {
	Algorithm
	known []string
	err   error
}

func (s *settings) text(name string) (value string, given bool) {
	s.known = append(s.known, name)
	value, given = s.Settings[name]
	return strings.TrimSpace(value), given
}

func (s *settings) fail(name string, err *input.Error) {
	if s.err == nil {
		s.err = err.In(name)
	}
}

func (s *settings) number(name string, fallback, low, high float64) float64 {
	text, given := s.text(name)
	if !given {
		return fallback
	}
	v := ParseScore(text)
	if math.IsNaN(v) || v < low || v > high {
		s.fail(name, input.Errorf("%q is not a number from %v to %v", text, low, high))
		return fallback
	}
	return v
}

func (s *settings) integer(name string, fallback, low, high int) int {
	text, given := s.text(name)
	if !given {
		return fallback
	}
	v, err := strconv.Atoi(text)
	if err != nil || v < low || v > high {
		s.fail(name, input.Errorf("%q is not an integer from %d to %d", text, low, high))
		return fallback
	}
	return v
}

// choice returns one of the options; the first is the default.
func (s *settings) choice(name string, options ...string) string {
	text, given := s.text(name)
	switch {
	case slices.Contains(options, text):
		return text
	case given:
		s.fail(name, input.Unknown("value", text, options))
	}
	return options[0]
}

// finish returns the first fault. An unknown name goes first, because a
// misspelling also leaves the intended setting missing.
func (s *settings) finish() error {
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if !slices.Contains(s.known, name) {
			return input.Unknown(s.Name+" setting", name, s.known).In(name)
		}
	}
	return s.err
}
