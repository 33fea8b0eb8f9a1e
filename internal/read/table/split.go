package table

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// cut fills t.cells from a line and, if a quoted cell runs on, those after it.
func (t *Table) cut(line string) {
	if t.header.Split != nil {
		t.cells = t.header.Split(line, t.cells[:0])
		return
	}
	if strings.IndexByte(line, '"') >= 0 {
		t.cutQuoted(line)
		return
	}
	// Cells are short, so testing eight bytes at once beats a search for each.
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	cells, start, i := t.cells[:0], 0, 0
	for ; i+8 <= len(line); i += 8 {
		x := binary.LittleEndian.Uint64([]byte(line[i:i+8])) ^ ones*uint64(t.header.Separator)
		for zeros := ^((x&low + low) | x | low); zeros != 0; zeros &= zeros - 1 {
			end := i + bits.TrailingZeros64(zeros)/8
			cells, start = append(cells, trim(line[start:end])), end+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == t.header.Separator {
			cells, start = append(cells, trim(line[start:i])), i+1
		}
	}
	t.cells = append(cells, trim(line[start:]))
}

func trim(s string) string {
	// As signed bytes, spaces and all that is not ASCII are below '!'.
	if s != "" && min(int8(s[0]), int8(s[len(s)-1])) < '!' {
		s = strings.TrimSpace(s)
	}
	return s
}

func (t *Table) cutQuoted(line string) {
	const maxLinesInRow = 1000 // so that a stray quote is found quickly
	var closed bool
	for range maxLinesInRow {
		t.cells, closed = splitQuoted(line, t.header.Separator, t.cells[:0])
		if closed {
			return
		}
		more, ok := t.file.Next()
		if !ok || len(line) > input.MaxLineBytes/maxLinesInRow*4 {
			break
		}
		line += "\n" + more
	}
	// Skipping this row would lose the ones that it has swallowed.
	t.err = input.Errorf("a quoted cell is never closed").At(t.file.Name, t.line).
		Fix("add the closing quote, or write a quote inside a cell as two")
	t.cells = t.cells[:0]
}

// splitQuoted follows RFC 4180, but allows spaces around quotes and takes a
// quote inside an unquoted cell as text. closed is false if a cell runs on.
func splitQuoted(line string, separator byte, cells []string) (_ []string, closed bool) {
	for {
		quoted := ""
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, " "), `"`); ok {
			end := 0
			for {
				i := strings.IndexByte(rest[end:], '"')
				if i < 0 {
					return cells, false
				}
				end += i
				if !strings.HasPrefix(rest[end:], `""`) {
					break
				}
				end += 2
			}
			quoted, line = strings.ReplaceAll(rest[:end], `""`, `"`), rest[end+1:]
		}
		end := strings.IndexByte(line, separator)
		if end < 0 {
			return append(cells, trim(quoted+line)), true
		}
		cells = append(cells, trim(quoted+line[:end]))
		line = line[end+1:]
	}
}
