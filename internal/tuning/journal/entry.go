// Package journal is the format in which an experiment is recorded: a line of JSON
// for its header, and then one for each start and end of a trial.
package journal

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// FileName is the journal's name in an experiment's directory.
const FileName = "rehearse.jsonl"

// Header is the journal's first line. It holds what must not change while an
// experiment lasts.
type Header struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Metric  string `json:"metric"`
	// Strategy is empty in the service, where the controller applies it.
	Strategy string      `json:"strategy,omitempty"`
	Search   tune.Config `json:"search"`
	// Prefix begins the name of each trial.
	Prefix string `json:"prefix"`
}

// Differs names the first thing in which two experiments differ, or returns "".
func (h *Header) Differs(o *Header) string {
	switch a, b := &h.Search, &o.Search; {
	case h.Name != o.Name:
		return "name"
	case h.Metric != o.Metric || h.Strategy != o.Strategy || a.Direction != b.Direction:
		return "objective"
	// Printing treats a nil list and an empty one alike, as a trip through JSON does.
	case fmt.Sprintf("%q", a.Parameters) != fmt.Sprintf("%q", b.Parameters):
		return "search space"
	case a.Algorithm.Name != b.Algorithm.Name || !maps.Equal(a.Algorithm.Settings, b.Algorithm.Settings):
		return "algorithm or setting"
	case a.Seed != b.Seed:
		return "seed"
	}
	return ""
}

// Entry is a later line of the journal. Exactly one field is set.
type Entry struct {
	Added *Added `json:"add,omitempty"`
	Ended *Ended `json:"end,omitempty"`
	// LostCheckpoint names a finished trial whose checkpoint could not be read.
	LostCheckpoint *tune.ID `json:"lost_checkpoint,omitempty"`
}

// Added records a trial that was handed out. Its ID is the number of those before it.
type Added struct {
	Name string `json:"name"`
	// Values is the proposal's point as text. A Reader sets the point from it.
	Values []string `json:"values"`
	tune.Proposal
	// Position is the trial's place in Katib's list of assignments.
	Position int        `json:"position,omitempty"`
	At       model.Time `json:"at_us,omitempty"`
}

// Ended records how a trial ended. An abandoned trial may end once more. The
// service knows only the first four fields.
type Ended struct {
	ID         tune.ID    `json:"id"`
	State      tune.State `json:"state"`
	Score      Score      `json:"score"`
	Checkpoint bool       `json:"checkpoint"`

	// Dir is the directory of the attempt that ended.
	Dir     string           `json:"dir,omitempty"`
	At      model.Time       `json:"at_us,omitempty"`
	Took    model.Time       `json:"took_us,omitempty"`
	GPUs    int              `json:"gpus,omitempty"`
	Reports []Report         `json:"reports,omitempty"`
	Metrics map[string]Score `json:"metrics,omitempty"`
	Reason  string           `json:"reason,omitempty"`
	// Share is how much of its GPUs was the trial's own, in all. It is 0 if it shared none.
	Share model.Amount `json:"gpu_share,omitempty"`
}

// Outcome returns what the search is told.
func (e *Ended) Outcome() tune.Outcome {
	return tune.Outcome{State: e.State, Score: float64(e.Score), Checkpoint: e.Checkpoint}
}

// Report is one value of the objective, and how long after its start the trial gave it.
type Report struct {
	After model.Time `json:"us"`
	Score Score      `json:"score"`
}

// Score is a number that is stored as null if it is NaN.
type Score float64

// MarshalJSON implements json.Marshaler.
func (s Score) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(s)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(s))
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Score) UnmarshalJSON(text []byte) error {
	*s = Score(math.NaN())
	return json.Unmarshal(text, (*float64)(s))
}
