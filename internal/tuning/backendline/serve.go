// Package backendline offers package backend to any language, as one JSON
// request and one JSON reply to a line.
package backendline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/rehearse/rehearse/backend"
	"github.com/rehearse/rehearse/internal/base/input"
)

// Serve answers until in ends. It begins with a backend of default options.
// logger may be nil.
func Serve(in io.Reader, out io.Writer, logger *slog.Logger) error {
	first, err := backend.New(backend.Options{Logger: logger})
	if err != nil {
		return err
	}
	s := &dialogue{first, logger}
	lines, replies := bufio.NewReaderSize(in, 64<<10), bufio.NewWriter(out)
	encoder := json.NewEncoder(replies)
	for {
		// A client that waits for its reply has sent no further whole line.
		waiting, _ := lines.Peek(lines.Buffered())
		if bytes.IndexByte(waiting, '\n') < 0 {
			if err := replies.Flush(); err != nil {
				return err
			}
		}
		line, tooLong, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			return replies.Flush()
		} else if err != nil {
			return err
		}
		var result any
		if tooLong {
			err = fmt.Errorf("the line is longer than %d MiB", input.MaxLineBytes>>20)
		} else {
			result, err = s.answer(bytes.TrimPrefix(line, []byte("\ufeff")))
		}
		reply := map[string]any{"result": result}
		if why, idle := result.(notStopped); idle {
			reply = map[string]any{"result": nil, "stopped": false, "note": why}
		}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		if err := encoder.Encode(reply); err != nil {
			return err
		}
	}
}

// readLine passes over the rest of a line that is too long to keep.
func readLine(r *bufio.Reader) (line []byte, tooLong bool, err error) {
	for more := true; more; {
		var part []byte
		part, more, err = r.ReadLine()
		if errors.Is(err, io.EOF) && line != nil {
			return line, tooLong, nil
		} else if err != nil {
			return nil, false, err
		}
		tooLong = tooLong || len(line)+len(part) > input.MaxLineBytes
		if !tooLong {
			line = append(line, part...)
		}
	}
	return line, tooLong, nil
}
