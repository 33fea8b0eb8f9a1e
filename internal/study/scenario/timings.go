package scenario

import (
	"context"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Prepare resolves the scenario. If its policy or its autoscaler has Timings, it also plays them and keeps the one
// nearest to the average in mean wait or delay, in Kueue's evictions and in the bill, lest luck pass for a result.
func (s Scenario) Prepare(ctx context.Context) (*Setup, error) { return s.prepare(ctx, nil) }

func (s Scenario) prepare(ctx context.Context, eachTiming func(*result.Result)) (*Setup, error) {
	setup, err := s.Resolve()
	if err != nil || setup.Check() != nil {
		return setup, err
	}
	count := setup.countTimings()
	if count < 3 {
		return setup, nil
	}
	if setup.Policy.PlaysOnce {
		setup.Notef("Only one timing was played, and not %d (--policy-once), so the result may be untypical.", count)
		return setup, nil
	}
	waits, judged := make([]float64, count), make([]float64, count)
	evictions, bills := make([]float64, count), make([]float64, count)
	for i := range waits {
		setup.timing.Number = i + 1
		res, err := setup.play(ctx, Options{})
		if err != nil {
			return nil, err
		}
		if eachTiming != nil {
			eachTiming(res)
		}
		waits[i], judged[i] = res.Wait.Mean, res.Wait.Mean
		if res.Recorded != nil && res.Recorded.SimulatedDelay != nil {
			judged[i] = res.Recorded.SimulatedDelay.Mean
		}
		if res.CostUSD != nil && setup.Autoscaler.Timings != nil {
			bills[i] = *res.CostUSD
		}
		for _, q := range res.ClusterQueues {
			evictions[i] += float64(q.Evictions)
		}
	}
	setup.timing.Number = mostTypical(judged, evictions, bills) + 1
	setup.timing.Tried = &result.Timings{Count: count, Lowest: slices.Min(waits), Highest: slices.Max(waits)}
	return setup, nil
}

func (s *Setup) countTimings() (count int) {
	jobs := len(s.Jobs)
	if s.Trials != nil {
		jobs += s.Trials.Spec.MaxTrials
	}
	if s.Policy.Timings != nil {
		count = s.Policy.Timings(s.Values, jobs)
	}
	if s.Autoscaler.Timings != nil && s.TypesWhere(func(t *model.NodeType) bool { return t.Max > 0 }) != nil {
		count = max(count, s.Autoscaler.Timings(jobs))
	}
	return count
}

// mostTypical returns the first position at which some figures are nearest to their averages,
// each as a share of its range.
func mostTypical(figures ...[]float64) int {
	distances := make([]float64, len(figures[0]))
	for _, values := range figures {
		sum, width := 0.0, slices.Max(values)-slices.Min(values)
		if width == 0 {
			continue
		}
		for _, v := range values {
			sum += v
		}
		for i, v := range values {
			distances[i] += math.Abs(v-sum/float64(len(values))) / width
		}
	}
	return slices.Index(distances, slices.Min(distances))
}
