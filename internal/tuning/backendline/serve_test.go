package backendline

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

func converse(t *testing.T, text string) []string {
	var out strings.Builder
	if err := Serve(strings.NewReader(text), &out, nil); err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
}

const opening = `{"op":"new","options":{"internal_clock":0,"max_concurrency":1},"running":[[0,4,0,0,null]]}` + "\n"

func TestOperationsBeyondTheRecordings(t *testing.T) {
	steps := [][2]string{
		{`{"op":"new_trial","trial":[1,6,null,null,null],"status":"STAGED","fails_after":2}`, `null`},
		{`{"op":"all_trials"}`, `[[1,6,0,null,null],[0,4,0,0,null]]`},
		{`{"op":"set_options","options":{"max_concurrency":2}}`, `null`},
		{`{"op":"advance"}`, `2`},
		{`{"op":"lookup","index":1}`, `"FAILED"`},
		{`{"op":"counts"}`, `{"queued":0,"running":1,"failed":1,"completed":0}`},
		{`{"op":"advance"}`, `4`},
		{`{"op":"advance"}`, `null`},
		{`{"op":"time"}`, `4`},
		{`{"op":"reset"}`, `null`},
		{`{"op":"all_trials"}`, `[[0,4,0,0,null]]`},
		{`{"op":"run_trial","index":1,"runtime":3}`, `null`},
		{`{"op":"run_trial","index":2,"runtime":3}`, `null`},
		{`{"op":"advance","seconds":7.5}`, `7.5`},
		{`{"op":"all_trials"}`, `[[2,3,0,7,null],[0,4,0,0,4],[1,3,0,4,7]]`},
		{`{"op":"stop_trial","index":2}`, `null`},
	}
	text := opening
	for _, step := range steps {
		text += step[0] + "\r\n"
	}
	for i, reply := range converse(t, text)[1:] {
		if want := `{"result":` + steps[i][1] + `}`; reply != want {
			t.Errorf("%s gave %s, want %s", steps[i][0], reply, want)
		}
	}
}

func TestAStopThatDoesNothingSaysSo(t *testing.T) {
	replies := converse(t, opening+`{"op":"run_trial","index":1,"runtime":3}
{"op":"stop_trial","index":1}
{"op":"stop_trial","index":2}`)
	for i, why := range []string{"it is STAGED", "there is no trial 2"} {
		got := replies[2+i]
		if !strings.Contains(got, why) || !strings.HasSuffix(got, `"result":null,"stopped":false}`) {
			t.Errorf("got %s, want %q", got, why)
		}
	}
}

func TestASnapshotCanBeRestoredElsewhere(t *testing.T) {
	saved := converse(t, opening+`{"op":"update"}`+"\n"+`{"op":"snapshot"}`)[2]
	restore := strings.Replace(saved, `{"result":`, `{"op":"restore","snapshot":`, 1)
	if got := converse(t, restore+"\n"+`{"op":"snapshot"}`)[1]; got != saved {
		t.Errorf("got %s, want %s", got, saved)
	}
}

func TestABadLineGetsAnErrorAndChangesNothing(t *testing.T) {
	const snapshot = `{"op":"snapshot"}` + "\n"
	for line, mention := range map[string]string{
		`{"op":"advance","seconds":-1}`:  "cannot advance by -1",
		``:                               "not one JSON object",
		`null`:                           "not one JSON object",
		`{"op":"update"}{"op":"update"}`: "not one JSON object",
		`{}`:                             "op is missing",
		`{"op":"updat"}`:                 `did you mean \"update\"`,
		`{"op":"update","ticks":3}`:      "unknown argument",
		`{"op":"stop_trial"}`:            "index is missing",
		`{"op":"run_trial","index":0,"runtime":1}`:                       "already a trial 0",
		`{"op":"run_trial","index":1.5,"runtime":1}`:                     "index: unexpected number 1.5",
		`{"op":"run_trial","index":1,"runtime":-1}`:                      "runtime",
		`{"op":"run_trial","index":1,"runtime":1e999}`:                   "runtime",
		`{"op":"set_failure_rate","rate":2}`:                             "failure_rate",
		`{"op":"new","options":{"max_concurrency":0}}`:                   "above 0",
		`{"op":"new","options":{"concurrency":2}}`:                       "concurrency",
		`{"op":"new","queued":[[1,1,0,null,null],[1,1,0,null,null]]}`:    "already a trial 1",
		`{"op":"set_options","options":{"internal_clock":9}}`:            "only to new",
		`{"op":"new_trial","trial":[1,1,0,0,1],"status":"COMPLETED"}`:    "can be inserted",
		`{"op":"restore","snapshot":{"version":2,"trials":{},"more":1}}`: "version 2",
		`{"op":"update"` + strings.Repeat(" ", input.MaxLineBytes) + `}`: "longer than",
	} {
		replies := converse(t, opening+snapshot+line+"\n"+snapshot)
		if len(replies) != 4 || !strings.HasPrefix(replies[2], `{"error":`) || !strings.Contains(replies[2], mention) ||
			replies[1] != replies[3] {
			t.Errorf("%.80s gave %v, want an error with %s", line, replies[2:], mention)
		}
	}
}

func TestEachReplyIsSentBeforeTheNextLineIsRead(t *testing.T) {
	in, requests := io.Pipe()
	out, replies := io.Pipe()
	done := make(chan error)
	go func() { done <- Serve(in, replies, nil) }()
	_, _ = io.WriteString(requests, opening+`{"op":`)
	reply, _ := bufio.NewReader(out).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, out) }()
	if err := requests.Close(); err != nil || reply != `{"result":null}`+"\n" || <-done != nil {
		t.Errorf("got %q", reply)
	}
}

func FuzzServe(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(opening + `{"op":"new_trial","trial":[1,6,0,1,2],"status":"RUNNING"}` + "\n" + `{"op":"advance"}` + "\n" +
		`{"op":"from_state"}` + "\n" + `{"op":"reset"}` + "\n" + `{"op":"state"}`)
	f.Fuzz(func(t *testing.T, text string) {
		replies := converse(t, text+"\n")
		if len(replies) != strings.Count(text, "\n")+1 {
			t.Fatalf("got %d replies", len(replies))
		}
		for _, reply := range replies {
			if !json.Valid([]byte(reply)) {
				t.Errorf("%s is not JSON", reply)
			}
		}
	})
}
