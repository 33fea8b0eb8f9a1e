package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// unusedMinimums returns, by type, the time that is billed although the nodes did not live to use it.
// It falls due at a node's launch.
func (b *bill) unusedMinimums(v engine.View) map[*model.NodeType]model.Time {
	unused := map[*model.NodeType]model.Time{}
	for _, lives := range [][]result.NodeLife{b.lives, b.ended} {
		for _, life := range lives {
			if life.Type == nil || life.Type.Price == nil {
				continue
			}
			inWindow := b.window.From <= life.Launched && life.Launched < b.window.To
			// The nodes of an imported cluster were running before the run.
			paidBefore := len(life.Type.Members) > 0 && life.Launched <= v.Began()
			short := life.Type.Price.Minimum - (min(life.Left, v.Now()) - life.Launched)
			if short > 0 && inWindow && !paidBefore {
				unused[life.Type] += short
			}
		}
	}
	return unused
}
