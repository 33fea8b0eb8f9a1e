package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// usualPattern accepts what Katib's collector does. The value may be empty,
// which is how "loss=nan" becomes a report with no score.
var usualPattern = regexp.MustCompile(`([\w|-]+)\s*=\s*([+-]?\d*(?:\.\d+)?(?:[eE][+-]?\d+)?)`)

// collector follows one trial's metrics file as it grows.
type collector struct {
	spec   *experiment.Spec
	path   string
	report func(objective float64)

	others map[string]journal.Score
	// fault fails the trial, as it would fail Katib's collection.
	fault error
	// unquoted is set if the objective was a JSON number, which Katib ignores.
	unquoted bool

	offset  int64
	partial []byte
	buffer  [32 << 10]byte
}

// poll reads what the file has gained. It opens the file each time, since the
// trial may create it late or replace it.
func (c *collector) poll() {
	info, err := os.Stat(c.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() == c.offset) {
		return
	}
	f, err := os.Open(c.path)
	if err != nil {
		c.fault = err
		return
	}
	defer func() { _ = f.Close() }()
	info, err = f.Stat()
	if err != nil {
		c.fault = err
		return
	}
	if info.Size() < c.offset {
		c.offset, c.partial = 0, nil
	}
	n, err := io.CopyBuffer(c, io.NewSectionReader(f, c.offset, info.Size()-c.offset), c.buffer[:])
	c.offset += n
	if err != nil {
		c.fault = err
	}
}

// Write splits text into lines. A carriage return ends one too, as progress bars use it.
func (c *collector) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			c.partial = append(c.partial, rest...)
			if len(c.partial) > input.MaxLineBytes {
				c.flush()
			}
			break
		}
		c.partial = append(c.partial, rest[:end]...)
		c.flush()
		rest = rest[end+1:]
	}
	return len(text), nil
}

// flush takes what is left as a line.
func (c *collector) flush() {
	line := bytes.TrimSpace(c.partial)
	c.partial = c.partial[:0]
	switch {
	case len(line) == 0:
	case c.spec.Collector.JSON:
		c.object(line)
	case c.mayMatter(line):
		for _, pattern := range c.spec.Collector.Patterns {
			for _, m := range pattern.FindAllSubmatch(line, -1) {
				c.take(string(bytes.TrimSpace(m[1])), string(m[2]))
			}
		}
	}
}

// mayMatter spares most lines of a noisy log the regular expressions.
func (c *collector) mayMatter(line []byte) bool {
	named := func(m experiment.Metric) bool { return bytes.Contains(line, []byte(m.Name)) }
	return named(c.spec.Objective) || slices.ContainsFunc(c.spec.Others, named)
}

func (c *collector) object(line []byte) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		c.fault = fmt.Errorf("a line of the metrics file is not a JSON object: %w", err)
		return
	}
	for _, m := range append([]experiment.Metric{c.spec.Objective}, c.spec.Others...) {
		var text *string
		raw, ok := fields[m.Name]
		if ok && json.Unmarshal(raw, &text) == nil && text != nil {
			c.take(m.Name, *text)
		} else if ok && m == c.spec.Objective {
			c.unquoted = true
		}
	}
}

func (c *collector) take(name, text string) {
	if name == c.spec.Objective.Name {
		c.report(tune.ParseScore(text))
	}
	for _, m := range c.spec.Others {
		if m.Name != name {
			continue
		}
		old, ok := c.others[name]
		if !ok {
			old = journal.Score(math.NaN())
		}
		c.others[name] = journal.Score(m.Strategy.Fold(float64(old), tune.ParseScore(text)))
	}
}
