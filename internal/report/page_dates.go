package report

import (
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// dateOf returns the zero time for nil, as page.Chart.Start takes it.
func dateOf(origin *result.Origin) time.Time {
	if origin == nil {
		return time.Time{}
	}
	zone, err := parse.Zone(origin.TimeZone)
	if err != nil { // a shard's machine may know a zone that this one does not
		zone = time.UTC
	}
	return time.UnixMicro(int64(model.Seconds(origin.UnixTime))).In(zone)
}

// dated puts dates on the charts among some blocks, whose X is the time since an origin. It may be nil.
func dated(origin *result.Origin, blocks ...page.Block) []page.Block {
	for _, b := range blocks {
		if b.Chart != nil {
			b.Chart.Start = dateOf(origin)
		}
	}
	return blocks
}

// sharedOrigin returns nil unless all the runs that have curves begin at one date.
func sharedOrigin(runs []study.Run) *result.Origin {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r study.Run) bool { return r.Sketch == nil })
	var shared *result.Origin
	for _, r := range runs {
		if r.Sketch.Origin == nil || shared != nil && *shared != *r.Sketch.Origin {
			return nil
		}
		shared = r.Sketch.Origin
	}
	return shared
}

// experimentOrigin returns when a simulated experiment began, or nil if the workload has no dates.
func experimentOrigin(d *result.Detail) *result.Origin {
	origin := d.Origin()
	if origin != nil {
		origin.UnixTime = d.ExperimentBegan.Seconds()
	}
	return origin
}

// utcOrigin returns nil unless the instant is a date.
func utcOrigin(seconds float64, isDate bool) *result.Origin {
	if !isDate {
		return nil
	}
	return &result.Origin{UnixTime: seconds, TimeZone: "UTC"}
}
