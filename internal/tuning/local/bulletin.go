package local

import (
	"encoding/json"
	"math"
	"os"
	"time"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

const (
	bulletinName = "rehearse.status"
	// bulletinEvery is how far behind the trials' reports a bulletin may be.
	bulletinEvery = 250 * time.Millisecond
)

// bulletin is what an onlooker cannot learn from the journal. No run depends on it.
type bulletin struct {
	Stopping  string            `json:"early_stopping,omitempty"`
	Goal      *float64          `json:"goal,omitempty"`
	MaxTrials int               `json:"max_trials,omitempty"`
	Ending    experiment.Ending `json:"ending"`
	// Written is when the experiment's clock stood at At.
	Written time.Time            `json:"written"`
	At      model.Time           `json:"at_us"`
	Running map[tune.ID]underway `json:"running,omitempty"`
}

// underway is an attempt that has not ended.
type underway struct {
	Dir    string        `json:"dir"`
	Began  model.Time    `json:"began_us"`
	Latest journal.Score `json:"latest"`
}

// post replaces the bulletin whole. A failure costs only an onlooker's details, so it is ignored.
func (r *runner) post() {
	spec := r.run.Spec
	b := bulletin{
		Stopping: spec.Stopping.Name, Goal: spec.Goal, MaxTrials: spec.MaxTrials, Ending: r.run.Ending(),
		Written: time.Now(), At: r.now(), Running: map[tune.ID]underway{},
	}
	for id, a := range r.attempts {
		u := underway{Dir: a.dir, Began: r.before + span(a.began.Sub(r.began)), Latest: journal.Score(math.NaN())}
		if len(a.reports) > 0 {
			u.Latest = journal.Score(a.latest)
		}
		b.Running[id] = u
	}
	const draft = bulletinName + ".new"
	text, err := json.Marshal(b)
	if err == nil {
		err = r.store.Root().WriteFile(draft, text, 0o644)
	}
	if err == nil {
		_ = r.store.Root().Rename(draft, bulletinName)
	}
	r.news = false
}

// readBulletin returns an empty one for a directory that has none, as those of earlier releases do not.
func readBulletin(root *os.Root) bulletin {
	var b bulletin
	text, err := root.ReadFile(bulletinName)
	if err == nil {
		err = json.Unmarshal(text, &b)
	}
	if err != nil || b.Ending == "" {
		return bulletin{Ending: experiment.NotEnded}
	}
	return b
}
