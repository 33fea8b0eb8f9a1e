package evidence

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// Precedence orders the values of a trait, such as the QOS, from the one that is most often overtaken to the
// one that most often overtakes, in the fitted part. A job overtakes an older one that asked for no more.
func (l *Log) Precedence(trait func(*model.Owner) string) []string {
	const startsAhead = 10 // that each moment is set against
	var byStart []*entry
	won, lost := map[string]float64{}, map[string]float64{}
	for i := range l.entries {
		byStart = append(byStart, &l.entries[i])
		won[trait(l.entries[i].Owner)] = 0
	}
	slices.SortStableFunc(byStart, func(a, b *entry) int { return cmp.Compare(a.start(), b.start()) })
	for _, m := range where(l.waiting, isFitted) {
		next := sort.Search(len(byStart), func(i int) bool { return byStart[i].start() > m.at })
		for _, e := range byStart[next:min(next+startsAhead, len(byStart))] {
			noSmaller := e.Size[admit.GPUs] >= m.Size[admit.GPUs] && e.Size[admit.CPUs] >= m.Size[admit.CPUs]
			overtook := e.eligible > m.eligible && e.start() < m.start()
			if overtook && noSmaller && trait(e.Owner) != trait(m.Owner) {
				won[trait(e.Owner)]++
				lost[trait(m.Owner)]++
			}
		}
	}
	// One win and one loss more put a value that was never tested in the middle.
	score := func(name string) float64 { return (won[name] + 1) / (won[name] + lost[name] + 2) }
	names := slices.Sorted(maps.Keys(won))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(score(a), score(b)) })
	return names
}
