package report

import (
	"fmt"
	"io"

	"github.com/rehearse/rehearse/internal/control/place/drr"
)

// Training is the JSON document of `rehearse train`.
type Training struct {
	Schema int `json:"schema"`
	drr.Outcome
}

// Trained prints how training went.
func Trained(w io.Writer, t Training) {
	if t.AgentCost < t.TeacherCost {
		fmt.Fprintf(w, "On test workloads the agent's cost is %s below that of its teacher, best fit.\n",
			Percent(1-t.AgentCost/t.TeacherCost))
	} else {
		fmt.Fprintln(w, "On test workloads the agent adds nothing to its teacher, best fit.")
	}
	var table Table
	table.Add("Agreement with the teacher after imitation", Percent(t.Agreement))
	table.Add("Round of improvement that was kept", fmt.Sprintf("%d of %d", t.KeptRound, t.Rounds))
	table.Add("Teacher's cost", fmt.Sprintf("%.4f", t.TeacherCost))
	table.Add("Agent's cost", fmt.Sprintf("%.4f", t.AgentCost))
	table.Write(w)
	fmt.Fprintln(w, "\nCost is the share of GPU time that is idle in slivers, stranded or scattered.")
}
