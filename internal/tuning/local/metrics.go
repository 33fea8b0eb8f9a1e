package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

var (
	usualPattern = regexp.MustCompile(experiment.UsualPattern)
	// katibPattern is what Katib uses for a file with no patterns of its own.
	katibPattern = regexp.MustCompile(`([\w|-]+)\s*=\s*([+-]?\d*(?:\.\d+)?(?:[eE][+-]?\d+)?)`)
	grouped      = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
)

// collector follows one trial's metrics file as it grows.
type collector struct {
	spec     *experiment.Spec
	path     string
	report   func(objective float64)
	patterns []*regexp.Regexp
	// lenient takes the last part of a name such as val/loss for the whole, as Katib does.
	lenient bool

	reports       int
	score, latest float64 // of the objective
	others        map[string]journal.Score
	// fault fails the trial, as it would fail Katib's collection.
	fault error
	// unquoted is set if the objective was a JSON number, which Katib ignores.
	unquoted bool
	// namesakes holds a few longer names that end in the objective's, such as train/loss.
	namesakes map[string]bool
	// misread is a warning that Katib would read the file otherwise, or "".
	misread string

	offset   int64
	modified time.Time
	recent   []byte // the bytes just before offset
	partial  []byte
	buffer   [32 << 10]byte
}

func newCollector(spec *experiment.Spec, path string) *collector {
	c := &collector{
		spec: spec, path: path, report: func(float64) {}, patterns: spec.Collector.Patterns,
		score: math.NaN(), others: map[string]journal.Score{}, namesakes: map[string]bool{},
	}
	if c.patterns == nil {
		c.patterns = []*regexp.Regexp{usualPattern}
	}
	return c
}

// finish reads the rest, once the trial has ended. It returns a second reading of the
// whole file if that is the one to score, and otherwise nil.
func (c *collector) finish() *collector {
	c.poll()
	c.flush()
	whole := newCollector(c.spec, c.path)
	whole.lenient = c.reports == 0 && len(c.namesakes) == 1
	// Katib reads a metrics file once, at the end, so what the trial wrote over does not count.
	if !whole.lenient && c.spec.Collector.Path == "" {
		return nil
	}
	whole.poll()
	whole.flush()
	if whole.lenient {
		namesake := slices.Collect(maps.Keys(c.namesakes))[0]
		c.misread = fmt.Sprintf("%q is taken for %q, as in Katib, but only once a trial has ended, "+
			"so no trial is stopped early; report it as %[2]q", namesake, c.spec.Objective.Name)
	}
	return whole
}

// poll reads what the file has gained. It opens the file each time, since the
// trial may create it late, replace it or write over it.
func (c *collector) poll() {
	info, err := os.Stat(c.path)
	unchanged := err == nil && info.Size() == c.offset && info.ModTime().Equal(c.modified)
	if errors.Is(err, fs.ErrNotExist) || unchanged || err == nil && !info.Mode().IsRegular() {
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
	c.modified = info.ModTime()
	if !bytes.Equal(bytesBefore(f, c.offset), c.recent) {
		c.offset, c.partial = 0, nil
	}
	rest := io.NewSectionReader(f, c.offset, max(0, info.Size()-c.offset))
	n, err := io.CopyBuffer(c, rest, c.buffer[:])
	c.offset += n
	c.recent = bytesBefore(f, c.offset)
	if err != nil {
		c.fault = err
	}
}

// bytesBefore returns enough of a file to tell whether it has been written over.
func bytesBefore(f *os.File, offset int64) []byte {
	text := make([]byte, min(offset, 1024))
	n, _ := f.ReadAt(text, offset-int64(len(text))) // a file that has shrunk gives fewer
	return text[:n]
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
		c.text(line)
	}
}

func (c *collector) text(line []byte) {
	var values []float64 // of the objective
	for _, pattern := range c.patterns {
		for _, m := range pattern.FindAllSubmatch(line, -1) {
			name := c.resolve(string(bytes.TrimSpace(m[1])))
			value := parseReport(string(m[2]))
			c.take(name, value)
			if name == c.spec.Objective.Name {
				values = append(values, value)
			}
		}
	}
	if c.spec.Collector.Patterns == nil && c.misread == "" && !c.katibAgrees(line, values) {
		c.misread = fmt.Sprintf("Katib would misread %q in the line %s; on a cluster, set source.filter.metricsFormat",
			c.spec.Objective.Name, parse.Quote(string(line)))
	}
}

// resolve returns the metric that a name in the file stands for.
func (c *collector) resolve(name string) string {
	const maxNamesakes = 4
	if c.spec.Collector.Patterns != nil {
		return name
	}
	switch last := name[strings.LastIndexAny(name, "/.@")+1:]; {
	case last == name || name == c.spec.Objective.Name:
	case slices.ContainsFunc(c.spec.Others, func(m experiment.Metric) bool { return m.Name == name }):
	case c.lenient || last != c.spec.Objective.Name: // nothing is ranked by the other metrics
		return last
	case len(c.namesakes) < maxNamesakes:
		c.namesakes[name] = true
	}
	return name
}

func (c *collector) katibAgrees(line []byte, values []float64) bool {
	var theirs []float64
	for _, m := range katibPattern.FindAllSubmatch(line, -1) {
		if string(m[1]) == c.spec.Objective.Name {
			theirs = append(theirs, tune.ParseScore(string(m[2])))
		}
	}
	return slices.Compare(values, theirs) == 0 // to which NaN equals NaN
}

// parseReport also reads a number with commas between its thousands.
func parseReport(text string) float64 {
	if grouped.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	return tune.ParseScore(text)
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
			c.take(m.Name, tune.ParseScore(*text))
		} else if ok && m == c.spec.Objective {
			c.unquoted = true
		}
	}
}

func (c *collector) take(name string, value float64) {
	if name == c.spec.Objective.Name {
		c.reports++
		c.score = c.spec.Objective.Strategy.Fold(c.score, value)
		c.latest = value
		c.report(value)
	}
	for _, m := range c.spec.Others {
		if m.Name != name {
			continue
		}
		old, ok := c.others[name]
		if !ok {
			old = journal.Score(math.NaN())
		}
		c.others[name] = journal.Score(m.Strategy.Fold(float64(old), value))
	}
}
