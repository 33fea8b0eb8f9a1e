package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rehearse/rehearse/internal/base/input"
)

// decode sets f.decoded to r without its compression, byte-order mark or UTF-16.
func (f *File) decode(r io.Reader) error {
	const maxLayers = 4 // an archive can contain itself
	for range maxLayers {
		buffered := bufio.NewReader(r)
		magic, err := buffered.Peek(512)
		if err != nil && !errors.Is(err, io.EOF) {
			return unreadable(f.Name, err)
		}
		starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
		switch {
		case starts("\x1f\x8b"):
			r, err = gzip.NewReader(buffered)
			if err != nil {
				return unreadable(f.Name, err)
			}
		case starts("\x28\xb5\x2f\xfd"):
			z, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(512<<20))
			if err != nil {
				return unreadable(f.Name, err)
			}
			r = z
			f.closers = append(f.closers, z.IOReadCloser())
		case starts("\xff\xfe") || isASCIIInUTF16(magic, 1):
			r = transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder())
		case starts("\xfe\xff") || isASCIIInUTF16(magic, 0):
			r = transform.NewReader(buffered, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder())
		default:
			if err := refuseBinary(magic); err != nil {
				return err.At(f.Name, 0)
			}
			f.decoded, f.fenced = buffered, starts("```")
			return nil
		}
		f.Size = 0
	}
	return input.Errorf("the file is compressed too many times over").At(f.Name, 0).Fix("unpack it first")
}

// isASCIIInUTF16 reports whether every other byte, from zeroAt, is 0 and the rest are not.
func isASCIIInUTF16(b []byte, zeroAt int) bool {
	const compared = 8
	for i := range compared {
		if i >= len(b) || (b[i] == 0) != (i%2 == zeroAt) {
			return false
		}
	}
	return true
}

func refuseBinary(magic []byte) *input.Error {
	for _, kind := range []struct {
		at                  int
		magic, name, remedy string
	}{
		{0, "PK\x03\x04", "a ZIP archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
		{0, "\xd0\xcf\x11\xe0", "a spreadsheet", "save the sheet as CSV"},
		{0, "PAR1", "a Parquet file", "convert it to CSV"},
		{0, "BZh91AY", "compressed with bzip2", "unpack it; gzip and zstd are read as they are"},
		{0, "\xfd7zXZ", "compressed with xz", "unpack it; gzip and zstd are read as they are"},
		{257, "ustar\x00", "a tar archive", "unpack it and give one of its files"},
		{257, "ustar  \x00", "a tar archive", "unpack it and give one of its files"},
	} {
		if len(magic) > kind.at && bytes.HasPrefix(magic[kind.at:], []byte(kind.magic)) {
			return input.Errorf("the file is %s, not text", kind.name).Fix("%s", kind.remedy)
		}
	}
	controls := 0
	for _, c := range magic {
		if c < ' ' && !strings.ContainsRune("\t\n\r\f\x1b\x1f", rune(c)) {
			controls++
		}
	}
	if controls*32 > len(magic) {
		return input.Errorf("the file is binary, not text").
			Fix("give a CSV, YAML or JSON file, or a scheduler's text export")
	}
	return nil
}

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	fence    = regexp.MustCompile("(?m)^```.*$")
)

// tidy gives whole lines LF ends and valid UTF-8, and keeps their number.
func (f *File) tidy(s string) string {
	if strings.IndexByte(s, '\r') >= 0 {
		s = lineEnds.Replace(s)
	}
	if !utf8.ValidString(s) {
		s = fromWindows1252(s)
	}
	if strings.IndexByte(s, "\ufeff"[0]) >= 0 {
		// Joined files have a byte-order mark in the middle too.
		s = strings.ReplaceAll(strings.TrimPrefix(s, "\ufeff"), "\n\ufeff", "\n")
	}
	if f.fenced {
		s = fence.ReplaceAllString(s, "")
	}
	return s
}

// fromWindows1252 reads the bytes that are not UTF-8 as Western Windows text.
func fromWindows1252(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(s[0])
		}
		b.WriteRune(r)
		s = s[size:]
	}
	return b.String()
}
