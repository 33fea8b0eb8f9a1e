package outside

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

func TestWhatIsNoReply(t *testing.T) {
	for _, line := range []string{``, `null`, `[]`, `{} {}`, `{"wake":"soon"}`, `{"decisions":[{"do":"start"}]}`} {
		if reply, err := parseReply([]byte(line)); err == nil {
			t.Errorf("%s is taken as %+v", line, reply)
		}
	}
}

func FuzzReply(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(`{"decisions":[{"do":"move","job":3,"nodes":[1,2]},{"do":"start","job":0,"blocks":true}],"wake":7.5}`)
	f.Fuzz(func(t *testing.T, line string) {
		reply, err := parseReply([]byte(line))
		if err != nil {
			return
		}
		text, _ := json.Marshal(reply)
		again, err := parseReply(text)
		twice, _ := json.Marshal(again)
		if err != nil || !reflect.DeepEqual(text, twice) {
			t.Fatalf("%s reads back as %s: %v", text, twice, err)
		}
	})
}
