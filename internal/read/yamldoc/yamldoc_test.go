package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
)

func TestAliasesAndMergesAreResolved(t *testing.T) {
	doc, err := Parse("f", "base: &b {cpu: 4, gpu: 1}\nbig:\n  <<: *b\n  gpu: 8\nsame: *b\n")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"big cpu": 4, "big gpu": 8, "same gpu": 1, "big none deeper": -1} {
		if got, err := As(doc.Get(strings.Fields(path)...), parse.Count, -1); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", path, got, err, want)
		}
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	doc, err := Parse("f", "nodes:\n  - name: a\n    cuont: x\n")
	if err != nil {
		t.Fatal(err)
	}
	items, _ := doc.Get("nodes").List()
	_, notNumber := As(items[0].Get("cuont"), parse.Count, 0)
	_, notList := items[0].List()
	for want, err := range map[string]error{
		`f:3: nodes[0]: unknown key "cuont"; did you mean "count"?`: items[0].Only("name", "count"),
		`f:3: nodes[0].cuont: "x" is not a number`:                  notNumber,
		`f:2: nodes[0]: expected a list`:                            notList,
	} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for want, text := range map[string]string{
		"f:3: the key \"a\" was already given on line 1": "a: 1\nb: 2\na: 3\n",
		"aliases expand": bomb, "inside what it stands for": "a: &a [*a]",
		"nested deeper": strings.Repeat("[", 200) + strings.Repeat("]", 200),

		"not tabs": "a:\n\tb: 1\n", "second YAML document": "a: 1\n---\nb: 2\n", "nothing but comments": "# hello\n",
	} {
		if _, err := Parse("f", text); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
