package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/rehearse/rehearse/internal/base/input"
)

const (
	step           = 15 * time.Second // how exactly a sample's time is found
	longestWindow  = 24 * time.Hour   // of 5,760 steps, where a range query may have 11,000
	shortestWindow = 10 * time.Minute
	shortestGap    = 5 * time.Minute // Prometheus' own limit on the age of a sample
)

// window is the time after from, up to and including to.
type window struct{ from, to time.Time }

func (w window) length() model.Duration { return model.Duration(w.to.Sub(w.from)) }

func (w window) canSplit() bool { return w.to.Sub(w.from) > shortestWindow }

// inPieces calls ask with consecutive pieces of a window, and halves any for which it returns errTooMuch.
func (w window) inPieces(ask func(window) error) error {
	middle := w.from.Add(longestWindow)
	if !middle.Before(w.to) {
		err := ask(w)
		if !errors.Is(err, errTooMuch) || !w.canSplit() {
			return err
		}
		middle = w.from.Add((w.to.Sub(w.from) / 2).Truncate(step))
	}
	err := window{w.from, middle}.inPieces(ask)
	if err != nil {
		return err
	}
	return window{middle, w.to}.inPieces(ask)
}

// scraped returns the times in which kube-state-metrics was scraped without a gap, in order.
func (s *server) scraped(ctx context.Context, all window) ([]window, error) {
	const newest = "max(timestamp(%s)) or max(timestamp(%s))"
	query := fmt.Sprintf(newest, s.selector(nodeCreated.name), s.selector(podCreated.name))
	var spans []window
	err := all.inPieces(func(w window) error {
		matrix, err := s.steps(ctx, query, w)
		if err != nil || len(matrix) == 0 {
			return err
		}
		for _, point := range matrix[0].Values {
			at := instant(float64(point.Value))
			switch {
			case at.Before(all.from):
			case spans == nil || at.Sub(spans[len(spans)-1].to) > shortestGap:
				spans = append(spans, window{at, at})
			default:
				spans[len(spans)-1].to = latest(spans[len(spans)-1].to, at)
			}
		}
		return nil
	})
	return spans, err
}

// instant reads Unix seconds. Zero is no time.
func instant(seconds float64) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// name tells objects apart at one time. Only pods have a uid, and not in old releases of kube-state-metrics.
type name struct{ namespace, name, uid string }

func (n name) in(labels model.Metric) name {
	return name{label(labels, n.namespace), label(labels, n.name), label(labels, n.uid)}
}

// identity tells objects apart for ever.
type identity struct {
	name
	created time.Time
}

type sample struct {
	labels map[string]string
	value  float64
}

// facts is all that the metrics say of one object.
type facts struct {
	identity
	samples map[*metric][]sample
}

// add merges series that differ only in labels that do not matter, such as a request's before and after it has a node.
func (f *facts) add(m *metric, s sample) {
	known := f.samples[m]
	i := slices.IndexFunc(known, func(old sample) bool { return maps.Equal(old.labels, s.labels) })
	switch {
	case i < 0:
		f.samples[m] = append(known, s)
	case m.reading == firstTrue:
		known[i].value = min(known[i].value, s.value)
	default:
		known[i].value = max(known[i].value, s.value)
	}
}

// value returns that of a metric with one series, or 0.
func (f *facts) value(m *metric) float64 {
	if f.samples[m] == nil {
		return 0
	}
	return f.samples[m][0].value
}

// time is zero if it is unknown, or is that of an earlier object of the same name.
func (f *facts) time(m *metric) time.Time {
	at := instant(f.value(m))
	if at.Before(f.created) {
		return time.Time{}
	}
	return at
}

// labels returns those of all series of a metric together.
func (f *facts) labels(m *metric) map[string]string {
	all := map[string]string{}
	for _, s := range f.samples[m] {
		maps.Copy(all, s.labels)
	}
	return all
}

// gatherer collects the objects of one subject.
type gatherer struct {
	server   *server
	subject  subject
	objects  map[identity]*facts
	clusters map[string]bool // the values of the label that usually tells clusters apart
}

// gather returns the objects, oldest first.
func (s *server) gather(ctx context.Context, of subject, all window) ([]*facts, error) {
	g := gatherer{server: s, subject: of, objects: map[identity]*facts{}, clusters: map[string]bool{}}
	err := all.inPieces(func(w window) error { return g.add(ctx, w) })
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(g.objects), func(a, b *facts) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.id(), b.id()))
	}), nil
}

// add may be repeated for any part of a window, since facts merge.
func (g *gatherer) add(ctx context.Context, w window) error {
	present, err := g.present(ctx, w)
	if err != nil || len(present) == 0 {
		return err
	}
	for _, m := range slices.Concat([]*metric{g.subject.seen}, g.subject.others) {
		vector, err := g.server.instant(ctx, m.query(g.server, w), w.to)
		if err != nil {
			return err
		}
		slices.SortFunc(vector, byLabels)
		for _, s := range vector {
			f := present[g.subject.labels.in(s.Metric)]
			if f != nil && isAmount(float64(s.Value)) {
				f.add(m, sample{m.relevant(s.Metric), float64(s.Value)})
			}
		}
	}
	return nil
}

func byLabels(a, b *model.Sample) int {
	return cmp.Compare(a.Metric.Fingerprint(), b.Metric.Fingerprint())
}

func isAmount(value float64) bool { return value >= 0 && !math.IsInf(value, 0) }

// present returns the objects that exist in a window. If a name passes from one to another, it asks for a shorter one.
func (g *gatherer) present(ctx context.Context, w window) (map[name]*facts, error) {
	series := g.server.selector(g.subject.created.name)
	oldest, err := g.server.instant(ctx, fmt.Sprintf("min_over_time(%s[%s])", series, w.length()), w.to)
	if err != nil || len(oldest) == 0 {
		return nil, err
	}
	newest, err := g.server.instant(ctx, g.subject.created.query(g.server, w), w.to)
	if err != nil {
		return nil, err
	}
	created := map[name]time.Time{}
	for _, s := range slices.Concat(oldest, newest) {
		g.clusters[label(s.Metric, "cluster")] = true
		if len(g.clusters) > 1 {
			return nil, severalClusters(g.clusters)
		}
		n := g.subject.labels.in(s.Metric)
		at := instant(float64(s.Value))
		other, known := created[n]
		if known && !other.Equal(at) && w.canSplit() {
			return nil, errTooMuch
		}
		created[n] = latest(other, at)
	}
	present := map[name]*facts{}
	for n, at := range created {
		id := identity{n, at}
		if g.objects[id] == nil {
			g.objects[id] = &facts{identity: id, samples: map[*metric][]sample{}}
		}
		present[n] = g.objects[id]
	}
	return present, nil
}

// id is the object's uid, or one made up from its name and age.
func (f *facts) id() string {
	return cmp.Or(f.uid, fmt.Sprintf("%s/%s@%d", f.namespace, f.name.name, f.created.Unix()))
}

func severalClusters(clusters map[string]bool) error {
	return input.Errorf("the metrics are of several clusters, among them %q", slices.Sorted(maps.Keys(clusters))).
		Fix("choose one with --label cluster=NAME")
}
