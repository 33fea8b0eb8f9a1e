// Package prometheus recovers a cluster's history from what Prometheus has stored of kube-state-metrics.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/record/history"
)

// Options say what to recover, and where to put it.
type Options struct {
	URL    string   // may hold a user and a password
	Token  string   // a bearer token, or ""
	Labels []string // each NAME=VALUE, which every series must have
	Until  time.Time
	For    time.Duration
	Path   string
	Log    io.Writer
}

// Record writes a new history, and says what the metrics lack.
func Record(ctx context.Context, o Options) error {
	s, err := newServer(o)
	if err != nil {
		return err
	}
	file, err := history.Open(o.Path)
	if err != nil {
		return err
	}
	err = record(ctx, s, file, o)
	return errors.Join(err, file.Close())
}

func record(ctx context.Context, s *server, file *history.File, o Options) error {
	if !file.Last().IsZero() {
		return input.Errorf("the file already holds a history").At(o.Path, 0).Fix("record into a new file")
	}
	// Prometheus aligns the steps of a subquery, and these must be the same.
	until := o.Until.Truncate(step)
	p, err := s.recall(ctx, window{until.Add(-max(o.For, step)).Truncate(step), until})
	if err != nil {
		return err
	}
	lives, left := p.lives()
	err = p.write(file, lives)
	if err != nil {
		return err
	}
	counts := map[string]int{}
	for _, l := range lives {
		counts[l.kind]++
	}
	span := p.span()
	fmt.Fprintf(o.Log, "Recovered %s to %s. Nodes: %d. Jobs: %d. Pods: %d. Gaps: %d.\n",
		span.from.Format(time.RFC3339), span.to.Format(time.RFC3339),
		counts["Node"], counts["Job"], counts["Pod"], len(p.scraped)-1)
	if span.to.Sub(span.from) < o.For-2*shortestGap {
		fmt.Fprintln(o.Log, "The server has nothing for the rest of the time asked for.")
	}
	for _, note := range slices.Concat(left, p.lacks()) {
		fmt.Fprintln(o.Log, note)
	}
	for _, warning := range s.warnings {
		fmt.Fprintln(o.Log, "The server warns:", warning)
	}
	return nil
}

func (s *server) recall(ctx context.Context, asked window) (*past, error) {
	scraped, err := s.scraped(ctx, asked)
	if err != nil {
		return nil, err
	}
	if scraped == nil {
		return nil, input.Errorf("the server has neither %s nor %s for that time", nodeCreated.name, podCreated.name).
			Fix("check that it scrapes kube-state-metrics, and check --for, --until and --label")
	}
	p := &past{scraped: scraped}
	p.nodes, err = s.gather(ctx, nodeSubject, asked)
	if err != nil {
		return nil, err
	}
	p.jobs, err = s.gather(ctx, jobSubject, asked)
	if err != nil {
		return nil, err
	}
	p.pods, err = s.gather(ctx, podSubject, asked)
	return p, err
}
