package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

// resume replays the file, and leaves it ready for the next line.
func (f *Log) resume(header string, replay func(Line) error) error {
	in := bufio.NewReader(f.file)
	start, err := in.Peek(len(header))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !strings.HasPrefix(header, string(start)) {
		return input.Errorf("this is not an uncompressed history of version 1 from this command").
			At(f.file.Name(), 0).Fix("record into a new file")
	}
	var whole int64 // bytes in complete lines
	for number := 1; ; number++ {
		text, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return f.cutAt(whole, header)
		}
		if err != nil {
			return err
		}
		whole += int64(len(text))
		if number == 1 {
			continue
		}
		err = f.replayLine(text, replay)
		if err != nil {
			return input.Errorf("the line is damaged").At(f.file.Name(), number).
				Fix("delete it, or record into a new file")
		}
	}
}

func (f *Log) replayLine(text []byte, replay func(Line) error) error {
	var l Line
	err := json.Unmarshal(text, &l)
	if err != nil {
		return err
	}
	if l.Time.After(f.last) {
		f.last = l.Time
	}
	if l.Object == nil {
		return nil
	}
	return replay(l)
}

// cutAt drops a torn last line. What it would have said is found again when the cluster is listed.
func (f *Log) cutAt(size int64, header string) error {
	err := f.file.Truncate(size)
	if err != nil {
		return err
	}
	_, err = f.file.Seek(size, io.SeekStart)
	if err == nil && size == 0 {
		_, err = f.out.WriteString(header)
	}
	return err
}
