package calibrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/model"
)

// proposal is what one replay decides on: a standing rule, a set of outages, or a guess at settings.
type proposal struct {
	rules []evidence.Rule
	guess control.Guess
	// rivals is shared by proposals of which only one can be right.
	rivals string
	// variants is rivals that are worth a replay only if this one is kept.
	variants []*proposal
	// without and with are the misfits by which it was last judged.
	without, with Misfit
}

func (p *proposal) dated() bool { return len(p.rules) > 0 && p.rules[0].Dated }

// helps reports whether the proposal lowers the misfit by more than some luck. Outages may all lie in one part of
// the log. A standing rule has its evidence in the fitted part, and must help in the other. A guess must help in both.
// Luck also excuses a part, so that a later proposal may make good what this one began.
func (p *proposal) helps(without, with Misfit, luck float64) bool {
	switch {
	case with.sum() >= without.sum()-2*luck:
		return false
	case p.dated():
		return true
	}
	return with.HeldOut < without.HeldOut+luck && (p.rules != nil || with.Fitted < without.Fitted+luck)
}

// id is the same for proposals that set the same.
func (p *proposal) id() string {
	var b strings.Builder
	fmt.Fprint(&b, p.guess.Settings)
	for _, r := range p.rules {
		fmt.Fprint(&b, r.Key, r.Fields)
	}
	return b.String()
}

func (p *proposal) says() string {
	switch {
	case p.rules == nil:
		return p.guess.Says
	case len(p.rules) == 1:
		return p.rules[0].Says
	}
	return fmt.Sprintf("%d outages of %s", len(p.rules), p.rivals)
}

// each proposes rules one by one.
func each(rules []evidence.Rule) (all []*proposal) {
	for _, r := range rules {
		all = append(all, &proposal{rules: []evidence.Rule{r}, rivals: r.Subject})
	}
	return all
}

// together proposes rules as one, if there are any.
func together(rules []evidence.Rule, rivals string) []*proposal {
	if len(rules) == 0 {
		return nil
	}
	return []*proposal{{rules: rules, rivals: rivals}}
}

func rulesOf(proposals []*proposal) (rules []evidence.Rule) {
	for _, p := range proposals {
		rules = append(rules, p.rules...)
	}
	return rules
}

// adding returns some proposals with more, which replace their rivals.
func adding(kept []*proposal, more ...*proposal) []*proposal {
	kept = slices.Clone(kept)
	for _, p := range more {
		kept = append(slices.DeleteFunc(kept, p.isRival), p)
	}
	return kept
}

func (p *proposal) isRival(other *proposal) bool { return p.rivals != "" && p.rivals == other.rivals }

// Finding is a rule or a setting that was kept.
type Finding struct {
	// Kind is cap, calendar, outage, start_delay or setting.
	Kind     string            `json:"kind"`
	Says     string            `json:"says"`
	Evidence string            `json:"evidence"`
	Settings map[string]string `json:"settings"`
	// Without and With are the misfits by which it was kept. Outages share those of their set.
	Without Misfit `json:"misfit_without"`
	With    Misfit `json:"misfit_with"`
	// Dated is set for an outage with a beginning and an end.
	Dated bool `json:"dated"`

	// key leads to the fields, as in site.cap.NAME. It is empty if they are whole keys.
	key    string
	fields []model.Setting
}

// findingsOf gives each rule a name that no other has, the scenario's own included.
func findingsOf(proposals []*proposal, given []config.Entry) (all []Finding) {
	taken := map[string]bool{}
	for _, e := range given {
		taken[e.Family+"."+e.Name] = true
	}
	for _, p := range proposals {
		if p.rules == nil {
			all = append(all, Finding{
				Kind: "setting", Says: p.guess.Says, Evidence: "no file or setting gives it",
				Without: p.without, With: p.with, fields: p.guess.Settings,
			})
		}
		for _, r := range p.rules {
			f := Finding{
				Kind: strings.TrimPrefix(r.Key, admit.Prefix), Says: r.Says, Evidence: r.Evidence,
				Without: p.without, With: p.with, Dated: r.Dated, fields: r.Fields,
			}
			if r.Name != "" {
				f.key = claim(r.Key+"."+plainName(r.Name), taken)
			}
			all = append(all, f)
		}
	}
	for i := range all {
		all[i].Settings = map[string]string{}
		for _, s := range all[i].settings() {
			all[i].Settings[s.Key] = s.Value
		}
	}
	return all
}

// plainName makes a user's or an account's name fit for a key.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(name))
}

func claim(wanted string, taken map[string]bool) string {
	key := wanted
	for n := 2; taken[key]; n++ {
		key = fmt.Sprintf("%s_%d", wanted, n)
	}
	taken[key] = true
	return key
}

func (f *Finding) settings() []model.Setting {
	if f.key == "" {
		return f.fields
	}
	all := slices.Clone(f.fields)
	for i := range all {
		all[i].Key = f.key + "." + all[i].Key
	}
	return all
}
