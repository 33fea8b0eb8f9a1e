package scenario

import (
	"context"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Explain plays the scenario with one job traced.
func (s Scenario) Explain(ctx context.Context, id string, o Options) (*result.Story, error) {
	setup, err := s.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	listed := slices.ContainsFunc(setup.Jobs, func(j model.Job) bool { return j.ID == id })
	if !listed && len(setup.Jobs) > 0 && setup.Trials == nil {
		return nil, setup.noSuchJob(id)
	}
	tracer := measure.NewTracer(id)
	o.Observers = append(o.Observers, tracer)
	res, err := setup.play(ctx, o)
	if err != nil {
		return nil, err
	}
	story, namesakes := tracer.Story()
	if story == nil {
		return nil, setup.noSuchJob(id)
	}
	story.Policy, story.Dated, story.Notes = res.Policy, setup.Dated, res.Notes
	if namesakes > 0 {
		note := fmt.Sprintf("This is the first to arrive of %d jobs with this id.", namesakes+1)
		story.Notes = append(story.Notes, note)
	}
	return story, nil
}

func (s *Setup) noSuchJob(id string) error {
	const maxCompared = 200_000
	var ids []string
	for i := range min(len(s.Jobs), maxCompared) {
		ids = append(ids, s.Jobs[i].ID)
	}
	remedy := "`run --out DIR` lists the ids in jobs.csv"
	if nearest, found := input.Nearest(id, ids); found {
		remedy = fmt.Sprintf("did you mean %q? %s", nearest, remedy)
	}
	return input.Errorf("the run has no job %q", id).Fix("%s", remedy)
}
