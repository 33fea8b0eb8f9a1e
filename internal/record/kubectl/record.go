// Package kubectl follows a cluster through the user's kubectl, which it asks only to read.
package kubectl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/record/history"
)

// Options say what to record, and where.
type Options struct {
	Path    string
	Context string        // of the kubeconfig; empty for the current one
	For     time.Duration // 0 for no limit
	Log     io.Writer

	// Tests shorten these.
	pause, markEvery time.Duration
}

// Record appends to a history until the context ends or the time is up, and neither is an error.
// It fails if the cluster cannot be read at the start, or the file cannot be written.
func Record(ctx context.Context, o Options) error {
	program, err := exec.LookPath("kubectl")
	if err != nil {
		return input.Errorf("kubectl is not on PATH").Fix("install it, and check that `kubectl get nodes` works")
	}
	file, err := history.Open(o.Path)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &recorder{
		client: newClient(ctx, program, o.Context), file: file, log: o.Log, stop: stop,
		pause: cmp.Or(o.pause, time.Second),
	}
	err = r.start(ctx, o.Path)
	if err != nil {
		return errors.Join(cmp.Or(ctx.Err(), err), file.Close())
	}
	if o.For > 0 {
		timer := time.AfterFunc(o.For, stop)
		defer timer.Stop()
	}
	var running sync.WaitGroup
	for _, f := range r.followers {
		running.Go(func() { f.follow(ctx) })
	}
	for sleep(ctx, cmp.Or(o.markEvery, time.Minute)) {
		r.update(r.mark)
	}
	running.Wait()
	r.update(r.mark)
	return file.Close()
}

type recorder struct {
	client    *client
	followers []*follower
	pause     time.Duration // before the first new try
	stop      func()

	lock sync.Mutex // guards the rest
	file *history.File
	log  io.Writer
}

// update runs one change to the file at a time. A failure to write ends the recording, and closing the file reports it.
func (r *recorder) update(write func(now time.Time)) {
	r.lock.Lock()
	defer r.lock.Unlock()
	write(time.Now())
	err := r.file.Flush()
	if err != nil {
		r.stop()
	}
}

// mark first writes the open gaps so far, so that the file is true even if the recorder is killed in one.
func (r *recorder) mark(now time.Time) {
	for _, f := range r.followers {
		if f.lost {
			f.writeGap(now)
		}
	}
	r.file.Mark(now)
}

// start records the present state of every resource that can be read, and makes its follower.
func (r *recorder) start(ctx context.Context, path string) error {
	versions, err := r.client.discover(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach the cluster's API: %w", err)
	}
	var listings []listing
	var recorded, absent, forbidden []string
	for _, res := range resources {
		all, err := r.client.list(ctx, res, versions)
		switch {
		case errors.Is(err, errAbsent):
			absent = append(absent, res.String())
		case errors.Is(err, errForbidden):
			forbidden = append(forbidden, res.String())
		case err != nil:
			return fmt.Errorf("cannot list %s: %w", res, err)
		case r.file.IsOfAnotherCluster(all.objects):
			return input.Errorf("this is the history of another cluster").At(path, 0).
				Fix("record into a new file, or give that cluster's --context")
		default:
			recorded = append(recorded, res.String())
			listings = append(listings, all)
			r.followers = append(r.followers, &follower{recorder: r, resource: res})
		}
	}
	if recorded == nil {
		return input.Errorf("you may not list any of the cluster's objects").
			Fix("ask for the right to list and watch nodes, pods and jobs in all namespaces")
	}
	r.update(func(now time.Time) {
		last := r.file.Last()
		if !last.IsZero() {
			r.file.Gap(last, now, "")
			fmt.Fprintf(r.log, "Going on with %s, after a gap since %s.\n", path, last.Format(time.RFC3339))
		}
		for i, f := range r.followers {
			f.replace(now, listings[i])
		}
		r.file.Mark(now)
	})
	r.say("Left out, since the cluster does not have them", absent)
	r.say("Left out, since you may not read them", forbidden)
	r.say("Recording", recorded)
	return nil
}

func (r *recorder) say(what string, names []string) {
	if names != nil {
		fmt.Fprintf(r.log, "%s: %s.\n", what, strings.Join(names, ", "))
	}
}
