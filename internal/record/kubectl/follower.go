package kubectl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rehearse/rehearse/internal/record/history"
)

const (
	watchSpan    = 5 * time.Minute // bounds how long a dead connection can go unnoticed
	catchUpSpan  = time.Second
	longestPause = 30 * time.Second
)

// follower records one resource.
type follower struct {
	*recorder
	resource resource
	at       position

	// The recorder's lock guards these.
	accounted time.Time // until when the file has the resource's changes, or a gap
	lost      bool      // a gap is open since then
}

// follow returns when the context ends.
func (f *follower) follow(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		err := f.client.watch(ctx, f.resource, f.at, watchSpan, func(c change) {
			f.update(func(now time.Time) { f.apply(now, c) })
		})
		if err != nil {
			f.regain(ctx, err)
			continue
		}
		f.update(func(now time.Time) { f.accounted = now })
		sleep(ctx, f.pause-time.Since(began)) // in case a proxy ends every watch at once
	}
}

func (f *follower) apply(now time.Time, c change) {
	f.accounted = now
	f.at.resourceVersion = c.resourceVersion
	switch {
	case c.deleted:
		f.file.Delete(now, *c.object)
	case c.object != nil:
		f.file.Put(now, *c.object)
	}
}

// regain tries until the file is up to date again, or the context ends.
func (f *follower) regain(ctx context.Context, cause error) {
	// The pause comes first because an interrupt also ends kubectl, which is no gap.
	said := ""
	for pause := f.pause; sleep(ctx, pause); pause = min(2*pause, longestPause) {
		f.update(func(time.Time) {
			f.lost = true
			if said != cause.Error() {
				fmt.Fprintf(f.log, "Lost %s, and trying again: %v\n", f.resource, cause)
			}
		})
		said = cause.Error()
		cause = f.catchUp(ctx)
		if errors.Is(cause, errExpired) || errors.Is(cause, errAbsent) || errors.Is(cause, errForbidden) {
			cause = f.listAgain(ctx)
		}
		if cause == nil {
			return
		}
	}
}

// catchUp asks for the changes that were missed. They include objects that came and went, which no list has.
func (f *follower) catchUp(ctx context.Context) error {
	var missed []change
	err := f.client.watch(ctx, f.resource, f.at, catchUpSpan, func(c change) { missed = append(missed, c) })
	if err != nil {
		return err
	}
	f.update(func(now time.Time) {
		f.closeGap(now)
		for _, c := range missed {
			f.apply(now, c)
		}
	})
	return nil
}

// listAgain also looks for the resource's version, which an upgrade may have changed.
func (f *follower) listAgain(ctx context.Context) error {
	versions, err := f.client.discover(ctx)
	if err != nil {
		return err
	}
	all, err := f.client.list(ctx, f.resource, versions)
	if err != nil {
		return err
	}
	f.update(func(now time.Time) {
		f.closeGap(now)
		f.replace(now, all)
	})
	return nil
}

func (f *follower) replace(now time.Time, all listing) {
	f.accounted = now
	f.at = all.position
	f.file.Replace(now, history.Kind{Group: f.resource.group, Name: f.resource.kind}, all.objects)
}

func (f *follower) closeGap(now time.Time) {
	f.writeGap(now)
	f.lost = false
	fmt.Fprintf(f.log, "Watching %s again at %s, after a gap.\n", f.resource, now.UTC().Format(time.RFC3339))
}

func (f *follower) writeGap(now time.Time) {
	f.file.Gap(f.accounted, now, f.resource.kind)
	f.accounted = now
}

// sleep reports whether the context is still alive afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
