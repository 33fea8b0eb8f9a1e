package yamldoc

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/source"
)

// readPieces returns the line of each object, and the number of pieces.
func readPieces(text string) (lines []int, pieces int, err error) {
	f, err := source.New("f", strings.NewReader(text))
	if err != nil {
		return nil, 0, err
	}
	for p := InPieces(f); ; pieces++ {
		docs, err := p.Next()
		if len(docs) == 0 {
			return lines, pieces, err
		}
		for _, doc := range docs {
			objects := []Value{doc}
			if doc.IsList() {
				objects, _ = doc.List()
			} else if doc.Get("items").Exists() {
				objects, _ = doc.Get("items").List()
			}
			for _, o := range objects {
				lines = append(lines, o.Get("text").Line())
			}
		}
	}
}

func TestPiecesKeepEveryObjectAndItsLine(t *testing.T) {
	const objects = 5
	long := strings.Repeat("x", pieceBytes/4)
	for _, c := range []struct {
		start, object, end string
		pieces             int
	}{
		{"apiVersion: v1\nitems:\n", "- text: |\n    - " + long + "\n  list:\n  - a\n", "kind: List\n", 2},
		{"items:\n# indented\n", "  - text: " + long + "\n    list:\n      - a\n", "", 2},
		{"", "- text: " + long + "\n", "", 2},
		{"", "---\ntext: " + long + "\nlist:\n- a\n", "", 2},
		{"", "apiVersion: v1\nitems:\n- text: a\nkind: List\n", "", objects},
	} {
		text := c.start + strings.Repeat(c.object, objects) + c.end
		lines, pieces, err := readPieces(text)
		if err != nil || len(lines) != objects || pieces != c.pieces {
			t.Fatalf("%.40q: got the lines %v in %d pieces, %v", text, lines, pieces, err)
		}
		all := strings.Split(text, "\n")
		for i, line := range lines {
			if !strings.Contains(all[line-1], "text:") || i > 0 && line <= lines[i-1] {
				t.Errorf("%.40q: got the lines %v", text, lines)
			}
		}
	}
}

func TestRefusalsOfPieces(t *testing.T) {
	item := "- " + strings.Repeat("x", pieceBytes) + "\n"
	for want, text := range map[string]string{
		"f:1: the document is larger than the limit": "jobs:\n" + strings.Repeat(item, input.MaxWholeBytes/pieceBytes),
		"commas, colons":        "[" + strings.Repeat("a,", input.MaxYAMLMarks) + "]",
		"f:4: not valid YAML":   "items:\n" + item + "- a\n- b: c: d\n",
		"write its aliases out": "- &a b\n" + item + "- *a\n",
		"no-break spaces":       "a:\u00a01\nb: 2\n",
	} {
		if _, _, err := readPieces(text); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want an error with %q", err, want)
		}
	}
}
