package learn

import (
	"math"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

const (
	bandsPerDoubling = 4
	// enoughEnds is how many ends an estimate rests on at least, which puts it within about a half.
	enoughEnds = 4
)

// band is the jobs whose run times are alike.
type band struct{ ended, jobs, seconds float64 }

func bandOf(seconds float64) int {
	fraction, exponent := math.Frexp(max(seconds, 1))
	return (exponent-1)*bandsPerDoubling + int((2*fraction-1)*bandsPerDoubling)
}

// floorOf returns the seconds at which a band begins.
func floorOf(band int) float64 {
	return math.Ldexp(1+float64(band%bandsPerDoubling)/bandsPerDoubling, band/bandsPerDoubling)
}

func count(bands *[]band, seconds, ended float64) {
	b := dense.At(bands, bandOf(seconds))
	b.ended += ended
	b.jobs++
	b.seconds += seconds
}

// Forecast says how long the running jobs are likely to go on. It holds for one instant.
type Forecast struct {
	past *Past
	now  model.Time
	// from has, for each band, the jobs that have reached it, whether they have ended or still run.
	from []band
}

// Forecast takes time in proportion to the running jobs.
func (p *Past) Forecast(v engine.View) Forecast {
	from := append([]band(nil), p.bands...)
	for _, j := range v.Running() {
		if !j.Endless() && j.Preemptions() == 0 {
			count(&from, j.Ran(v.Now()).Seconds(), 0)
		}
	}
	for i := len(from) - 2; i >= 0; i-- {
		from[i].ended += from[i+1].ended
		from[i].jobs += from[i+1].jobs
		from[i].seconds += from[i+1].seconds
	}
	return Forecast{p, v.Now(), from}
}

// Left returns the seconds that a job which has never been stopped can be expected to run yet: the time that jobs have
// run beyond its age, for each that ended. Where few have got so far it goes by younger ones, and expects no more
// than the job's age again. It is 0 if too few have ended to tell.
func (f *Forecast) Left(j *engine.Job) float64 {
	age := j.Ran(f.now).Seconds()
	own := min(bandOf(age), len(f.from)-1)
	at := own
	for at >= 0 && f.from[at].ended < enoughEnds {
		at--
	}
	if at < 0 {
		return 0
	}
	b := f.from[at]
	left := (b.seconds - float64(b.jobs*floorOf(at))) / b.ended
	if at == own {
		left -= age - floorOf(at)
	} else {
		left = min(left, age)
	}
	if class := dense.At(&f.past.byClass, j.Class().ID()); class.jobs >= enoughEnds && age <= class.longest {
		left = min(left, class.longest-age)
	}
	return max(left, 0)
}
