package journal

import (
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

func FuzzReader(f *testing.F) {
	testkit.MinimiseBriefly(f)
	seed, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(seed))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := NewReader("f", strings.NewReader(text))
		if err == nil && r.Header != nil {
			err = r.Each(func(Entry) {})
		}
		if err != nil && !input.IsBad(err) {
			t.Errorf("%v is not an input error", err)
		}
	})
}
