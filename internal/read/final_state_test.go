package read

import (
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestFinalStates(t *testing.T) {
	const (
		ran     = "|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T11:00:00|cpu=1,node=1\n"
		attempt = `"submitted_time": "2017-01-02 00:00:00", "attempts": [{"start_time": "2017-01-02 00:01:00", ` +
			`"end_time": "2017-01-02 00:02:00", "detail": [{"gpus": ["0"]}]}]`
	)
	none, ok, failed := model.NoFinalState, model.Succeeded, model.Failed
	timedOut, cancelled := model.TimedOut, model.Cancelled
	for format, c := range map[string]struct {
		text string
		want []model.FinalState
	}{
		"sacct": {"JobID|State|Submit|Start|End|AllocTRES\n1|COMPLETED" + ran + "2|FAILED" + ran +
			"3|OUT_OF_ME+" + ran + "4|TIMEOUT" + ran + "5|CANCELLED by 7" + ran +
			"6|RUNNING|2025-03-01T10:00:00|2025-03-01T10:00:00|Unknown|cpu=1,node=1\n" +
			"7|CANCELLED|2025-03-01T10:00:00|None|2025-03-01T11:00:00|cpu=1,node=1\n",
			[]model.FinalState{ok, failed, failed, timedOut, cancelled, model.Unfinished, model.Unfinished}},
		"swf": {"; Version: 2\n1 0 5 9 1 -1 -1 1 60 -1 1 7 3 -1 -1 -1 -1 -1\n" +
			"2 0 -1 9 1 -1 -1 1 60 -1 0 7 3 -1 -1 -1 -1 -1\n3 0 5 9 1 -1 -1 1 60 -1 5 7 3 -1 -1 -1 -1 -1\n" +
			"4 0 5 9 1 -1 -1 1 60 -1 -1 7 3 -1 -1 -1 -1 -1\n",
			[]model.FinalState{ok, failed, cancelled, none}},
		"helios": {"vc,gpu_num,state,submit_time,duration\na,1,TIMEOUT,0,5\na,1,NODE_FAIL,0,5\na,1,,0,5\n",
			[]model.FinalState{timedOut, failed, none}},
		"philly": {`[{"status": "Pass", ` + attempt + `}, {"status": "Killed", ` + attempt + `}]`,
			[]model.FinalState{ok, cancelled}},
		"openb-pods": {"name,cpu_milli,memory_mib,num_gpu,gpu_milli,pod_phase,creation_time,deletion_time\n" +
			"a,1,1,1,1000,Failed,0,5\nb,1,1,1,1000,Running,0,5\n", []model.FinalState{failed, none}},
		"pai-tasks": {"a,ps,1,Terminated,0,5,600,1,100,T4\na,worker,1,Failed,0,5,600,1,100,T4\n" +
			"b,worker,1,Terminated,0,5,600,1,100,T4\n", []model.FinalState{failed, ok}},
	} {
		doc := mustRead(t, c.text, Options{})
		var got []model.FinalState
		for _, j := range doc.Workload.Jobs {
			got = append(got, j.FinalState())
		}
		if doc.Format != format || !slices.Equal(got, c.want) {
			t.Errorf("%s, read as %s: got %v, want %v", format, doc.Format, got, c.want)
		}
	}
}
