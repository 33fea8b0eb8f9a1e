package input

import (
	"strings"
	"testing"
)

func TestJSONNestsUpToTheLimit(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for text, refused := range map[string]bool{
		nested(MaxNesting):                             false,
		nested(MaxNesting + 1):                         true,
		`"\"` + nested(MaxNesting+1) + `"`:             false,
		"[" + strings.Repeat("[],", MaxNesting) + "1]": false,
	} {
		for _, err := range []error{DecodeJSON([]byte(text), new(any)), DecodeKnownJSON([]byte(text), new(any), nil)} {
			if IsBad(err) != refused {
				t.Errorf("%d bytes that start %.8s gave %v", len(text), text, err)
			}
		}
	}
}

func TestJSONErrorsSayWhatToWrite(t *testing.T) {
	var into struct {
		Count int      `json:"count"`
		Names []string `json:"names"`
	}
	for text, want := range map[string]string{
		`{"count": "2"}`: "count: unexpected string; write an integer, with no point or quotes",
		`{"names": {}}`:  "names: unexpected object; write a list",
		`{"cuont": 2}`:   `unknown key "cuont"; did you mean "count"? Known: count, names`,
	} {
		err := DecodeKnownJSON([]byte(text), &into, []string{"count", "names"})
		if err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
