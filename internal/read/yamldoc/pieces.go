package yamldoc

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/source"
)

// pieceBytes is the size at which a piece ends at the next place where it can.
const pieceBytes = 4 << 20

// Pieces reads a file a few MiB at a time, since parsed YAML takes tens of times
// the memory of its text. It cuts between documents, and between the items of a
// list that is a whole document or is under its key "items". The rest of such a
// list comes as a further document of the same form, with the keys that follow.
//
// It also parts documents that start with "apiVersion" and have no "---" between
// them, which is what `cat` makes of kubectl's output.
type Pieces struct {
	file *source.File
	text strings.Builder
	// before is the number of the file's lines that come before text.
	before int
	at     place
}

// place is what the lines so far say about the current document.
type place struct {
	begun     bool
	versioned bool   // its first key is apiVersion
	listKey   string // the line that opened the list being read, if one did
	itemStart string // how that list's items start, once one has
}

// InPieces starts at the beginning of f.
func InPieces(f *source.File) *Pieces { return &Pieces{file: f} }

// Next returns the documents of the next piece as ParseAll does, or none at the end.
func (p *Pieces) Next() ([]Value, error) {
	for {
		line, ok := p.file.Next()
		if !ok {
			if err := p.file.Err(); err != nil {
				return nil, err
			}
			return p.flush("")
		}
		var docs []Value
		var err error
		may, must := p.at.advance(line)
		if must || may && p.text.Len() >= pieceBytes {
			docs, err = p.flush(p.at.listKey)
		}
		p.text.WriteString(line)
		p.text.WriteByte('\n')
		if err == nil && p.text.Len() > input.MaxWholeBytes {
			err = input.Errorf("the document is larger than the limit of %d MiB", input.MaxWholeBytes>>20).
				At(p.file.Name, p.before+1).Fix(inAnotherFormat)
		}
		if err != nil || len(docs) > 0 {
			return docs, err
		}
	}
}

// flush parses the text so far, and starts the next piece with an added line or none.
func (p *Pieces) flush(added string) ([]Value, error) {
	docs, err := parseAfter(p.file.Name, p.text.String(), p.before)
	p.text.Reset()
	p.text.WriteString(added)
	p.before = p.file.Line() - 1 - strings.Count(added, "\n")
	return docs, err
}

// advance takes in a line, and reports whether a piece may or must end before it.
func (at *place) advance(line string) (may, must bool) {
	text := strings.TrimLeft(line, " ")
	switch {
	case text == "" || text[0] == '#':
	case line == "---" || strings.HasPrefix(line, "--- "):
		*at = place{}
		return true, false
	case at.itemStart != "" && strings.HasPrefix(line, at.itemStart):
		return true, false
	case at.itemStart == "" && strings.HasPrefix(text, "- ") && (!at.begun || at.listKey != ""):
		at.begun, at.itemStart = true, line[:len(line)-len(text)+len("- ")]
	case text == line:
		version := strings.HasPrefix(line, "apiVersion:")
		must = version && at.versioned
		*at = place{begun: true, versioned: at.versioned || version && !at.begun}
		if strings.TrimRight(line, " ") == "items:" {
			at.listKey = "items:\n"
		}
	case at.itemStart == "":
		at.begun, at.listKey = true, ""
	}
	return false, must
}
