package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// unusedMinimums sums unusedMinimum by type.
func (b *bill) unusedMinimums(v engine.View) map[*model.NodeType]model.Time {
	unused := map[*model.NodeType]model.Time{}
	for _, lives := range [][]result.NodeLife{b.lives, b.ended} {
		for _, life := range lives {
			if short := b.unusedMinimum(v, life); short > 0 {
				unused[life.Type] += short
			}
		}
	}
	return unused
}

// unusedMinimum returns a life's UnusedMinimum so far.
func (b *bill) unusedMinimum(v engine.View, life result.NodeLife) model.Time {
	if life.Type == nil || life.Type.Price == nil {
		return 0
	}
	inWindow := b.window.From <= life.Launched && life.Launched < b.window.To
	// The nodes of an imported cluster were running before the run.
	paidBefore := len(life.Type.Members) > 0 && life.Launched <= v.Began()
	if !inWindow || paidBefore {
		return 0
	}
	return max(0, life.Type.Price.Minimum-(min(life.Left, v.Now())-life.Launched))
}
