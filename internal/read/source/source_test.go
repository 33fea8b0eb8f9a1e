package source

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/rehearse/rehearse/internal/base/input"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gzipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(io.WriteString(w, s))
	must(0, w.Close())
	return b.String()
}

func TestEverySavingGivesTheSameText(t *testing.T) {
	const want = "name,gpus\nZoë,1\n"
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		return must(unicode.UTF16(order, mark).NewEncoder().String(want))
	}
	for name, saved := range map[string]string{
		"plain": want, "no last end": want[:len(want)-1], "CRLF": strings.ReplaceAll(want, "\n", "\r\n"),
		"CR": strings.ReplaceAll(want, "\n", "\r"), "BOM": "\ufeff" + want, "Windows-1252": "name,gpus\nZo\xeb,1\n",
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 unmarked": utf16(unicode.LittleEndian, unicode.IgnoreBOM), "gzip": gzipped(want),
		"zstd":           string(must(zstd.NewWriter(nil)).EncodeAll([]byte(want), nil)),
		"gzip of UTF-16": gzipped(utf16(unicode.LittleEndian, unicode.UseBOM)),
	} {
		if got, err := ReadAll("-", strings.NewReader(saved)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLinesSurviveChunkBoundaries(t *testing.T) {
	const lines = 3 * chunkSize / 2
	for pad := range 3 { // so that a boundary falls before, inside and after a CRLF
		f := must(New("f", strings.NewReader(strings.Repeat(" ", pad)+strings.Repeat("a\r\n", lines))))
		for line, ok := f.Next(); ok; line, ok = f.Next() {
			if strings.TrimSpace(line) != "a" {
				t.Fatalf("line %d is %q", f.Line(), line)
			}
		}
		if f.Line() != lines || f.Err() != nil {
			t.Errorf("read %d lines, %v; want %d", f.Line(), f.Err(), lines)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := gzipped(strings.Repeat("some text\n", 1000))
	for want, saved := range map[string]string{
		"empty": " \n\n", "binary": "\x7fELF\x02\x01\x01\x00\x00\x00\x00", "spreadsheet": "PK\x03\x04rest",
		"cut short":                   long[:len(long)-12],
		"stdin:2: the line is longer": "first\n" + strings.Repeat("x", input.MaxLineBytes+1) + "\n",
	} {
		if _, err := ReadAll("-", strings.NewReader(saved)); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for _, path := range []string{t.TempDir(), "no/such/file"} {
		if _, err := Open(path, nil); !input.IsBad(err) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
