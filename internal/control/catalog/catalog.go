// Package catalog lists every component, once.
package catalog

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/control/admit/kueue"
	"github.com/rehearse/rehearse/internal/control/doubt"
	"github.com/rehearse/rehearse/internal/control/fault"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/control/reschedule"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/schedule/easy"
	"github.com/rehearse/rehearse/internal/control/schedule/elastic"
	"github.com/rehearse/rehearse/internal/control/schedule/hops"
	"github.com/rehearse/rehearse/internal/control/schedule/kubernetes"
	"github.com/rehearse/rehearse/internal/control/schedule/recorded"
	"github.com/rehearse/rehearse/internal/control/schedule/rp"
	"github.com/rehearse/rehearse/internal/control/schedule/slurm"
	"github.com/rehearse/rehearse/internal/control/schedule/srtf"
	"github.com/rehearse/rehearse/internal/control/schedule/tiresias"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/control/trials"
)

// All is what Rehearse can run. Help lists names in this order.
var All = &control.Catalog{
	Policies: []*control.Policy{
		schedule.FIFO,
		schedule.Priority,
		schedule.SJF,
		srtf.Policy,
		tiresias.Policy,
		schedule.Ray,
		easy.Policy,
		slurm.Policy,
		kubernetes.Policy,
		recorded.Policy,
		schedule.FGD,
		schedule.Lookahead,
		elastic.ElasticFlowPolicy,
		elastic.EDFPolicy,
		rp.Policy,
		hops.Policy,
		drr.Policy,
	},
	Placements: []*control.Placement{
		place.FirstFit,
		place.BestFit,
		place.Spread,
		place.Random,
		place.DotProduct,
		place.GPUPacking,
		place.GPUClustering,
		place.RayHybrid,
		place.LeastAllocated,
		place.MostAllocated,
		place.Consolidate,
		place.FGD,
		place.Lookahead,
		place.Tightest,
		drr.Placement,
	},
	DefaultPlacement: place.BestFit,
	Autoscalers: []*control.Autoscaler{
		scale.RayV2, scale.RayV1, scale.Cheapest, karpenter.Autoscaler, scale.None,
	},
	Parts: []*control.Part{
		karpenter.Part,
		speed.Part,
		control.ChosenPolicy,
		admit.Part,
		kueue.Part,
		reschedule.Part,
		recorded.Part,
		fault.Outages,
		scale.Part,
		fault.Part,
		trials.Part,
		drr.Part,
		doubt.Part,
		control.IdleSettings,
		slurm.Part,
	},
}
