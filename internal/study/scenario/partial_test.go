package scenario

import (
	"context"
	"errors"
	"testing"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

type interruptAtFirstEnd context.CancelFunc

func (interrupt interruptAtFirstEnd) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Ended {
		interrupt()
	}
}

func TestAnInterruptedRunGivesItsResultSoFar(t *testing.T) {
	const jobs = "id,submit,duration,gpus\na,0,1h,8\nb,0,1h,8\nc,0,1h,8\nd,5h,1h,8\n"
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options := Options{SoFar: true, History: true, Observers: []engine.Observer{interruptAtFirstEnd(interrupt)}}
	res, err := fromTexts(t, "nodes: [{name: n, gpu: 8, count: 1}]", jobs).Simulate(ctx, options)
	if !errors.Is(err, context.Canceled) || res == nil {
		t.Fatalf("got %v and %v, want a result and the interruption", res, err)
	}
	if want := (result.Partial{Played: 3600, NotStarted: 2}); *res.Partial != want || res.Wait.Mean != 1800 {
		t.Errorf("got %+v and a mean wait of %v s, want %+v and 1800", *res.Partial, res.Wait.Mean, want)
	}
	if start := res.Detail.Records[2].Start; start != model.Never {
		t.Errorf("a job that still waited started at %v", start)
	}
}
