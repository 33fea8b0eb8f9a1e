package admit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Part is the component. It must follow the policy.
var Part = &control.Part{Settings: []config.Section{&Settings{}}, Amend: addOutages, Build: build}

// addOutages makes the site's outages the cluster's, as if its files listed them.
func addOutages(in *assemble.Inputs) error {
	all := config.Get[Settings](in.Values).Outages
	for _, name := range slices.Sorted(maps.Keys(all)) {
		outage, err := all[name].read(in)
		if err != nil {
			return blame(in, OutageKey, name, err)
		}
		in.Nodes.Outages = append(slices.Clip(in.Nodes.Outages), outage)
	}
	if len(all) > 0 && in.Workload.Retimed() {
		in.Notef("Arrivals were re-timed, but the site's outages keep their own times.")
	}
	return nil
}

// blame places an error at the first setting of a rule.
func blame(in *assemble.Inputs, family, name string, err error) error {
	i := slices.IndexFunc(in.Values.Entries, func(e config.Entry) bool { return e.Family == family && e.Name == name })
	e := in.Values.Entries[i]
	return input.From(err).At(e.File, e.Line).In(family + "." + name)
}

func (o Outage) read(in *assemble.Inputs) (model.Outage, error) {
	from, fromErr := instant(in, o.From, 0)
	to, toErr := instant(in, o.To, model.Never)
	nodes, nodesErr := hostlist.Expand(o.Nodes)
	err := cmp.Or(fromErr, toErr, nodesErr)
	switch {
	case err != nil:
	case to <= from:
		err = input.Errorf("the outage ends before it begins").Fix("check its from and to")
	case nodes == nil && to == model.Never:
		err = input.Errorf("all nodes would be out for ever").Fix("give the outage its nodes, or its end as to")
	case nodes != nil && o.Planned:
		err = input.Errorf("only an outage of all nodes can be planned").
			Fix("leave out planned, and begin the outage when its nodes begin to drain")
	}
	return model.Outage{From: from, To: to, Nodes: nodes, Undated: !in.Dated}, err
}

// instant reads a time on the workload's axis.
func instant(in *assemble.Inputs, text string, unset model.Time) (model.Time, error) {
	if text == "" {
		return unset, nil
	}
	t, dated, err := parse.Calendar{Zone: Zone(in)}.Instant(text)
	switch {
	case err != nil || dated == in.Dated || len(in.Jobs) == 0:
		return t, err
	case dated:
		return 0, input.Errorf("%s is a date, but the workload has none", parse.Quote(text)).
			Fix("write the time from the workload's time 0, as in 2d6h")
	}
	return 0, input.Errorf("%s is not a date, but the workload has dates", parse.Quote(text)).
		Fix("write one such as 2026-03-04T10:30")
}

// Zone returns the zone of the site's clocks. A wrong one has been reported in reading the workload.
func Zone(in *assemble.Inputs) *time.Location {
	zone, _ := parse.Zone(in.Workload.TimeZone)
	return cmp.Or(zone, time.UTC)
}

func build(w *control.Wiring) error {
	if w.ReplaysRecord {
		w.Unread("under a policy that replays the record, which already shows its effect", Prefix)
		return nil
	}
	settings, world := config.Get[Settings](w.Values), w.Engine.World()
	rules := &Rules{
		clock: world.Clock(), estimator: engine.NewEstimator(world.Oracle()),
		sizer: NewSizer(w.Nodes.Types), stops: plannedStops(&w.Inputs, settings),
	}
	rules.add(settings)
	if rules.empty() {
		return nil
	}
	rules.zone = Zone(&w.Inputs)
	if err := check(w, settings, rules); err != nil {
		return err
	}
	if applier, ok := w.Engine.Stages.Scheduler.(Applier); ok {
		applier.Apply(rules)
		return nil
	}
	if rules.Capped() {
		w.PolicyNotef("knows no caps, so jobs take their turns under one in order of arrival.")
	}
	g := newGate(rules)
	w.Engine.Stages.Admitter = g
	w.Engine.Watch(g)
	return nil
}

func plannedStops(in *assemble.Inputs, s *Settings) (stops []stop) {
	for name, o := range s.Outages {
		if o.Planned {
			outage, _ := o.read(in) // addOutages has checked it
			stops = append(stops, stop{model.Period{From: outage.From, To: outage.To}, OutageKey + "." + name})
		}
	}
	slices.SortFunc(stops, func(a, b stop) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.key, b.key)) })
	return stops
}
