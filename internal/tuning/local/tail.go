package local

import (
	"os"
	"regexp"
	"strings"
)

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// lastLines returns the end of a log as a terminal would have shown it, less colours
// and blank lines. A log that cannot be read has none.
func lastLines(root *os.Root, name string) []string {
	const (
		maxBytes   = 32 << 10
		maxLines   = 12
		maxLetters = 300
	)
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := root.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	end := make([]byte, min(info.Size(), maxBytes))
	n, _ := f.ReadAt(end, info.Size()-int64(len(end))) // whatever was read will do
	var lines []string
	for line := range strings.Lines(terminalCode.ReplaceAllString(string(end[:n]), "")) {
		line = strings.TrimRight(line, " \t\r\n")
		line = line[strings.LastIndexByte(line, '\r')+1:] // a progress bar draws over itself
		letters := []rune(strings.ReplaceAll(line, "\t", "    "))
		if len(letters) > maxLetters {
			letters = append(letters[:maxLetters], '…')
		}
		if len(letters) > 0 {
			lines = append(lines, string(letters))
		}
	}
	return lines[max(0, len(lines)-maxLines):]
}
