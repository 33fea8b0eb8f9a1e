package schedule

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Ray serves jobs in order of arrival, and passes over those that do not fit.
var Ray = &control.Policy{Name: "ray", StandsFor: "Ray", Placement: place.RayHybrid, Build: buildRay}

func buildRay(b *control.PolicyBuilder) (engine.Scheduler, error) {
	noteHangingShares(b)
	return NewOrdered(ByArrival, Skipping, b.Placer), nil
}

// noteHangingShares warns where Ray may stop starting work. It picks a node by the sum of its free GPU, so slivers
// on several GPUs can look like room for a share that fits none of them, and it then keeps picking that node.
func noteHangingShares(b *control.PolicyBuilder) {
	shares := sharesOf(b)
	most := 0 // GPUs on a node
	for _, g := range b.Cluster.Groups {
		most = max(most, int(g.GPUs))
	}
	if len(shares) == 0 || most < 2 {
		return
	}
	const effect = "Ray can hang on %s. It picks a node by its total of free GPU, so what is left on several GPUs " +
		"can look like room for work that fits none, which then waits although another node has room. " +
		"Here such work goes where it fits, so real waits may be far longer. %s"
	if len(shares) > 1 {
		b.Notef(effect, "this mix of GPU shares", "One share that divides a GPU evenly, such as 0.25, avoids it.")
		return
	}
	share := shares[0]
	if sliver := model.One % share; sliver*model.Amount(most) >= share {
		b.Notef(effect, "a share of "+share.String()+" GPU",
			"A share of "+(model.One/(model.One/share)).String()+" fits as many on a GPU, and avoids it.")
	}
}

// sharesOf returns the different amounts of GPU that bundles ask for, if any is less than one GPU.
// All whole amounts count as one, and no more than two amounts are given.
func sharesOf(b *control.PolicyBuilder) (shares []model.Amount) {
	for j := range b.Submissions {
		for _, bundle := range j.Request().Bundles {
			share := min(bundle.GPU, model.One)
			if share > 0 && len(shares) < 2 && !slices.Contains(shares, share) {
				shares = append(shares, share)
			}
		}
	}
	if slices.Equal(shares, []model.Amount{model.One}) {
		return nil
	}
	return shares
}
