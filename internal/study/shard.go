package study

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Shard is every Count-th run of a comparison, starting with run Index.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole is the one shard of a comparison that is not split.
var Whole = Shard{0, 1}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// ParseShard reads I/N, "auto" or "auto/N". auto takes I, and N if it can, from
// the variables of a Slurm job array or a Kubernetes Indexed Job.
func ParseShard(text string, getenv func(string) string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	first, step := "0", "1"
	switch {
	case index != "auto":
	case getenv("SLURM_ARRAY_TASK_ID") != "":
		index = getenv("SLURM_ARRAY_TASK_ID")
		if count == "" { // with N given, the task id is I, so that one task can be run again
			count = getenv("SLURM_ARRAY_TASK_COUNT")
			first = cmp.Or(getenv("SLURM_ARRAY_TASK_MIN"), first)
			step = cmp.Or(getenv("SLURM_ARRAY_TASK_STEP"), step)
		}
	case getenv("JOB_COMPLETION_INDEX") != "":
		index, count = getenv("JOB_COMPLETION_INDEX"), cmp.Or(count, getenv("REHEARSE_SHARDS"))
		if count == "" {
			return Shard{}, input.Errorf("Kubernetes does not tell a pod how many completions its Job has").
				In("--shard").Fix("write --shard auto/N, or set REHEARSE_SHARDS")
		}
	default:
		return Shard{}, input.Errorf("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set").In("--shard").
			Fix("run this in a Slurm job array or a Kubernetes Indexed Job, or write I/N")
	}
	i, indexErr := parse.Count(index)
	n, countErr := parse.Count(count)
	from, firstErr := parse.Count(first)
	by, stepErr := parse.Count(step)
	if cmp.Or(indexErr, countErr, firstErr, stepErr) != nil || by < 1 || i < from || (i-from)/by >= n {
		return Shard{}, input.Errorf("%s is not a shard", parse.Quote(index+"/"+count)).In("--shard").
			Fix("write I/N with I from 0 to N-1; a job array must number its tasks evenly")
	}
	return Shard{(i - from) / by, n}, nil
}
