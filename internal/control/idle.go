package control

import (
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
)

// IdleSettings is the part that notes the settings which nothing in the run reads,
// since varying one would seem to show that it does not matter. It must follow those that call Unread.
var IdleSettings = &Part{Build: func(w *Wiring) error {
	for _, e := range w.Values.Given {
		if why := w.WhyIdle(e); why != "" {
			w.Notef("%s has no effect %s.", e.Key, why)
		}
	}
	return nil
}}

type unread struct {
	why      string
	prefixes []string
}

// Unread declares that keys have no effect in this run. why ends the sentence
// "KEY has no effect", and the prefixes are as for config.Entry.Matches.
func (w *Wiring) Unread(why string, prefixes ...string) {
	w.unread = append(w.unread, unread{why, prefixes})
}

func (p *Policy) reads(e config.Entry) bool    { return e.In(p.Settings...) || e.Matches(p.Reads...) }
func (p *Placement) reads(e config.Entry) bool { return e.In(p.Settings...) || e.Matches(p.Reads...) }

// WhyIdle returns "" for a setting that has an effect. Call it once the run is wired.
func (w *Wiring) WhyIdle(e config.Entry) string {
	if e.Always || e.Main {
		return ""
	}
	policies := w.catalog.Policies.Where(func(p *Policy) bool { return p.reads(e) })
	if len(policies) > 0 && !w.Policy.reads(e) {
		return "except under policy " + strings.Join(policies.Names(), " or ")
	}
	placements := w.catalog.Placements.Where(func(p *Placement) bool { return p.reads(e) })
	if len(placements) > 0 && !w.placement.reads(e) {
		return "except under placement " + strings.Join(placements.Names(), " or ")
	}
	for _, u := range w.unread {
		if e.Matches(u.prefixes...) {
			return u.why
		}
	}
	return ""
}

// noteIdleInPacking notes the settings that need a clock or a queue.
func (w *Wiring) noteIdleInPacking() {
	read := []config.Section{&assemble.Settings{}, &assemble.DemandSettings{}, &assemble.NodeSettings{}}
	for _, p := range w.catalog.Placements {
		read = append(read, p.Settings...)
	}
	for _, e := range w.Values.Given {
		switch {
		case e.Key == "policy":
			w.Notef("Packing has no queue, so the policy only chooses the placement.")
		case e.Key != "placement" && !e.Always && !e.In(read...):
			w.Notef("%s has no effect on packing, which has no clock.", e.Key)
		}
	}
}
