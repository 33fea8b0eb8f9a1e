// Package dashboard follows a Ray cluster through the state API of its dashboard, which it asks only to read.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Options say what to record, and where.
type Options struct {
	URL, Token string
	Path       string
	For        time.Duration // 0 for no limit
	Log        io.Writer

	// Tests lower these.
	pause time.Duration
	limit int
}

const (
	defaultPause = 5 * time.Second
	// rest is how many times as long as a poll took the next one waits at least, which spares a busy head.
	rest      = 4
	markEvery = time.Minute
	// lastLook bounds the poll that ends a recording.
	lastLook = 10 * time.Second
)

type recorder struct {
	client *client
	file   *ledger
	log    io.Writer

	watched time.Time // when the last whole poll ended
	marked  time.Time
	// lostSince is the start of the present gap, or zero.
	lostSince time.Time
	asked     map[string]bool // the Ray jobs whose own tasks have been listed
	warned    map[kind]bool
}

// Record appends to a history until the context ends or the time is up, and neither is an error. It fails if the
// cluster cannot be read at the start, another takes its address, or the file cannot be written.
func Record(ctx context.Context, o Options) error {
	c, err := newClient(o.URL, o.Token, cmp.Or(o.limit, maxRows))
	if err != nil {
		return err
	}
	file, err := openLedger(o.Path)
	if err != nil {
		return err
	}
	r := &recorder{
		client: c, file: file, log: o.Log, lostSince: file.Last(), asked: map[string]bool{}, warned: map[kind]bool{},
	}
	err = r.follow(ctx, o)
	if errors.Is(err, errOtherCluster) {
		err = input.Errorf("this is the history of another cluster than the one now at that address").At(o.Path, 0).
			Fix("record into a new file, since each cluster uses the same ids again")
	}
	return errors.Join(err, file.Close())
}

func (r *recorder) follow(ctx context.Context, o Options) error {
	if err := r.poll(ctx); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	r.watched = time.Now()
	r.mark()
	fmt.Fprintln(r.log, "Recording: nodes, placement groups, actors, tasks.")
	if o.For > 0 {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, o.For)
		defer stop()
	}
	pause := cmp.Or(o.pause, defaultPause)
	for wait := pause; r.file.Flush() == nil && sleep(ctx, wait); {
		began := time.Now()
		if err := r.look(ctx); err != nil {
			return err
		}
		wait = pause
		if r.lostSince.IsZero() {
			wait = max(pause, rest*time.Since(began))
		}
	}
	return r.finish(ctx)
}

// look polls, and takes a failure as the start of a gap. Its error is one that ends the recording.
func (r *recorder) look(ctx context.Context) error {
	err := r.poll(ctx)
	switch {
	case errors.Is(err, errOtherCluster):
		r.mark()
		return err
	case err == nil:
		r.watched = time.Now()
		if r.watched.Sub(r.marked) >= markEvery {
			r.mark()
		}
	case r.lostSince.IsZero() && ctx.Err() == nil:
		r.mark()
		r.lostSince = r.watched
		fmt.Fprintf(r.log, "Lost the cluster, and trying again: %v.\n", err)
	}
	return nil
}

// finish takes a last look, so that the file ends with the cluster as it is.
func (r *recorder) finish(ctx context.Context) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer stop()
	if err := r.look(ctx); err != nil {
		return err
	}
	if r.lostSince.IsZero() {
		r.mark()
	} else {
		r.file.Gap(r.lostSince, time.Now(), "")
	}
	return nil
}

func (r *recorder) mark() {
	if r.marked != r.watched {
		r.marked = r.watched
		r.file.Mark(r.watched)
	}
}

// endGap records the gap that a whole poll has just ended, if there was one.
func (r *recorder) endGap() {
	if r.lostSince.IsZero() {
		return
	}
	r.file.Gap(r.lostSince, time.Now(), "")
	fmt.Fprintf(r.log, "Going on, after a gap since %s.\n", r.lostSince.UTC().Format(time.RFC3339))
	r.lostSince = time.Time{}
}

// warnOfMissing speaks once for each kind.
func (r *recorder) warnOfMissing(of kind, total, listed int) {
	if total > listed && !r.warned[of] {
		r.warned[of] = true
		fmt.Fprintf(r.log, "Ray has forgotten, or does not list, %d of its %d %s. "+
			"`rehearse inspect` says how many the history lacks.\n", total-listed, total, of)
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return ctx.Err() == nil
	}
}
