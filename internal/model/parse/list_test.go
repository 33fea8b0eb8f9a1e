package parse

import (
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

func TestList(t *testing.T) {
	for text, want := range map[string][]string{
		" ":                   nil,
		"a, b ,,c|d,":         {"a", "b", "", "c|d", ""},
		`a, "b,c" ,"""d"" e"`: {"a", "b,c", `"d" e`},
		`5" disk,"Run" time`:  {`5" disk`, `"Run" time`},
	} {
		if got, err := List(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("List(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	if got, err := List(`a,"b,c`); !input.IsBad(err) {
		t.Errorf("an open quote gave %q, %v", got, err)
	}
	if got, want := Join([]string{"a", "b,c", `5"`}), `a,"b,c",5"`; got != want {
		t.Errorf("Join gave %s, want %s", got, want)
	}
}

func FuzzList(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add("qos,jan.txt", `"a`)
	f.Add(" a ", "")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, items := range [][]string{{a}, {a, b}} {
			if got, err := List(Join(items)); err != nil || !slices.Equal(got, items) {
				t.Errorf("%q reads back as %q, %v", items, got, err)
			}
		}
		got, err := List(a)
		if strings.Contains(a, `"`) || strings.TrimSpace(a) == "" {
			return
		}
		isTrimmed := func(item, part string) bool { return item == strings.TrimSpace(part) }
		if err != nil || !slices.EqualFunc(got, strings.Split(a, ","), isTrimmed) {
			t.Errorf("List(%q) = %q, %v", a, got, err)
		}
	})
}
