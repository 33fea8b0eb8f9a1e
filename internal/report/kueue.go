package report

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// clusterQueuesTable leaves out the queues that admitted nothing.
func clusterQueuesTable(r *result.Result) Table {
	t := Table{
		Title: "Kueue's ClusterQueues, over the whole run", Names: 2,
		Header: []string{
			"queue", "cohort", "quota in GPUs", "GPU-hours", "of them borrowed", "evictions", "GPU-hours lost",
		},
	}
	byUse := func(a, b result.ClusterQueue) int { return cmp.Compare(b.GPUHours, a.GPUHours) }
	for _, q := range slices.SortedStableFunc(slices.Values(r.ClusterQueues), byUse) {
		if q.Admissions == 0 {
			continue
		}
		t.addCells(textCell(q.Name), textCell(q.Cohort), numberCell(Number, q.GPUs), numberCell(Number, q.GPUHours),
			numberCell(Number, q.BorrowedGPUHours), countCell(q.Evictions), numberCell(Number, q.LostGPUHours))
	}
	t.dropEmptyColumns()
	return t
}

func quotasTable(quotas []result.Quota) Table {
	t := Table{
		Title: "Quotas of GPUs", Names: 4,
		Header: []string{"kind", "name", "cohort", "flavor", "quota", "borrowing limit", "lending limit"},
	}
	limit := func(gpus *float64) string {
		if gpus == nil {
			return ""
		}
		return Number(*gpus)
	}
	for _, q := range quotas {
		t.Add(q.Kind, q.Name, q.Cohort, q.Flavor, Number(q.GPUs), limit(q.BorrowingLimit), limit(q.LendingLimit))
	}
	t.dropEmptyColumns()
	return t
}
