// Package transcript writes down a run, so that a test can hold a fast policy against a naive one.
package transcript

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/engine"
)

// Lines has one for each event of a job, with its slots.
type Lines []string

// Observe implements engine.Observer.
func (t *Lines) Observe(v engine.View, ev engine.Event) {
	if j := ev.Job; j != nil {
		line := fmt.Sprint(v.Now(), ev.Kind, j.Index())
		for _, s := range j.Slots() {
			line += fmt.Sprint(" on ", s.Node, s.Count, s.Device)
		}
		*t = append(*t, line)
	}
}
